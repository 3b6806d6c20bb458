import { parseTimeMs } from "../api/time.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { findCondition, isConditionTrue } from "./conditions.ts";

export function isPodReady(pod: Pod): boolean {
  return isConditionTrue(pod.status?.conditions, "Ready");
}

/** Whether its containers have stopped for good. */
export function isPodFinished(pod: Pod): boolean {
  const phase = pod.status?.phase;
  return phase === "Succeeded" || phase === "Failed";
}

/** Whether it counts as a replica: neither finished nor being deleted. */
export function isPodActive(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp === undefined && !isPodFinished(pod);
}

/** When it will have been ready for `minReadySeconds`, or undefined if it is not on the way there. */
export function availableAtMs(pod: Pod, minReadySeconds: number): number | undefined {
  const ready = findCondition(pod.status?.conditions, "Ready");
  if (ready?.status !== "True") return undefined;
  // With nothing to wait for, a node whose clock runs ahead must not delay the pod.
  if (minReadySeconds === 0) return 0;
  const readySinceMs = parseTimeMs(ready.lastTransitionTime);
  return readySinceMs === undefined ? undefined : readySinceMs + minReadySeconds * 1000;
}

export function isPodAvailable(pod: Pod, minReadySeconds: number, nowMs: number): boolean {
  const atMs = availableAtMs(pod, minReadySeconds);
  return atMs !== undefined && atMs <= nowMs;
}
