/** The chart has a column, or lane, for each place where replicas run, and a mark for each replica. */
import type { PodRow, Resources } from "../../protocol.ts";
import { counted } from "../format.ts";
import { type Model, type Node, total, type Workload } from "./model.ts";

/** In the order in which they are drawn. `unknown` is a pod in a place that has stopped reporting. */
export const MARK_KINDS = ["ready", "starting", "failing", "old", "leaving", "unknown", "missing"] as const;
export type MarkKind = (typeof MARK_KINDS)[number];
/** One pod, or a number of replicas whose pods are not known. That number may be anything that a user typed. */
export type Mark = { readonly kind: MarkKind; readonly count: number; readonly pod?: PodRow };

export type Lane = {
  /** The id of its cluster or node. The lane that stands for a whole cluster of many nodes has none. */
  readonly id: string | undefined;
  readonly name: string;
  readonly caption: string;
  readonly isReady: boolean;
  readonly isCordoned: boolean;
  readonly capacity: Resources;
  readonly requested: Resources;
  marksOf(workload: Workload): Mark[];
};

const MOST_NODE_LANES = 5;

export function markOf(pod: PodRow, workload?: Workload): Mark {
  if (pod.state === "done") return { kind: "leaving", count: 1, pod };
  return { kind: pod.state === "ready" && workload?.oldPods.has(pod) ? "old" : pod.state, count: 1, pod };
}

export function countOf(marks: readonly Mark[]): number {
  return total(marks, ({ count }) => count);
}

function withMissing(marks: readonly Mark[], desired: number): Mark[] {
  return [...marks, { kind: "missing", count: Math.max(desired - countOf(marks), 0) }];
}

function memberLanes({ clusters, sources }: Model): Lane[] {
  return clusters.map((cluster) => {
    const { name, isReady } = cluster;
    const pods = sources.find((source) => source.cluster === name && source.resource === "pods");
    const marksOf = (workload: Workload): Mark[] => {
      const { desired = 0, ready = 0 } = workload.placement?.shares.find((share) => share.cluster === name) ?? {};
      const here = workload.pods.filter((pod) => pod.cluster === name);
      // A DaemonSet's share has no count.
      if (!isReady) return [{ kind: "unknown", count: desired || here.length }];
      // Without the member's pods, the hub's counts have to do.
      if (pods?.state.type !== "live") return withMissing([{ kind: "ready", count: ready }], desired);
      const marks = here.map((pod) => markOf(pod, workload));
      return withMissing(marks, desired);
    };
    const caption = [nodeCount(cluster.readyNodes, cluster.nodes), cluster.place].filter(Boolean).join(" · ");
    return { ...cluster, caption, marksOf };
  });
}

function nodeCount(ready: number, all: number): string {
  return ready === all ? counted(all, "node") : `${ready} of ${counted(all, "node")} ready`;
}

function nodeLane(node: Node): Lane {
  const marksOf = (workload: Workload): Mark[] =>
    workload.pods
      .filter((pod) => pod.node === node.name)
      .map((pod) => (node.isReady ? markOf(pod, workload) : { kind: "unknown", count: 1, pod }));
  return { ...node, caption: node.address, marksOf };
}

function wholeLane(nodes: readonly Node[], name: string): Lane {
  const sumOf = (side: "capacity" | "requested"): Resources => ({
    millicores: total(nodes, (node) => node[side].millicores),
    bytes: total(nodes, (node) => node[side].bytes),
    pods: total(nodes, (node) => node[side].pods),
  });
  const readyNodes = nodes.filter(({ isReady }) => isReady).length;
  return {
    id: undefined,
    name,
    caption: nodes.length > 0 ? nodeCount(readyNodes, nodes.length) : "No nodes to show",
    isReady: readyNodes > 0 || nodes.length === 0,
    isCordoned: false,
    capacity: sumOf("capacity"),
    requested: sumOf("requested"),
    marksOf(workload) {
      const marks = workload.pods.map((pod) => markOf(pod, workload));
      return withMissing(marks, workload.desired);
    },
  };
}

/** A hub's members, or a small cluster's nodes, or else the cluster as one. */
export function lanesOf(model: Model, isHub: boolean, context: string): Lane[] {
  const { nodes } = model;
  if (isHub) return memberLanes(model);
  return nodes.length > 0 && nodes.length <= MOST_NODE_LANES ? nodes.map(nodeLane) : [wholeLane(nodes, context)];
}
