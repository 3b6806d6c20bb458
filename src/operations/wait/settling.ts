import { formatDuration } from "../../api/duration.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { availableAtMs, isPodActive, isPodReady } from "../../rules/pod-status.ts";
import type { Holdup } from "../operation.ts";
import { troubleOf } from "../pod-trouble.ts";
import { counted } from "../wording.ts";

/** A pod's times are rounded down to the second, so what they mark may have happened this much later. */
const ROUNDING_MS = 999;
const PODS_NAMED = 10;

/** When the pod will have been ready, with its containers running, for that long. Undefined if it is not on its way. */
export function settledAtMs(pod: Pod, settleMs: number): number | undefined {
  const readyLongEnoughMs = availableAtMs(pod, settleMs / 1000);
  if (readyLongEnoughMs === undefined || settleMs === 0) return readyLongEnoughMs;
  // A quick restart can leave the Ready condition untouched, but never the container's start time.
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  if (containerStatuses.some(({ state }) => state?.running === undefined)) return undefined;
  const runningLongEnoughMs = [...containerStatuses, ...initContainerStatuses].map(
    ({ state }) => (parseTimeMs(state?.running?.startedAt) ?? 0) + settleMs,
  );
  return Math.max(readyLongEnoughMs, ...runningLongEnoughMs) + ROUNDING_MS;
}

export function isSettled(pod: Pod, settleMs: number, nowMs: number): boolean {
  return (settledAtMs(pod, settleMs) ?? Number.POSITIVE_INFINITY) <= nowMs;
}

export type PodGoal = {
  /** Whose pods they are. */
  readonly title: string;
  readonly pods: readonly Pod[];
  readonly wanted: number;
  readonly settleMs: number;
};

/** What stands between these pods and exactly `wanted` settled ones. */
export function podHoldup({ title, pods, wanted, settleMs }: PodGoal, nowMs: number): Holdup | undefined {
  const active = pods.filter(isPodActive);
  const unsettled = active.filter((pod) => !isSettled(pod, settleMs, nowMs));
  if (active.length === wanted && unsettled.length === 0) return undefined;
  const ready = `${active.filter(isPodReady).length} of ${counted(wanted, "pod")} ready`;
  const settled = settleMs > 0 ? `, ${active.length - unsettled.length} settled` : "";
  const surplus = active.length > wanted ? `, with ${active.length - wanted} too many` : "";
  const recheckAtMs = unsettled.reduce(
    (earliestMs, pod) => Math.min(earliestMs, settledAtMs(pod, settleMs) ?? earliestMs),
    Number.POSITIVE_INFINITY,
  );
  const details = (): string[] => [
    ...(active.length < wanted ? [`${counted(wanted - active.length, "pod")} not created`] : []),
    ...unsettled.slice(0, PODS_NAMED).map((pod) => `pod ${pod.metadata.name} ${whyUnsettled(pod, settleMs, nowMs)}`),
    ...(unsettled.length > PODS_NAMED ? [`and ${unsettled.length - PODS_NAMED} more`] : []),
  ];
  return { summary: `${title} has ${ready}${settled}${surplus}`, details, recheckAtMs };
}

function whyUnsettled(pod: Pod, settleMs: number, nowMs: number): string {
  const atMs = settledAtMs(pod, settleMs);
  if (atMs === undefined) return troubleOf(pod) ?? "has a container that is not running";
  const restarts = (pod.status?.containerStatuses ?? []).reduce((total, each) => total + each.restartCount, 0);
  const remaining = formatDuration(Math.ceil((atMs - nowMs) / 1000) * 1000);
  return `needs ${remaining} more to settle${restarts > 0 ? `, after ${counted(restarts, "restart")}` : ""}`;
}
