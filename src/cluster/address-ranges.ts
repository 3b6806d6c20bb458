import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { containsCidr, expectCidr, formatCidr, subnetAt } from "../api/ip.ts";
import { valueAt } from "../api/values.ts";
import { systemCodeOf, UserError } from "../environment/errors.ts";
import { machineRoutes } from "../node/network/machine.ts";
import { type Entry, StaleWrite, type Store } from "../store/store.ts";
import type { RuntimeKind } from "./node-runtimes.ts";

export type AddressRanges = {
  readonly serviceCidr: string;
  /** Each node has a /24 of it. */
  readonly podCidr: string;
};

export type RangeRequest = {
  readonly dataDir: string;
  readonly runtime: RuntimeKind;
  /** Of the nodes in this process. */
  readonly count: number;
  /** Tells apart the simulated clusters of one process. */
  readonly ordinal?: number;
};

export type ClaimedRanges = AddressRanges & { release(): void };

/** `runtime` is absent until the cluster has had nodes of its own. */
type Kept = AddressRanges & { readonly runtime?: string };
type Release = () => void;

const RECORD = { collection: "addressranges.flotilla.dev", key: "cluster" };
export const NODE_PREFIX_LENGTH = 24;
const ROUTED_CHOICES = 16;
const FIRST_LOOPBACK_BLOCK = 16;
const LOOPBACK_CHOICES = 224;
const SIMULATED_CHOICES = 30;

function routedRanges(index: number): AddressRanges {
  return { serviceCidr: `10.${96 + index}.0.0/16`, podCidr: `10.${244 - index}.0.0/16` };
}

function loopbackRanges(index: number): AddressRanges {
  const block = FIRST_LOOPBACK_BLOCK + (index % LOOPBACK_CHOICES);
  return { serviceCidr: `127.${block}.0.0/17`, podCidr: `127.${block}.128.0/17` };
}

/** The pods' range is reserved and never routed, so nothing sent to one reaches a real machine. It holds 32,768 nodes. */
function simulatedRanges(ordinal: number): AddressRanges {
  const index = ordinal % SIMULATED_CHOICES;
  return { serviceCidr: `10.${96 + index}.0.0/16`, podCidr: `${240 + (index >> 1)}.${(index % 2) * 128}.0.0/9` };
}

/** In order of preference. */
function choicesFor({ dataDir, runtime, count, ordinal = 0 }: RangeRequest): AddressRanges[] {
  if (runtime === "simulated") return [simulatedRanges(ordinal)];
  if (runtime === "process") {
    // Starting from the directory's name also keeps clear, as a rule, of clusters that are stopped just now.
    const first = createHash("sha256").update(dataDir).digest().readUInt16BE();
    return Array.from({ length: LOOPBACK_CHOICES }, (_, step) => loopbackRanges(first + step));
  }
  const routes = count === 0 ? [] : machineRoutes();
  const isRouted = (range: string): boolean =>
    routes.some(({ destination }) => containsCidr(expectCidr(range), destination));
  return Array.from({ length: ROUTED_CHOICES }, (_, index) => routedRanges(index)).filter(
    ({ serviceCidr, podCidr }) => !isRouted(serviceCidr) && !isRouted(podCidr),
  );
}

/**
 * The claim is an abstract socket. Those belong to a network namespace, just as addresses do; any user can take one;
 * and the kernel frees it with the process, however that dies. Undefined if another cluster has the ranges.
 */
async function hold({ serviceCidr }: AddressRanges, request: RangeRequest): Promise<Release | undefined> {
  const usesAddresses = request.count > 0 && request.runtime !== "simulated";
  if (!usesAddresses || process.platform !== "linux") return () => {};
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(`\0flotilla/${serviceCidr}`), "listening");
    return () => server.close();
  } catch (error) {
    if (systemCodeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
}

function keptIn({ object }: Entry): Kept {
  const runtime = valueAt(object, ["runtime"]);
  const ranges = {
    serviceCidr: String(valueAt(object, ["serviceCidr"])),
    podCidr: String(valueAt(object, ["podCidr"])),
  };
  return typeof runtime === "string" ? { ...ranges, runtime } : ranges;
}

/** Stored Services have addresses that suit one runtime, and pods that were simulated must not suddenly be run. */
function checkRuntime(kept: Kept, { dataDir, runtime, count }: RangeRequest): void {
  const isLoopback = kept.serviceCidr.startsWith("127.");
  const suits = kept.runtime === undefined ? isLoopback === (runtime === "process") : kept.runtime === runtime;
  if (suits || count === 0) return;
  const expected = kept.runtime ?? (isLoopback ? "process" : "containerd");
  throw new UserError(
    `Cannot open ${dataDir} with the ${runtime} runtime: its pods and Services were made for the ${expected} runtime. ` +
      `Pass --runtime ${expected}, or another --data-dir.`,
  );
}

async function claim(kept: Kept | undefined, request: RangeRequest): Promise<ClaimedRanges> {
  if (kept) checkRuntime(kept, request);
  for (const { serviceCidr, podCidr } of kept ? [kept] : choicesFor(request)) {
    const release = await hold({ serviceCidr, podCidr }, request);
    if (release) return { serviceCidr, podCidr, release };
  }
  const cause = kept
    ? `another cluster on this machine is using its addresses (${kept.serviceCidr}, ${kept.podCidr}). Stop that cluster`
    : "every address range that it could have is in use on this machine. Stop another cluster";
  throw new UserError(`Cannot start the cluster in ${request.dataDir}: ${cause} first.`);
}

/**
 * Gives a cluster the ranges that it had before, or else ones that no other cluster on this machine is using.
 * They are kept in the store, so that a snapshot carries them and servers that share an etcd agree on them.
 */
export async function claimAddressRanges(store: Store, request: RangeRequest): Promise<ClaimedRanges> {
  const expected = store.latest(RECORD.collection, RECORD.key);
  const kept = expected && keptIn(expected);
  const claimed = await claim(kept, request);
  const { serviceCidr, podCidr } = claimed;
  const runtime = request.count > 0 ? request.runtime : kept?.runtime;
  if (kept && kept.runtime === runtime) return claimed;

  const metadata = { name: RECORD.key, uid: expected?.object.metadata.uid ?? randomUUID() };
  const object = { apiVersion: "flotilla.dev/v1", kind: "AddressRanges", metadata, serviceCidr, podCidr, runtime };
  try {
    await store.commit([{ ...RECORD, expected, object }]);
    return claimed;
  } catch (error) {
    claimed.release();
    if (!(error instanceof StaleWrite)) throw error;
    await store.refresh();
    return claimAddressRanges(store, request);
  }
}

/** A cluster's own nodes count up from the start of the range. Nodes that join are served from its end. */
export function localPodCidr({ podCidr }: AddressRanges, index: number): string {
  const block = subnetAt(expectCidr(podCidr), NODE_PREFIX_LENGTH, index);
  if (block) return formatCidr(block);
  throw new UserError(`The pod range ${podCidr} has room for ${index} nodes. Pass a smaller --nodes.`);
}
