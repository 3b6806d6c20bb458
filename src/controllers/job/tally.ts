import type { Job, JobStatus } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import { MAX_PODS_PER_PLAN } from "../workloads/pods.ts";
import { ruleOnFailure } from "./failure-policy.ts";
import { IndexSet } from "./index-set.ts";
import { failuresBefore, hasFailed, hasSucceeded, indexOf, isIndexed, isTracked } from "./pods.ts";

/** A Job's results so far: those in its status, and those of pods that it has yet to count. */
export type Tally = {
  readonly succeeded: number;
  readonly failed: number;
  readonly completedIndexes: IndexSet;
  readonly failedIndexes: IndexSet;
};

export type Ledger = {
  readonly counts: Pick<
    JobStatus,
    "succeeded" | "failed" | "completedIndexes" | "failedIndexes" | "uncountedTerminatedPods"
  >;
  /** The pods whose finalizer may go once those counts are stored. */
  readonly recorded: readonly Pod[];
};

function isListed({ status }: Job): (pod: Pod) => boolean {
  const { succeeded = [], failed = [] } = status?.uncountedTerminatedPods ?? {};
  const listed = new Set([...succeeded, ...failed]);
  return (pod) => listed.has(pod.metadata.uid);
}

function countsAsFailure(job: Job, pod: Pod): boolean {
  if (isIndexed(job) && indexOf(job, pod) === undefined) return false;
  return ruleOnFailure(job, pod).action !== "Ignore";
}

function failsItsIndex(job: Job, pod: Pod): boolean {
  const limit = job.spec.backoffLimitPerIndex;
  if (limit === undefined) return false;
  const { action } = ruleOnFailure(job, pod);
  return action === "FailIndex" || (action !== "Ignore" && failuresBefore(pod).counted >= limit);
}

export function tallyOf(job: Job, pods: readonly Pod[]): Tally {
  const { completions = 0 } = job.spec;
  const { status = {} } = job;
  const listed = isListed(job);
  const fresh = pods.filter((pod) => isTracked(pod) && !listed(pod));
  const successes = fresh.filter(hasSucceeded);
  const failures = fresh.filter((pod) => hasFailed(job, pod));
  const indexesOf = (some: readonly Pod[]): number[] => some.flatMap((pod) => indexOf(job, pod) ?? []);

  // Whichever result an index gets first, it keeps.
  const failedBefore = IndexSet.parse(status.failedIndexes, completions);
  const newlyCompleted = indexesOf(successes).filter((index) => !failedBefore.has(index));
  const completedIndexes = IndexSet.parse(status.completedIndexes, completions).with(newlyCompleted);
  const exhausted = indexesOf(failures.filter((pod) => failsItsIndex(job, pod)));
  const failedIndexes = failedBefore.with(exhausted.filter((index) => !completedIndexes.has(index)));

  const { succeeded = [], failed = [] } = status.uncountedTerminatedPods ?? {};
  return {
    succeeded: isIndexed(job) ? completedIndexes.size : (status.succeeded ?? 0) + succeeded.length + successes.length,
    failed: (status.failed ?? 0) + failed.length + failures.filter((pod) => countsAsFailure(job, pod)).length,
    completedIndexes,
    failedIndexes,
  };
}

/**
 * With a back-off limit per index, an index's failure count lives on its last failed pod. That pod keeps its
 * finalizer until the next one has been created, and is returned here, by index.
 */
export function awaitingRetry(job: Job, pods: readonly Pod[], tally: Tally): Map<number, Pod> {
  const latest = new Map<number, Pod>();
  if (job.spec.backoffLimitPerIndex === undefined) return latest;
  const attempts = (pod: Pod): number => failuresBefore(pod).counted + failuresBefore(pod).ignored;
  for (const pod of pods.filter(isTracked)) {
    const index = indexOf(job, pod);
    if (index === undefined || tally.completedIndexes.has(index) || tally.failedIndexes.has(index)) continue;
    const rival = latest.get(index);
    if (rival === undefined || isPodActive(pod) || (!isPodActive(rival) && attempts(pod) > attempts(rival))) {
      latest.set(index, pod);
    }
  }
  return new Map([...latest].filter(([, pod]) => hasFailed(job, pod)));
}

/**
 * Counts each pod exactly once, whenever the controller or the pod may vanish. It takes three writes: the pod's uid
 * goes into `uncountedTerminatedPods`; its finalizer is removed; the uid is exchanged for a rise of the counter.
 *
 * `done` are tracked pods whose part is over. One that is still running counts as failed only if the Job has failed.
 */
export function ledgerOf(job: Job, pods: readonly Pod[], tally: Tally, done: readonly Pod[], isLost: boolean): Ledger {
  const { status = {} } = job;
  const { succeeded = [], failed = [] } = status.uncountedTerminatedPods ?? {};
  const tracked = pods.filter(isTracked);
  const trackedUids = new Set(tracked.map((pod) => pod.metadata.uid));
  const stillSucceeded = succeeded.filter((uid) => trackedUids.has(uid));
  const stillFailed = failed.filter((uid) => trackedUids.has(uid));

  const listed = isListed(job);
  const room = Math.max(MAX_PODS_PER_PLAN - stillSucceeded.length - stillFailed.length, 0);
  const batch = done.filter((pod) => !listed(pod)).slice(0, room);
  const isFailure = (pod: Pod): boolean =>
    (hasFailed(job, pod) || (isLost && !hasSucceeded(pod))) && countsAsFailure(job, pod);
  // An index is its own record: adding it twice does no harm.
  const successes = isIndexed(job) ? [] : batch.filter(hasSucceeded);
  const withUids = (uids: string[], more: Pod[]): string[] | undefined =>
    uids.length + more.length === 0 ? undefined : [...uids, ...more.map((pod) => pod.metadata.uid)];

  const countedSuccesses = (status.succeeded ?? 0) + succeeded.length - stillSucceeded.length;
  return {
    counts: {
      succeeded: isIndexed(job) ? tally.completedIndexes.size : countedSuccesses,
      failed: (status.failed ?? 0) + failed.length - stillFailed.length,
      completedIndexes: isIndexed(job) ? tally.completedIndexes.toString() : undefined,
      failedIndexes: job.spec.backoffLimitPerIndex === undefined ? undefined : tally.failedIndexes.toString(),
      uncountedTerminatedPods: {
        succeeded: withUids(stillSucceeded, successes),
        failed: withUids(stillFailed, batch.filter(isFailure)),
      },
    },
    recorded: [...tracked.filter(listed), ...batch],
  };
}
