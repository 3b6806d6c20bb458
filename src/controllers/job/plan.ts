import { isBeingDeleted } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { type Job, type JobCondition, type JobStatus, Jobs } from "../../api/types/batch-v1.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { type Action, event, together, warning } from "../../reconcile/actions.ts";
import { findCondition, isConditionTrue, withCondition } from "../../rules/conditions.ts";
import { isPodActive, isPodFinished, isPodReady } from "../../rules/pod-status.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { deletePod, MAX_PODS_PER_PLAN, recheckAtEarliest } from "../workloads/pods.ts";
import { count, reportStatus } from "../workloads/status.ts";
import { deadlineMs, finalCondition, type Outcome, outcomeOf } from "./outcome.ts";
import { hasFailed, hasSucceeded, isTracked, TRACKING_FINALIZER, untrack } from "./pods.ts";
import { staff } from "./staffing.ts";
import { awaitingRetry, ledgerOf, tallyOf } from "./tally.ts";

export type Observed = {
  readonly job: Job;
  readonly pods: Dependants<Pod>;
  /** When running pods of this Job were deleted by someone else. */
  readonly lostAtMs: readonly number[];
};

/** A status, and the Events to record once it is stored. */
type Report = { readonly status: JobStatus; readonly events: readonly Action[] };

export function isManagedElsewhere({ spec }: Job): boolean {
  return spec.managedBy !== undefined && spec.managedBy !== "kubernetes.io/job-controller";
}

/** Counts the pods that have finished, decides whether the Job has, and otherwise keeps it supplied with pods. */
export function plan({ job, pods: dependants, lostAtMs }: Observed, nowMs: number): Action[] {
  if (isManagedElsewhere(job) || finalCondition(job)) return [];
  const selects = selectedBy(job.spec.selector);
  const claim = { ownerType: Jobs, owner: job, type: Pods, selects, finalizer: TRACKING_FINALIZER };
  const adoptions = settleOwnership(claim, dependants);
  if (adoptions.length > 0) return adoptions;

  const pods = dependants.owned;
  const tally = tallyOf(job, pods);
  const outcome = outcomeOf(job, pods, tally, nowMs);
  const isOver = outcome !== undefined || isBeingDeleted(job);
  const retries = isOver ? new Map<number, Pod>() : awaitingRetry(job, pods, tally);
  const held = new Set(retries.values());
  const isDone = (pod: Pod): boolean => isOver || hasSucceeded(pod) || (hasFailed(job, pod) && !held.has(pod));
  const done = pods.filter((pod) => isTracked(pod) && isDone(pod));
  const { counts, recorded } = ledgerOf(job, pods, tally, done, outcome?.type === "FailureTarget");

  const counted = { ...job.status, ...counts, ...podCounts(pods) };
  const { status, events } = outcome ? ending(job, counted, outcome, pods, nowMs) : running(job, counted, nowMs);
  const bookkeeping = [
    ...recheckAtEarliest([deadlineMs({ ...job, status })], nowMs),
    ...reportStatus(Jobs, job, status, { onDone: () => events }),
    ...(recorded.length > 0 ? [together(recorded.map((pod) => untrack(pod)))] : []),
  ];
  if (!isOver) return [...bookkeeping, ...staff({ job, pods, tally, awaitingRetry: retries, lostAtMs, nowMs })];
  if (outcome === undefined) return bookkeeping;
  const letGo = new Set(recorded);
  const leftOver = pods.filter((pod) => isPodActive(pod) && (letGo.has(pod) || !isTracked(pod)));
  return [...bookkeeping, together(leftOver.slice(0, MAX_PODS_PER_PLAN).map((pod) => deletePod(job, pod)))];
}

function podCounts(pods: readonly Pod[]): JobStatus {
  return {
    active: count(pods, isPodActive),
    ready: count(pods, (pod) => isPodActive(pod) && isPodReady(pod)),
    terminating: count(pods, (pod) => isBeingDeleted(pod) && !isPodFinished(pod)),
  };
}

/** Suspending a Job clears its start time, so that its deadline starts afresh when it is resumed. */
function running(job: Job, counted: JobStatus, nowMs: number): Report {
  const isSuspended = job.spec.suspend === true;
  const status = { ...counted, startTime: isSuspended ? undefined : (counted.startTime ?? formatTime(nowMs)) };
  if (isSuspended === isConditionTrue(status.conditions, "Suspended")) return { status, events: [] };
  const change = isSuspended ? "Suspended" : "Resumed";
  const message = `Job ${change.toLowerCase()}`;
  const condition = { type: "Suspended", status: isSuspended ? "True" : "False", reason: `Job${change}`, message };
  return { status: withProbed(status, condition, nowMs), events: [event(job, change, message)] };
}

function ending(job: Job, counted: JobStatus, outcome: Outcome, pods: readonly Pod[], nowMs: number): Report {
  const now = formatTime(nowMs);
  const started = { ...counted, startTime: counted.startTime ?? now };
  const announced = withProbed(started, { ...outcome, status: "True" }, nowMs);
  if (pods.some((pod) => isTracked(pod) || !isPodFinished(pod))) return { status: announced, events: [] };
  if (outcome.type === "FailureTarget") {
    const status = withProbed(announced, { ...outcome, type: "Failed", status: "True" }, nowMs);
    return { status, events: [warning(job, outcome.reason ?? "Failed", outcome.message ?? "")] };
  }
  const status = withProbed(announced, { ...outcome, type: "Complete", status: "True" }, nowMs);
  return { status: { ...status, completionTime: now }, events: [event(job, "Completed", "Job completed")] };
}

function withProbed(status: JobStatus, condition: JobCondition, nowMs: number): JobStatus {
  if (findCondition(status.conditions, condition.type)?.status === condition.status) return status;
  const probed = { ...condition, lastProbeTime: formatTime(nowMs) };
  return { ...status, conditions: withCondition(status.conditions, probed, nowMs) };
}
