import type { Cluster } from "../../api/fleet/cluster.ts";
import { CORDON_TAINT, DRAIN_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../../api/fleet/names.ts";
import type { ClusterTaintPolicy, ConditionMatch } from "../../api/fleet/policy.ts";
import { formatTime } from "../../api/time.ts";
import type { Taint } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { matchesAffinity } from "../placement/affinity.ts";

/** An empty list never holds, and nor does a match on a condition that the cluster has not reported. */
function allHold(matches: readonly ConditionMatch[] | undefined, cluster: Cluster): boolean {
  if (!matches?.length) return false;
  return matches.every(({ conditionType, operator, statusValues }) => {
    const condition = findCondition(cluster.status?.conditions, conditionType);
    return condition !== undefined && statusValues.includes(condition.status) === (operator === "In");
  });
}

function isSameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

/** The cluster's taints, with those that follow from its conditions put on or taken off. */
export function taintsFor(cluster: Cluster, policies: readonly ClusterTaintPolicy[], nowMs: number): Taint[] {
  // By key and effect. The last word on each holds, and it is reached before anything is changed, so none flickers.
  const verdicts = new Map<string, { readonly taint: Taint; readonly isOn: boolean }>();
  const decide = (taint: Taint, isOn: boolean): unknown =>
    verdicts.set(`${taint.key}:${taint.effect}`, { taint, isOn });

  const ready = findCondition(cluster.status?.conditions, "Ready")?.status;
  decide({ key: NOT_READY_TAINT, effect: "NoSchedule" }, ready === "False");
  decide({ key: UNREACHABLE_TAINT, effect: "NoSchedule" }, ready === "Unknown");
  // Whichever tool lifts the cordon ends the drain.
  if (!cluster.spec.taints?.some(({ key }) => key === CORDON_TAINT))
    decide({ key: DRAIN_TAINT, effect: "NoExecute" }, false);
  for (const { spec } of policies.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))) {
    if (!matchesAffinity(cluster, spec.targetClusters)) continue;
    if (allHold(spec.addOnConditions, cluster)) for (const taint of spec.taints) decide(taint, true);
    if (allHold(spec.removeOnConditions, cluster)) for (const taint of spec.taints) decide(taint, false);
  }

  let taints = [...(cluster.spec.taints ?? [])];
  for (const { taint, isOn } of verdicts.values()) {
    if (!isOn) taints = taints.filter((each) => !isSameTaint(each, taint));
    else if (!taints.some((each) => isSameTaint(each, taint))) taints.push({ ...taint, timeAdded: formatTime(nowMs) });
  }
  return taints;
}
