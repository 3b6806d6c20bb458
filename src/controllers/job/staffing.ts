import { isBeingDeleted } from "../../api/object.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { type Action, recheck, together } from "../../reconcile/actions.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { isPodActive, isPodFinished } from "../../rules/pod-status.ts";
import { inDeletionOrder } from "../workloads/order.ts";
import { createPod, deletePod, MAX_PODS_PER_PLAN, recheckAtEarliest } from "../workloads/pods.ts";
import { ruleOnFailure } from "./failure-policy.ts";
import {
  draftIndexedPod,
  draftPod,
  failuresBefore,
  hasSucceeded,
  type IndexFailures,
  indexOf,
  isIndexed,
  stoppedAtMs,
  untrack,
  waitsForTermination,
} from "./pods.ts";
import type { Tally } from "./tally.ts";

export type Staffing = {
  readonly job: Job;
  readonly pods: readonly Pod[];
  readonly tally: Tally;
  readonly awaitingRetry: ReadonlyMap<number, Pod>;
  /** When running pods were deleted by someone else. They count as failures, though the API no longer has them. */
  readonly lostAtMs: readonly number[];
  readonly nowMs: number;
};

const FIRST_DELAY_MS = 10_000;
const LONGEST_DELAY_MS = 600_000;
const NO_FAILURES: IndexFailures = { counted: 0, ignored: 0 };

/** Deletes or creates pods so that a Job that is still under way has as many as it should. */
export function staff(staffing: Staffing): Action[] {
  const { job, pods, nowMs } = staffing;
  const active = pods.filter(isPodActive);
  const wanted = wantedPods(staffing, active.length);
  const surplus = surplusPods(staffing, active, wanted).slice(0, MAX_PODS_PER_PLAN);
  // The finalizer goes first, so that a pod which we stop is not counted as a failure.
  if (surplus.length > 0)
    return [together(surplus.map((pod) => untrack(pod, { onDone: () => [deletePod(job, pod)] })))];

  const occupying = waitsForTermination(job) ? pods.filter((pod) => !isPodFinished(pod)) : active;
  const missing = Math.min(wanted - occupying.length, MAX_PODS_PER_PLAN);
  if (missing <= 0) return [];
  const notBeforeMs = job.spec.backoffLimitPerIndex === undefined ? retryAtMs(staffing) : 0;
  if (nowMs < notBeforeMs) return [recheck(notBeforeMs)];
  if (isIndexed(job)) return startIndexes(staffing, occupying, missing);
  const creation = createPod(job, draftPod(job));
  return [together(Array.from({ length: missing }, () => creation))];
}

function wantedPods({ job, tally }: Staffing, active: number): number {
  const { suspend, completions, parallelism = 1 } = job.spec;
  if (suspend) return 0;
  if (completions === undefined) return tally.succeeded > 0 ? active : parallelism;
  return Math.min(Math.max(completions - tally.succeeded, 0), parallelism);
}

function surplusPods({ job, nowMs }: Staffing, active: readonly Pod[], wanted: number): Pod[] {
  const distinct = isIndexed(job) ? new Set(active.flatMap((pod) => indexOf(job, pod) ?? [])).size : active.length;
  if (distinct === active.length && active.length <= wanted) return [];
  const taken = new Set<unknown>();
  // From the most advanced pod down, each stays if there is room and its index is valid and free.
  return inDeletionOrder(active, { nowMs })
    .reverse()
    .filter((pod) => {
      const place = isIndexed(job) ? indexOf(job, pod) : pod;
      if (place === undefined || taken.has(place) || taken.size >= wanted) return true;
      taken.add(place);
      return false;
    });
}

/** Waits 10, 20, 40 seconds and so on after each failure since the last success. */
function retryAtMs({ pods, lostAtMs }: Staffing): number {
  const latest = (timesMs: readonly number[]): number => timesMs.reduce((a, b) => Math.max(a, b), 0);
  const failed = pods.filter((pod) => pod.status?.phase === "Failed" && !isBeingDeleted(pod));
  if (failed.length + lostAtMs.length === 0) return 0;
  const lastSuccessMs = latest(pods.filter(hasSucceeded).map(stoppedAtMs));
  const failuresMs = [...failed.map(stoppedAtMs), ...lostAtMs].filter((atMs) => atMs >= lastSuccessMs);
  if (failuresMs.length === 0) return 0;
  return latest(failuresMs) + backoffMs(failuresMs.length, FIRST_DELAY_MS, LONGEST_DELAY_MS);
}

/** The lowest indexes that have neither a result nor a pod. One that is backing off keeps its place meanwhile. */
function startIndexes(staffing: Staffing, occupying: readonly Pod[], places: number): Action[] {
  const { job, tally, awaitingRetry, nowMs } = staffing;
  const taken = occupying.flatMap((pod) => indexOf(job, pod) ?? []);
  const unavailable = tally.completedIndexes.union(tally.failedIndexes).with(taken);
  const creations: Action[] = [];
  const retriesMs: number[] = [];
  for (const index of unavailable.gaps(job.spec.completions ?? 0)) {
    if (creations.length + retriesMs.length === places) break;
    const last = awaitingRetry.get(index);
    const failures = last ? failuresIncluding(job, last) : NO_FAILURES;
    const delayMs = backoffMs(failures.counted + failures.ignored, FIRST_DELAY_MS, LONGEST_DELAY_MS);
    const notBeforeMs = last ? stoppedAtMs(last) + delayMs : 0;
    if (nowMs < notBeforeMs) retriesMs.push(notBeforeMs);
    else creations.push(createPod(job, draftIndexedPod(job, index, failures)));
  }
  return [...recheckAtEarliest(retriesMs, nowMs), together(creations)];
}

function failuresIncluding(job: Job, pod: Pod): IndexFailures {
  const { counted, ignored } = failuresBefore(pod);
  const isIgnored = ruleOnFailure(job, pod).action === "Ignore";
  return isIgnored ? { counted, ignored: ignored + 1 } : { counted: counted + 1, ignored };
}
