import type { Probe } from "../../api/types/core-v1.ts";
import type { PodState } from "../pods/state.ts";
import type { Script } from "../runtimes/runtime.ts";
import { healthOf } from "./health.ts";

/**
 * Probing where nothing runs: each probe passes as soon as its initial delay is over, unless the script says that
 * the container is not ready. Returns the next time at which a verdict changes by itself.
 */
export function applyScript({ pod, slots }: PodState, script: Script, nowMs: number): number {
  let nextMs = Number.POSITIVE_INFINITY;
  for (const slot of slots) {
    const { current, spec } = slot;
    if (current?.state !== "running" || slot.isStarting) continue;
    const isPast = (probe: Probe | undefined): boolean => {
      const dueMs = (current.startedAtMs ?? 0) + (probe?.initialDelaySeconds ?? 0) * 1000;
      if (dueMs > nowMs) nextMs = Math.min(nextMs, dueMs);
      return dueMs <= nowMs;
    };
    slot.health = healthOf(isPast(spec.startupProbe), isPast(spec.readinessProbe) && script.isReady(pod, spec.name));
  }
  return nextMs;
}
