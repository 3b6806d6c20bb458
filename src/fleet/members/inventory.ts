import type { ClusterStatus } from "../../api/fleet/cluster.ts";
import { type Node, Nodes, type Pod, Pods } from "../../api/types/core-v1.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { Informer, type InformerOptions } from "../../reconcile/informer.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";
import { crashLoopAmong, pullFailureAmong } from "../../rules/pod-failures.ts";
import { type Amounts, amountsOf, podRequests } from "../../rules/pod-resources.ts";
import { isPodActive, isPodFinished } from "../../rules/pod-status.ts";
import { formatAmounts } from "../templates/workloads.ts";

export type InventoryListener = {
  onChange(): void;
  onUnschedulablePod(namespace: string): void;
  onFailingPod(namespace: string): void;
};

const ONE_POD: Amounts = new Map([["pods", 1]]);

function isUnschedulable(pod: Pod | undefined): boolean {
  if (pod === undefined || pod.spec.nodeName || !isPodActive(pod)) return false;
  return findCondition(pod.status?.conditions, "PodScheduled")?.reason === "Unschedulable";
}

const unschedulableByNamespace: Indexer<Pod> = (pod) => (isUnschedulable(pod) ? [pod.metadata.namespace ?? ""] : []);

function isFailing(pod: Pod | undefined): boolean {
  return pod !== undefined && isPodActive(pod) && (pullFailureAmong([pod]) ?? crashLoopAmong([pod])) !== undefined;
}

const failingByNamespace: Indexer<Pod> = (pod) => (isFailing(pod) ? [pod.metadata.namespace ?? ""] : []);

function adjust(totals: Map<string, number>, amounts: Amounts, sign: number): void {
  for (const [name, amount] of amounts) {
    const total = (totals.get(name) ?? 0) + sign * amount;
    if (total > 0) totals.set(name, total);
    else totals.delete(name);
  }
}

/** Running totals of a member's nodes and pods, so that a summary costs the same however many there are. */
export class Inventory {
  readonly #nodes: Informer<Node>;
  readonly #pods: Informer<Pod>;
  readonly #allocatable = new Map<string, number>();
  readonly #allocated = new Map<string, number>();
  readonly #allocating = new Map<string, number>();
  #totalNodes = 0;
  #readyNodes = 0;

  constructor(options: InformerOptions, listener: InventoryListener) {
    this.#nodes = new Informer(Nodes, options);
    this.#pods = new Informer(Pods, options);
    this.#nodes.onChange((current, previous) => {
      if (previous) this.#countNode(previous, -1);
      if (current) this.#countNode(current, 1);
      listener.onChange();
    });
    this.#pods.onChange((current, previous) => {
      if (previous) this.#countPod(previous, -1);
      if (current) this.#countPod(current, 1);
      listener.onChange();
      if (isFailing(current) && !isFailing(previous)) listener.onFailingPod(current?.metadata.namespace ?? "");
      if (isUnschedulable(current) && !isUnschedulable(previous))
        listener.onUnschedulablePod(current?.metadata.namespace ?? "");
    });
  }

  async synced(): Promise<void> {
    await Promise.all([this.#nodes.synced, this.#pods.synced]);
  }

  /** Empty until both lists are in. */
  summaries(): Pick<ClusterStatus, "nodeSummary" | "resourceSummary"> {
    if (!this.#nodes.hasSynced || !this.#pods.hasSynced) return {};
    return {
      nodeSummary: { totalNum: this.#totalNodes, readyNum: this.#readyNodes },
      resourceSummary: {
        allocatable: formatAmounts(this.#allocatable),
        allocated: formatAmounts(this.#allocated),
        allocating: formatAmounts(this.#allocating),
      },
    };
  }

  unschedulablePods(namespace: string): Pod[] {
    return this.#pods.index(unschedulableByNamespace).get(namespace);
  }

  failingPods(namespace: string): Pod[] {
    return this.#pods.index(failingByNamespace).get(namespace);
  }

  #countNode({ status }: Node, sign: number): void {
    this.#totalNodes += sign;
    if (isConditionTrue(status?.conditions, "Ready")) this.#readyNodes += sign;
    adjust(this.#allocatable, amountsOf(status?.allocatable), sign);
  }

  #countPod(pod: Pod, sign: number): void {
    if (isPodFinished(pod)) return;
    const totals = pod.spec.nodeName ? this.#allocated : this.#allocating;
    adjust(totals, podRequests(pod), sign);
    adjust(totals, ONE_POD, sign);
  }
}
