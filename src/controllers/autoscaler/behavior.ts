import { Quantity } from "../../api/quantity.ts";
import type { HorizontalPodAutoscalerSpec, HPAScalingPolicy, HPAScalingRules } from "../../api/types/autoscaling-v2.ts";
import { sum } from "../../rules/rollout.ts";
import { type Situation, wholeReplicas } from "./replica-count.ts";

/** A count of replicas, or a change in it, and when. */
export type Entry = { readonly atMs: number; readonly replicas: number };

/** What an autoscaler remembers. The API has no place for it, so a restart forgets. */
export type Memory = { readonly recommendations: readonly Entry[]; readonly changes: readonly Entry[] };

/** A count, and the reason and message of the condition that explains it. */
export type Verdict = { readonly replicas: number; readonly reason: string; readonly message: string };

const DEFAULT_TOLERANCE = 0.1;
const DEFAULT_DOWN_WINDOW_SECONDS = 300;
/** The API allows no longer window or period, which bounds the memory. */
const LONGEST_LOOK_BACK_MS = 3_600_000;
export const WITHIN_RANGE = "DesiredWithinRange";

export function toleranceOf({ behavior }: HorizontalPodAutoscalerSpec): Situation["tolerance"] {
  const of = (rules: HPAScalingRules | undefined): number =>
    rules?.tolerance === undefined ? DEFAULT_TOLERANCE : Quantity.parse(rules.tolerance).toNumber();
  return { down: of(behavior?.scaleDown), up: of(behavior?.scaleUp) };
}

export function withEntry(entries: readonly Entry[], replicas: number, nowMs: number): Entry[] {
  return [...entries.filter(({ atMs }) => nowMs - atMs < LONGEST_LOOK_BACK_MS), { atMs: nowMs, replicas }];
}

function within(entries: readonly Entry[], seconds: number, nowMs: number): number[] {
  return entries.filter(({ atMs }) => nowMs - atMs < seconds * 1000).map(({ replicas }) => replicas);
}

/** Moves only as far as every recommendation in the window agrees, so that a brief dip or spike changes nothing. */
export function stabilize(
  { behavior }: HorizontalPodAutoscalerSpec,
  current: number,
  proposed: number,
  { recommendations }: Memory,
  nowMs: number,
): Verdict {
  const upSeconds = behavior?.scaleUp?.stabilizationWindowSeconds ?? 0;
  const downSeconds = behavior?.scaleDown?.stabilizationWindowSeconds ?? DEFAULT_DOWN_WINDOW_SECONDS;
  const atLeast = Math.min(proposed, ...within(recommendations, upSeconds, nowMs));
  const atMost = Math.max(proposed, ...within(recommendations, downSeconds, nowMs));
  const replicas = Math.min(Math.max(current, atLeast), atMost);
  if (replicas === proposed) {
    return { replicas, reason: "ReadyForNewScale", message: "recommended size matches current size" };
  }
  if (replicas < proposed) {
    const message = "recent recommendations were lower than current one, applying the lowest recent recommendation";
    return { replicas, reason: "ScaleUpStabilized", message };
  }
  const message = "recent recommendations were higher than current one, applying the highest recent recommendation";
  return { replicas, reason: "ScaleDownStabilized", message };
}

/** Applies the minimum, the maximum and the rates of change. */
export function limit(
  { behavior, minReplicas = 1, maxReplicas }: HorizontalPodAutoscalerSpec,
  current: number,
  wanted: number,
  { changes }: Memory,
  nowMs: number,
): Verdict {
  const reach = (rules: HPAScalingRules | undefined, direction: 1 | -1): number =>
    current + direction * allowedChange(rules, direction, current, changes, nowMs);
  // With no behavior at all, one step may double the count, or take it to four.
  const highest = behavior ? reach(behavior.scaleUp, 1) : Math.max(2 * current, 4);
  const lowest = reach(behavior?.scaleDown, -1);
  const verdict = (replicas: number, reason: string, why: string): Verdict => {
    return { replicas, reason, message: `the desired replica count is ${why}` };
  };
  if (wanted > highest && highest < maxReplicas) {
    return verdict(highest, "ScaleUpLimit", "increasing faster than the maximum scale rate");
  }
  if (wanted > maxReplicas) return verdict(maxReplicas, "TooManyReplicas", "more than the maximum replica count");
  if (wanted < lowest && lowest > minReplicas) {
    return verdict(lowest, "ScaleDownLimit", "decreasing faster than the maximum scale rate");
  }
  if (wanted < minReplicas) return verdict(minReplicas, "TooFewReplicas", "less than the minimum replica count");
  return { replicas: wanted, reason: WITHIN_RANGE, message: "the desired count is within the acceptable range" };
}

/**
 * How many more pods the policies let come or go. Each measures from the count at the start of its period:
 * with 50% a minute, 10 pods a minute ago and 13 now, 2 more may come.
 */
function allowedChange(
  rules: HPAScalingRules | undefined,
  direction: 1 | -1,
  current: number,
  changes: readonly Entry[],
  nowMs: number,
): number {
  if (rules?.selectPolicy === "Disabled") return 0;
  if (!rules?.policies?.length) return Number.POSITIVE_INFINITY;
  const allowances = rules.policies.map(({ type, value, periodSeconds }: HPAScalingPolicy) => {
    const moved = sum(within(changes, periodSeconds, nowMs));
    const budget = type === "Pods" ? value : wholeReplicas(((current - moved) * value) / 100);
    return Math.max(budget - direction * moved, 0);
  });
  return rules.selectPolicy === "Min" ? Math.min(...allowances) : Math.max(...allowances);
}
