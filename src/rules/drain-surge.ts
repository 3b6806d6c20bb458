/** The replicas that drains have added to a workload. The record changes in the same write as `spec.replicas`. */
import type { KubeObject } from "../api/object.ts";
import { isList, isRecord, valueAt } from "../api/values.ts";
import { DRAIN_SURGE, recordIn } from "./guards.ts";
import { sum } from "./rollout.ts";

/** One drain's share: one extra replica for each of these pods. */
export type Surge = {
  readonly node: string;
  /** The node's drain id. A record that has outlived its drain no longer matches. */
  readonly drain: string;
  readonly pods: readonly string[];
  /** How many replicas were already not ready. The drain does not wait for those. */
  readonly shortfall: number;
};

export type SurgeRecord = {
  /** What the last drain set. If `spec.replicas` differs, someone has set a count of their own since. */
  readonly replicas: number;
  readonly surges: readonly Surge[];
};

export function surgeRecordOf(workload: KubeObject): SurgeRecord {
  const { replicas, surges } = recordIn(workload, DRAIN_SURGE);
  return {
    replicas: Number(replicas),
    surges: (isList(surges) ? surges.filter(isRecord) : []).map(({ node, drain, pods, shortfall }) => ({
      node: String(node),
      drain: String(drain),
      pods: isList(pods) ? pods.map(String) : [],
      shortfall: Number(shortfall) || 0,
    })),
  };
}

export function extraOf(surges: readonly Surge[]): number {
  return sum(surges.map(({ pods }) => pods.length));
}

/** Whether the workload has this count of its own, and more only because a node is being drained. */
export function isSurgingFrom(workload: KubeObject, ownReplicas: unknown): boolean {
  const { replicas, surges } = surgeRecordOf(workload);
  return replicas === valueAt(workload, ["spec", "replicas"]) && replicas - extraOf(surges) === ownReplicas;
}
