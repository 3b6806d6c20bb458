import { once } from "node:events";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import type { Labels } from "../api/labels.ts";
import { labelValueProblems, qualifiedNameProblems } from "../api/names.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";
import { childLifetime } from "../environment/lifetime.ts";
import type { HousekeepingOptions } from "../node/housekeeping/settings.ts";
import { BridgeNetwork } from "../node/network/bridge/bridge-network.ts";
import { addressToward, machineAddress } from "../node/network/machine.ts";
import { asIpv4 } from "../node/network/service-ports.ts";
import { KUBELET_PORT, serveNode } from "../node/server/https-server.ts";
import { RemoteSource } from "../node/sources/remote-source.ts";
import { createAuthority, issueCertificate, YEAR_MS } from "../pki/credentials.ts";
import { Informers } from "../reconcile/informers.ts";
import { isReservedNodeLabel } from "../rules/node-labels.ts";
import type { NodeName } from "../rules/node-name.ts";
import { SERVING_CERTIFICATE_ANNOTATION } from "../rules/serving-certificate.ts";
import { openDataDirectory } from "../store/data-directory.ts";
import { createAgent } from "./create-agent.ts";
import { checkRuntime, type RuntimeKind } from "./node-runtimes.ts";
import { checkHousekeeping, keepHouse, servedNode } from "./node-services.ts";
import { type AccessOptions, openAccess, type RemoteAccess } from "./remote-access.ts";
import { Teardown } from "./teardown.ts";

export type RemoteAgentOptions = AccessOptions &
  HousekeepingOptions & {
    readonly runtime: RuntimeKind;
    readonly keepPods: boolean;
    readonly nodeIp?: string;
    /** Each is `key=value`. */
    readonly nodeLabel?: readonly string[];
    /** Of the node's own server. */
    readonly port?: number;
    readonly sandboxImage?: string;
    readonly criEndpoint?: string;
    readonly staticPodDir?: string;
  };

export type RemoteAgent = { readonly name: NodeName; readonly server: string; stop(): Promise<void> };

type Place = { readonly address: string; readonly port: number; readonly labels: Labels };

/** Its key is never stored, and is made afresh at each start. */
const SERVING_LIFETIME_MS = 10 * YEAR_MS;

function parseLabels(texts: readonly string[]): Labels {
  const pairs = texts.map((text) => {
    const [, key, value] = /^([^=]+)=(.*)$/.exec(text) ?? [];
    if (key === undefined || value === undefined) throw new UserError(`--node-label takes key=value, not "${text}".`);
    const [problem] = [...qualifiedNameProblems(key), ...labelValueProblems(value)];
    if (problem) throw new UserError(`--node-label cannot use "${text}": ${problem}.`);
    if (isReservedNodeLabel(key)) {
      throw new UserError(`A node may not give itself the label ${key}. Add it with \`kubectl label node\` instead.`);
    }
    return [key, value];
  });
  return Object.fromEntries(pairs);
}

/** Finds out before joining whether the node can listen there, and which port 0 stands for. */
async function probePort(address: string, port: number): Promise<number> {
  const server = createServer();
  try {
    await once(server.listen(port, address), "listening");
  } catch (cause) {
    const remedy =
      systemCodeOf(cause) === "EADDRNOTAVAIL"
        ? "Pass a --node-ip that this machine has"
        : "Stop the kubelet or the agent that has that port, or pass another --port";
    throw new UserError(`The node cannot listen on ${address}:${port} (${messageOf(cause)}). ${remedy}.`, { cause });
  }
  const bound = server.address();
  await once(server.close(), "close");
  return typeof bound === "object" && bound !== null ? bound.port : port;
}

async function findPlace({ nodeIp, nodeLabel = [], port = KUBELET_PORT }: RemoteAgentOptions): Promise<Place> {
  const address = nodeIp === undefined ? machineAddress() : asIpv4(nodeIp);
  if (address === undefined) throw new UserError(`--node-ip takes an IPv4 address, not "${nodeIp}".`);
  return { address, labels: parseLabels(nodeLabel), port: await probePort(address, port) };
}

async function runNode(
  options: RemoteAgentOptions,
  place: Place,
  context: Environment & RemoteAccess,
  teardown: Teardown,
): Promise<void> {
  const { clock, random, log, name, client, signal } = context;
  const { runtime, sandboxImage, criEndpoint, staticPodDir, keepPods } = options;
  const environment = { clock, random, log };
  const watching = { ...environment, client, signal };
  const rootDir = join(options.dataDir, "nodes", name);
  const bridge = { ...environment, nodeAddress: place.address, rootDir, informers: new Informers(watching) };
  const authority = await createAuthority(name);
  const order = { commonName: name, hosts: [place.address, name], lifetimeMs: SERVING_LIFETIME_MS };
  const { certificate: cert, key } = await issueCertificate(authority, { ...order, usage: "server" });

  const agent = await createAgent({
    ...environment,
    ...place,
    ...{ name, rootDir, client, runtime, sandboxImage, criEndpoint, staticPodDir },
    annotations: { [SERVING_CERTIFICATE_ANNOTATION]: authority.certificate },
    cluster: new RemoteSource(name, watching),
    network: runtime === "containerd" ? new BridgeNetwork(bridge) : undefined,
  });
  const serving = childLifetime();
  let housekeeping: Promise<void> | undefined;
  teardown.add(() => {
    serving.abort();
    return Promise.all([housekeeping, agent.stop({ keepPods })]);
  });
  const node = servedNode(agent, environment);
  // With no CA at all, TLS would believe any client that a public authority has signed. Ours has signed no client.
  const ca = context.caCertificate ?? authority.certificate;
  await serveNode(node, { ...place, tls: { cert, key, ca }, client }, serving.signal);
  await agent.start();
  housekeeping = keepHouse(node, options, serving.signal);
}

/**
 * Runs one node of a cluster that is elsewhere. It resolves once the agent is at work, and the Node becomes Ready in the
 * background: a node that has joined before starts even while its API server is down. `signal` interrupts the start.
 */
export function startRemoteAgent(
  given: RemoteAgentOptions,
  environment: Environment,
  signal: AbortSignal,
): Promise<RemoteAgent> {
  const options = { ...given, dataDir: resolve(given.dataDir) };
  const teardown = new Teardown();
  return teardown.guarding(async () => {
    checkHousekeeping(options);
    await checkRuntime(options.runtime, 1, options.criEndpoint);
    const directory = await openDataDirectory(options.dataDir);
    teardown.add(directory.release);
    const place = await findPlace(options);
    const access = await openAccess(options, { ...environment, signal }, teardown);
    // Of several networks, the one that leads to the server is most likely the one that the other nodes are on.
    const nearer = options.nodeIp === undefined ? await addressToward(new URL(access.server).hostname) : undefined;
    await runNode(options, { ...place, address: nearer ?? place.address }, { ...environment, ...access }, teardown);
    return { name: access.name, server: access.server, stop: () => teardown.run() };
  });
}
