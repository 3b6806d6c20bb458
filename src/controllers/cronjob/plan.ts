import { isAlreadyExists, isNamespaceTerminating } from "../../api/errors.ts";
import { controllerReference, type Draft, isBeingDeleted, type KubeObject } from "../../api/object.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import { type CronJob, type CronJobStatus, CronJobs, type Job, Jobs } from "../../api/types/batch-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, warning } from "../../reconcile/actions.ts";
import { formatRunTime, latestRunMs, nextRunMs, parseSchedule, type Schedule } from "../../rules/cron.ts";
import { ScheduleError } from "../../rules/cron-syntax.ts";
import { finalCondition } from "../job/outcome.ts";
import { createdAtMs } from "../workloads/order.ts";
import { recheckAtEarliest } from "../workloads/pods.ts";
import { reportStatus } from "../workloads/status.ts";
import { deleteJob, type Review, reviewJobs } from "./history.ts";

export type Observed = {
  readonly cronJob: CronJob;
  /** Those that it owns. */
  readonly jobs: readonly Job[];
  /** Whether any Job in the namespace has this name. */
  readonly isNameTaken: (name: string) => boolean;
};

/** The latest time at which a Job should have started, and has not. */
type Run = { readonly schedule: Schedule; readonly sinceMs: number; readonly dueMs: number };

const SCHEDULED_TIMESTAMP = "batch.kubernetes.io/cronjob-scheduled-timestamp";
const MISSED_RUNS_WORTH_A_WARNING = 100;

/** Starts a Job for the latest run that is due. Earlier runs that were missed are not made up for. */
export function plan(observed: Observed, nowMs: number): Action[] {
  const { cronJob } = observed;
  const review = reviewJobs(cronJob, observed.jobs);
  const idle = report(cronJob, review, review.status);
  if (cronJob.spec.suspend || isBeingDeleted(cronJob)) return idle;

  let schedule: Schedule;
  try {
    schedule = parseSchedule(cronJob.spec.schedule, cronJob.spec.timeZone);
  } catch (error) {
    if (!(error instanceof ScheduleError)) throw error;
    const message = `unparseable schedule: "${cronJob.spec.schedule}" : ${error.message}`;
    return [warning(cronJob, "UnparseableSchedule", message), ...idle];
  }

  const sinceMs = parseTimeMs(cronJob.status?.lastScheduleTime) ?? createdAtMs(cronJob);
  const dueMs = latestRunMs(schedule, sinceMs, nowMs);
  const nextMs = nextRunMs(schedule, dueMs ?? sinceMs);
  const wakeUp = recheckAtEarliest([nextMs], nowMs);
  if (dueMs !== undefined) return [...wakeUp, ...start(observed, review, { schedule, sinceMs, dueMs }, nowMs)];
  if (nextMs !== undefined) return [...wakeUp, ...idle];
  return [
    warning(cronJob, "InvalidSchedule", `invalid schedule: ${cronJob.spec.schedule} : it never comes round`),
    ...idle,
  ];
}

function start({ cronJob, jobs, isNameTaken }: Observed, review: Review, run: Run, nowMs: number): Action[] {
  const { concurrencyPolicy, startingDeadlineSeconds = Number.POSITIVE_INFINITY } = cronJob.spec;
  const idle = report(cronJob, review, review.status);
  // The name follows from the time, so that one run can never get two Jobs.
  const name = `${cronJob.metadata.name}-${Math.floor(run.dueMs / 60_000)}`;
  const started = jobs.find((job) => job.metadata.name === name);
  if (started) {
    const others = review.active.filter((job) => job !== started);
    return report(cronJob, review, afterStart(review, finalCondition(started) ? others : [...others, started], run));
  }
  if (isNameTaken(name))
    return [warning(cronJob, "FailedCreate", `Error creating job: ${name} already exists`), ...idle];
  if (Math.floor((nowMs - run.dueMs) / 1000) > startingDeadlineSeconds) {
    const message = `Missed scheduled time to start a job: ${formatRunTime(run.schedule, run.dueMs)}`;
    return [warning(cronJob, "MissSchedule", message), ...idle];
  }
  if (concurrencyPolicy === "Forbid" && review.active.length > 0) {
    const message = "Not starting job because prior execution is running and concurrency policy is Forbid";
    return [event(cronJob, "JobAlreadyActive", message), ...idle];
  }

  const replaced = concurrencyPolicy === "Replace" ? review.active : [];
  const kept = concurrencyPolicy === "Replace" ? [] : review.active;
  const creation = create(Jobs, draftJob(cronJob, name, run), {
    onDone: (job) => [
      event(cronJob, "SuccessfulCreate", `Created job ${name}`),
      ...report(cronJob, review, afterStart(review, [...kept, job], run)),
    ],
    onError: (error) => {
      if (isAlreadyExists(error) || isNamespaceTerminating(error)) return [];
      // Clearing old Jobs away may be just what a quota is waiting for.
      return [warning(cronJob, "FailedCreate", `Error creating job: ${messageOf(error)}`), ...idle];
    },
  });
  return [...warnOfMissedRuns(cronJob, run), ...replaced.map((job) => deleteJob(cronJob, job)), creation];
}

function report(cronJob: CronJob, review: Review, status: CronJobStatus): Action[] {
  return [...reportStatus(CronJobs, cronJob, status, { onDone: () => review.events }), ...review.deletions];
}

function afterStart(review: Review, active: readonly KubeObject[], { dueMs }: Run): CronJobStatus {
  const references = active.map(({ apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } }) => {
    return { apiVersion, kind, namespace, name, uid, resourceVersion };
  });
  return { ...review.status, active: references, lastScheduleTime: formatTime(dueMs) };
}

function warnOfMissedRuns(cronJob: CronJob, { schedule, sinceMs, dueMs }: Run): Action[] {
  if (cronJob.spec.startingDeadlineSeconds !== undefined) return [];
  let atMs = sinceMs;
  for (let runs = 0; runs < MISSED_RUNS_WORTH_A_WARNING && atMs < dueMs; runs++) {
    atMs = nextRunMs(schedule, atMs) ?? dueMs;
  }
  const message =
    "too many missed start times. Only the latest is run; set .spec.startingDeadlineSeconds to skip it too";
  return atMs < dueMs ? [warning(cronJob, "TooManyMissedTimes", message)] : [];
}

function draftJob(cronJob: CronJob, name: string, { schedule, dueMs }: Run): Draft<Job> {
  const { metadata, spec } = cronJob.spec.jobTemplate;
  return {
    metadata: {
      name,
      namespace: cronJob.metadata.namespace,
      labels: metadata?.labels,
      annotations: { ...metadata?.annotations, [SCHEDULED_TIMESTAMP]: formatRunTime(schedule, dueMs) },
      ownerReferences: [controllerReference(cronJob)],
    },
    spec,
  };
}
