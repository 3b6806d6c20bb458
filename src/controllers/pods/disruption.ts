import type { Pod, PodCondition } from "../../api/types/core-v1.ts";
import { withCondition } from "../../rules/conditions.ts";

/** The pod's conditions, with the one that tells its owner that the cluster ended it, not a fault of its own. */
export function disruptedConditions(pod: Pod, reason: string, message: string, nowMs: number): readonly PodCondition[] {
  const condition = { type: "DisruptionTarget", status: "True", reason, message };
  return withCondition<PodCondition>(pod.status?.conditions, condition, nowMs);
}
