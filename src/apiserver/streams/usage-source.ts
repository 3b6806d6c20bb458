import { formatBytes, Quantity } from "../../api/quantity.ts";
import type { Node } from "../../api/types/core-v1.ts";
import { isList, valueAt } from "../../api/values.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import type { Environment } from "../../environment/environment.ts";
import { messageOf } from "../../environment/errors.ts";
import type { NodeDialer } from "./node-dialer.ts";

export type UsageList = { readonly cpu: string; readonly memory: string };
export type Sampled = { readonly timestamp: string; readonly window: string };
export type PodUsage = Sampled & { readonly containers: readonly { name: string; usage: UsageList }[] };
export type NodeUsage = {
  readonly node: (Sampled & { readonly usage: UsageList }) | undefined;
  /** By the pod's `namespace/name`. */
  readonly pods: ReadonlyMap<string, PodUsage>;
};

/** How long, and for how many nodes on other machines, an answer is used again. */
const REMEMBERED_MS = 5000;
const REMEMBERED_NODES = 10_000;
/** A kubelet averages CPU usage over about this long, and does not say so. */
const KUBELET_WINDOW_SECONDS = 10;

function usageIn(stats: unknown): UsageList | undefined {
  const nanocores = valueAt(stats, ["cpu", "usageNanoCores"]);
  const bytes = valueAt(stats, ["memory", "workingSetBytes"]);
  if (typeof nanocores !== "number" || typeof bytes !== "number") return undefined;
  return { cpu: Quantity.parse(`${Math.round(nanocores)}n`).toString(), memory: formatBytes(bytes) };
}

function sampledIn(stats: unknown): Sampled {
  const windowSeconds = Number(valueAt(stats, ["cpu", "windowSeconds"]) ?? KUBELET_WINDOW_SECONDS);
  return { timestamp: String(valueAt(stats, ["cpu", "time"])), window: `${windowSeconds}s` };
}

function listAt(value: unknown, field: string): readonly unknown[] {
  const list = valueAt(value, [field]);
  return isList(list) ? list : [];
}

/** A pod is left out until all its containers have been measured, because a part would pass for the whole. */
function readSummary(summary: unknown): NodeUsage {
  const pods = new Map<string, PodUsage>();
  for (const pod of listAt(summary, "pods")) {
    const listed = listAt(pod, "containers");
    const containers = listed.flatMap((container) => {
      const usage = usageIn(container);
      return usage ? [{ name: String(valueAt(container, ["name"])), usage }] : [];
    });
    if (containers.length === 0 || containers.length < listed.length) continue;
    const key = `${valueAt(pod, ["podRef", "namespace"])}/${valueAt(pod, ["podRef", "name"])}`;
    pods.set(key, { ...sampledIn(listed[0]), containers });
  }
  const node = valueAt(summary, ["node"]);
  const usage = usageIn(node);
  return { node: usage && { ...sampledIn(node), usage }, pods };
}

function isServing({ status }: Node): boolean {
  const isReady = status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
  return isReady && Boolean(status?.daemonEndpoints?.kubeletEndpoint?.Port);
}

/** Asks nodes what they use, when someone wants to know. Nothing is collected in the background. */
export class UsageSource {
  readonly #dialer: NodeDialer;
  readonly #environment: Environment;
  readonly #recent = new BoundedMap<string, { readonly atMs: number; readonly usage: Promise<NodeUsage | undefined> }>(
    REMEMBERED_NODES,
  );

  constructor(dialer: NodeDialer, environment: Environment) {
    this.#dialer = dialer;
    this.#environment = environment;
  }

  /** Undefined for a node that does not answer. */
  async of(node: Node): Promise<NodeUsage | undefined> {
    const { name } = node.metadata;
    if (this.#dialer.isLocal(name)) return this.#ask(name);
    if (!isServing(node)) return undefined;
    const atMs = this.#environment.clock.nowMs();
    const recent = this.#recent.get(name);
    if (recent !== undefined && atMs - recent.atMs < REMEMBERED_MS) return recent.usage;
    const usage = this.#ask(name);
    this.#recent.set(name, { atMs, usage });
    return usage;
  }

  async #ask(nodeName: string): Promise<NodeUsage | undefined> {
    const { clock, log } = this.#environment;
    try {
      return readSummary(await clock.track(this.#dialer.summary(nodeName)));
    } catch (error) {
      log.warn("cannot read a node's usage", { node: nodeName, error: messageOf(error) });
      return undefined;
    }
  }
}
