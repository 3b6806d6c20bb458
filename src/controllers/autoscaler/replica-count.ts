import { isBeingDeleted } from "../../api/object.ts";
import { toMillis } from "../../api/quantity.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { findCondition } from "../../rules/conditions.ts";
import { isSidecar } from "../../rules/pod-resources.ts";
import { sum } from "../../rules/rollout.ts";
import type { Sample, Samples } from "./readings.ts";

/** What every metric is judged against. */
export type Situation = {
  readonly replicas: number;
  readonly pods: readonly Pod[];
  /** How far a ratio of usage to target may fall below 1, or rise above it, before it counts. */
  readonly tolerance: { readonly down: number; readonly up: number };
  readonly nowMs: number;
};

/** A goal per pod: a share of what each requests, or the same amount for all. */
export type PodGoal =
  | { readonly type: "utilization"; readonly percent: number; readonly requestOf: (pod: Pod) => number }
  | { readonly type: "average"; readonly millis: number };

export type PodEstimate = { readonly replicas: number; readonly averageMillis: number; readonly utilization?: number };

type Usage = { readonly pod: Pod; readonly millis: number };

/** A starting program burns CPU that says nothing about its load. */
const CPU_WARM_UP_MS = 300_000;
/** A pod whose readiness last changed this soon after it started has never been ready. */
const FIRST_READINESS_MS = 30_000;

export function isTolerable(ratio: number, { tolerance }: Situation): boolean {
  return ratio >= 1 - tolerance.down && ratio <= 1 + tolerance.up;
}

/** Rounds up, but not because of a floating-point crumb: 1.1 × 10 is 11. */
export function wholeReplicas(exact: number): number {
  return Math.max(Math.ceil(exact - 1e-9), 0);
}

/**
 * How many pods would bring the average to the goal: 4 pods at 90% with a goal of 60% call for 4 × 90 / 60 = 6.
 *
 * Pods without a usable sample are assumed to argue against the change: idle if the rest want more pods, and fully
 * busy if they want fewer. The change goes ahead only if it survives that.
 */
export function estimateFromPods(samples: Samples, goal: PodGoal, isCpu: boolean, situation: Situation): PodEstimate {
  const { measured, unready, missing } = classify(samples, isCpu, situation);
  if (measured.length === 0) throw new Error("did not receive metrics for targeted pods (pods might be unready)");
  const averageMillis = Math.floor(sum(measured.map(({ millis }) => millis)) / measured.length);
  const utilization = goal.type === "utilization" ? levelOf(measured, goal) : undefined;
  const ratio = ratioOf(measured, goal);

  const assumed =
    ratio > 1
      ? [...missing, ...unready].map((pod) => ({ pod, millis: 0 }))
      : missing.map((pod) => ({ pod, millis: busyMillis(pod, goal) }));
  const all = [...measured, ...assumed];
  const cautiousRatio = ratioOf(all, goal);
  const proposed = wholeReplicas(cautiousRatio * all.length);
  const direction = Math.sign(ratio - 1);
  const isReversed = Math.sign(cautiousRatio - 1) !== direction || (proposed - situation.replicas) * direction < 0;
  const holds = isTolerable(cautiousRatio, situation) || (assumed.length > 0 && isReversed);
  return { replicas: holds ? situation.replicas : proposed, averageMillis, utilization };
}

/** In the goal's own unit: a whole percentage of the requests, or thousandths per pod. */
function levelOf(usages: readonly Usage[], goal: PodGoal): number {
  const total = sum(usages.map(({ millis }) => millis));
  if (goal.type === "average") return Math.floor(total / usages.length);
  const requested = sum(usages.map(({ pod }) => goal.requestOf(pod)));
  if (requested === 0) throw new Error("the pods request none of this resource");
  return Math.floor((total * 100) / requested);
}

function ratioOf(usages: readonly Usage[], goal: PodGoal): number {
  return levelOf(usages, goal) / (goal.type === "average" ? goal.millis : goal.percent);
}

function busyMillis(pod: Pod, goal: PodGoal): number {
  return goal.type === "average" ? goal.millis : (goal.requestOf(pod) * Math.max(goal.percent, 100)) / 100;
}

type Groups = { readonly measured: Usage[]; readonly unready: Pod[]; readonly missing: Pod[] };

function classify(samples: Samples, isCpu: boolean, { pods, nowMs }: Situation): Groups {
  const groups: Groups = { measured: [], unready: [], missing: [] };
  for (const pod of pods) {
    const phase = pod.status?.phase;
    const sample = samples.get(pod.metadata.name);
    if (isBeingDeleted(pod) || phase === "Failed") continue;
    if (phase === "Pending" || (sample && isCpu && isWarmingUp(pod, sample, nowMs))) groups.unready.push(pod);
    else if (sample === undefined) groups.missing.push(pod);
    else groups.measured.push({ pod, millis: sample.millis });
  }
  return groups;
}

function isWarmingUp({ status }: Pod, { sinceMs = 0 }: Sample, nowMs: number): boolean {
  const ready = findCondition(status?.conditions, "Ready");
  const startMs = parseTimeMs(status?.startTime);
  if (ready === undefined || startMs === undefined) return true;
  const changedMs = parseTimeMs(ready.lastTransitionTime) ?? 0;
  if (nowMs < startMs + CPU_WARM_UP_MS) return ready.status === "False" || sinceMs < changedMs;
  return ready.status === "False" && changedMs < startMs + FIRST_READINESS_MS;
}

/** In thousandths. Throws if a container that counts has no request, since a share of nothing has no meaning. */
export function requestOf({ metadata, spec }: Pod, resource: string, container?: string): number {
  const forWholePod = container === undefined ? own(spec.resources?.requests, resource) : undefined;
  if (forWholePod !== undefined) return toMillis(forWholePod);
  const running = [...spec.containers, ...(spec.initContainers ?? []).filter(isSidecar)];
  const counted = running.filter(({ name }) => container === undefined || name === container);
  return sum(
    counted.map(({ name, resources }) => {
      const request = own(resources?.requests, resource);
      if (request !== undefined) return toMillis(request);
      throw new Error(`missing request for ${resource} in container ${name} of Pod ${metadata.name}`);
    }),
  );
}
