/** Joins the feed's rows into what the views draw. It is pure, and is built afresh for each batch. */
import { idOf } from "../../ids.ts";
import type {
  ClusterRow,
  EventRow,
  NodeRow,
  PlacementRow,
  PodRow,
  Resources,
  RevisionRow,
  Row,
  SourceState,
  StagedRow,
  WorkloadRow,
} from "../../protocol.ts";

export type Source = {
  readonly cluster: string;
  readonly resource: string;
  readonly state: SourceState;
  readonly rows: Map<string, Row>;
};

export type Workload = WorkloadRow & {
  /** In all clusters: a duplicated workload wants its count in each. */
  readonly wanted: number;
  /** Those that have not finished. */
  readonly pods: readonly PodRow[];
  /** Newest first. */
  readonly revisions: readonly RevisionRow[];
  readonly placement: PlacementRow | undefined;
  readonly staged: StagedRow | undefined;
  /** The pods that a rollout has yet to replace. */
  readonly oldPods: ReadonlySet<PodRow>;
};

export type Node = NodeRow & { readonly pods: readonly PodRow[]; readonly requested: Resources };

export type Model = {
  readonly sources: readonly Source[];
  /** Whether the dashboard's own cluster is still being listed. A slow member holds nothing up. */
  readonly isLoading: boolean;
  readonly clusters: readonly ClusterRow[];
  readonly nodes: readonly Node[];
  readonly pods: readonly PodRow[];
  readonly workloads: readonly Workload[];
  /** Newest first. */
  readonly events: readonly EventRow[];
};

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string | undefined): Map<string | undefined, T[]> {
  const groups = new Map<string | undefined, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function total<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

export function nodeIdOf({ cluster, node }: PodRow): string {
  return idOf({ cluster, kind: "Node", namespace: "", name: node });
}

export function isRollingOut({ staged, oldPods }: Workload): boolean {
  return staged?.isUnderWay === true || oldPods.size > 0;
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function byPlace(a: Row, b: Row): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name) || compareText(a.cluster, b.cluster);
}

/** So that node-2 comes before node-10. It is too slow for pods, whose names rarely count. */
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** A pod is old if its cluster has a later revision, or if a staged rollout has not reached its cluster. */
function oldAmong(pods: readonly PodRow[], revisions: readonly RevisionRow[], staged: StagedRow | undefined): PodRow[] {
  const superseded = [...groupBy(revisions, ({ cluster }) => cluster).values()].flatMap((history) => history.slice(1));
  const oldRevisions = new Set<string | undefined>(superseded.map(({ id }) => id));
  return pods.filter(({ revision, cluster }) => oldRevisions.has(revision) || staged?.heldBack.includes(cluster));
}

function joinWorkloads(rows: readonly Row[], running: readonly PodRow[]): Workload[] {
  const podsOf = groupBy(running, ({ workload }) => workload);
  const relatedTo = groupBy(rows, (row) => ("workload" in row && row.type !== "pod" ? row.workload : undefined));
  const workloads = rows.filter((row) => row.type === "workload").sort(byPlace);
  return workloads.map((workload) => {
    const related = relatedTo.get(workload.id) ?? [];
    const pods = podsOf.get(workload.id) ?? [];
    const revisions = related.filter((row) => row.type === "revision").sort((a, b) => b.number - a.number);
    const placement = related.find((row) => row.type === "placement");
    const staged = related.find((row) => row.type === "staged");
    return {
      ...workload,
      wanted: placement?.desired ?? workload.desired,
      problem: placement?.problem ?? workload.problem,
      pods,
      revisions,
      placement,
      staged,
      oldPods: new Set(oldAmong(pods, revisions, staged)),
    };
  });
}

function joinNodes(rows: readonly Row[], running: readonly PodRow[]): Node[] {
  const podsOn = groupBy(running, nodeIdOf);
  const nodes = rows.filter((row) => row.type === "node").sort((a, b) => naturally(a.id, b.id));
  return nodes.map((node) => {
    const pods = podsOn.get(node.id) ?? [];
    const millicores = total(pods, (pod) => pod.millicores);
    return { ...node, pods, requested: { millicores, bytes: total(pods, (pod) => pod.bytes), pods: pods.length } };
  });
}

export function buildModel(sources: readonly Source[]): Model {
  const rows = sources.flatMap((source) => [...source.rows.values()]);
  const pods = rows.filter((row) => row.type === "pod").sort(byPlace);
  const running = pods.filter(({ isFinished }) => !isFinished);
  return {
    sources,
    isLoading: sources.some(({ cluster, state }) => cluster === "" && state.type === "loading"),
    clusters: rows.filter((row) => row.type === "cluster").sort((a, b) => naturally(a.name, b.name)),
    nodes: joinNodes(rows, running),
    pods,
    workloads: joinWorkloads(rows, running),
    // Events are timed to the second. Within one, those that came last go first.
    events: rows
      .filter((row) => row.type === "event")
      .reverse()
      .sort((a, b) => b.atMs - a.atMs),
  };
}
