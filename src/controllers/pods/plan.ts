import { isBeingDeleted } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import { type Node, Nodes, type Pod, type PodCondition, Pods } from "../../api/types/core-v1.ts";
import { type Action, consult, patch, recheck, remove, together } from "../../reconcile/actions.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { disruptedConditions } from "./disruption.ts";

export const MAX_FINISHED_PODS = 12_500;
/** A node that is deleted and registers again within this time keeps its pods. */
const QUARANTINE_MS = 40_000;
const REMOVAL_TIME_MS = 5000;
const AT_ONCE = { gracePeriodSeconds: 0 };

/** The pods bound to one node name, and the node or the time since which it has been missing. */
export type Host = { readonly name: string; readonly pods: readonly Pod[] } & (
  | { readonly node: Node }
  | { readonly missingSinceMs: number }
);

/** Whether an administrator has declared that the node is off, and will never confirm that its pods have stopped. */
export function isOutOfService({ spec, status }: Node): boolean {
  const isDeclared = spec.taints?.some(({ key }) => key === "node.kubernetes.io/out-of-service") ?? false;
  return isDeclared && !isConditionTrue(status?.conditions, "Ready");
}

/** Ends the pods that no node agent is left to end. */
export function planHost(host: Host, nowMs: number): Action[] {
  if ("node" in host) return [together(host.pods.filter(isBeingDeleted).map((pod) => failAndRemove(pod)))];
  const dueMs = host.missingSinceMs + QUARANTINE_MS;
  if (nowMs < dueMs) return [recheck(dueMs)];
  const abandon = (pod: Pod): Action =>
    failAndRemove(pod, disruptedConditions(pod, "DeletionByPodGC", "PodGC: node no longer exists", nowMs));
  return [
    consult(async (client) =>
      (await client.find(Nodes, { name: host.name })) ? [] : [together(host.pods.map(abandon))],
    ),
  ];
}

/** The pod fails first, because a Job counts a pod, and drops its finalizer, only once it has finished. */
export function failAndRemove(pod: Pod, conditions?: readonly PodCondition[]): Action {
  const removal = remove(Pods, pod, AT_ONCE);
  if (isPodFinished(pod)) return removal;
  const status = conditions ? { phase: "Failed", conditions } : { phase: "Failed" };
  const body = { metadata: { resourceVersion: pod.metadata.resourceVersion }, status };
  return patch(Pods, pod.metadata, { type: "merge", subresource: "status", body }, { onDone: () => [removal] });
}

/** Nearly always the deletion is still under way, so it is first given time to end by itself. */
export function planHalfRemoved(pod: Pod, nowMs: number): Action[] {
  const dueMs = (parseTimeMs(pod.metadata.deletionTimestamp) ?? 0) + REMOVAL_TIME_MS;
  return nowMs < dueMs ? [recheck(dueMs)] : [remove(Pods, pod, AT_ONCE)];
}

/** Deletes the finished pods beyond the limit: evicted ones first, then the oldest. */
export function planSurplus(finished: readonly Pod[], limit: number = MAX_FINISHED_PODS): Action[] {
  const rank = ({ metadata, status }: Pod): string =>
    `${status?.reason === "Evicted" ? 0 : 1}${metadata.creationTimestamp}`;
  const ranked = finished.map((pod) => ({ pod, rank: rank(pod) })).sort((a, b) => (a.rank < b.rank ? -1 : 1));
  return ranked.slice(0, Math.max(finished.length - limit, 0)).map(({ pod }) => remove(Pods, pod, AT_ONCE));
}
