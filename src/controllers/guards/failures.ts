/** The signs of a bad revision, each as words that follow "because". */
import { parseTimeMs } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { findCondition } from "../../rules/conditions.ts";
import { type Guardable, PROGRESS_DEADLINE } from "../../rules/guards.ts";
import { isPodReady } from "../../rules/pod-status.ts";

/** The same as a Deployment's. */
const DEFAULT_DEADLINE_SECONDS = 600;

/** For a StatefulSet or DaemonSet. Each new pod that becomes ready starts the period again. */
export function deadlineMsOf(workload: Guardable, newPods: readonly Pod[], sinceMs: number): number {
  const given = Number(own(workload.metadata.annotations, PROGRESS_DEADLINE));
  const seconds = given > 0 ? given : DEFAULT_DEADLINE_SECONDS;
  const lastProgressMs = newPods
    .filter(isPodReady)
    .map((pod) => parseTimeMs(findCondition(pod.status?.conditions, "Ready")?.lastTransitionTime) ?? 0)
    .reduce((latest, readyMs) => Math.max(latest, readyMs), sinceMs);
  // A pod that is waiting out minReadySeconds is not late.
  return lastProgressMs + (seconds + (workload.spec.minReadySeconds ?? 0)) * 1000;
}

export function missedDeadline(newPods: readonly Pod[]): string {
  const laggard = newPods.find((pod) => !isPodReady(pod));
  const detail = laggard ? `, and pod ${laggard.metadata.name} is not ready` : "";
  return `the rollout passed its progress deadline (ProgressDeadlineExceeded)${detail}`;
}
