import { keyOf } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { type Action, recheck, updateStatus } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { findCondition, isConditionTrue, withCondition } from "../../rules/conditions.ts";
import { isPodActive } from "../../rules/pod-status.ts";

const DISRUPTION_TARGET = "DisruptionTarget";
const STALE_AFTER_MS = 120_000;

/** A pod is marked just before it is evicted or preempted. If that never happens, the mark is taken back. */
export function plan(pod: Pod, nowMs: number): Action[] {
  const mark = findCondition(pod.status?.conditions, DISRUPTION_TARGET);
  // A node that stops a pod does not delete it, and may take longer.
  if (mark?.status !== "True" || mark.reason === "TerminationByKubelet" || !isPodActive(pod)) return [];
  const staleAtMs = (parseTimeMs(mark.lastTransitionTime) ?? 0) + STALE_AFTER_MS;
  if (nowMs < staleAtMs) return [recheck(staleAtMs)];
  const conditions = withCondition(pod.status?.conditions, { type: DISRUPTION_TARGET, status: "False" }, nowMs);
  return [updateStatus(Pods, { ...pod, status: { ...pod.status, conditions } })];
}

export const staleTargetsController = defineController<Pod>({
  name: "disruption-controller",
  setUp(on) {
    const pods = on.related(Pods, (pod) =>
      pod && isConditionTrue(pod.status?.conditions, DISRUPTION_TARGET) ? [keyOf(pod)] : [],
    );
    return { observe: (key) => pods.get(key), plan };
  },
});
