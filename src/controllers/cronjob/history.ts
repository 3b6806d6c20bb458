import { isBeingDeleted } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import { type CronJob, type CronJobStatus, type Job, Jobs } from "../../api/types/batch-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, event, remove, warning } from "../../reconcile/actions.ts";
import { finalCondition } from "../job/outcome.ts";
import { createdAtMs, sortedBy } from "../workloads/order.ts";

/** What has become of a CronJob's Jobs since its status was written. */
export type Review = {
  /** The scheduled Jobs that are still running. One made by hand, with `kubectl create job --from`, is not among them. */
  readonly active: readonly Job[];
  readonly status: CronJobStatus;
  readonly events: readonly Action[];
  /** Of finished Jobs beyond the history limits. */
  readonly deletions: readonly Action[];
};

export function reviewJobs(cronJob: CronJob, jobs: readonly Job[]): Review {
  const { spec, status = {} } = cronJob;
  const byUid = new Map<string | undefined, Job>(jobs.map((job) => [job.metadata.uid, job]));
  const active: Job[] = [];
  const events: Action[] = [];
  for (const { uid, name } of status.active ?? []) {
    const job = byUid.get(uid);
    const ending = job && finalCondition(job);
    if (job === undefined) events.push(event(cronJob, "MissingJob", `Active job went missing: ${name}`));
    else if (ending === undefined) active.push(job);
    else events.push(event(cronJob, "SawCompletedJob", `Saw completed job: ${name}, condition: ${ending.type}`));
  }

  const succeeded = jobs.filter((job) => finalCondition(job)?.type === "Complete");
  const failed = jobs.filter((job) => finalCondition(job)?.type === "Failed");
  const successTimes = [status.lastSuccessfulTime, ...succeeded.map((job) => job.status?.completionTime)];
  const expired = [
    ...beyondLimit(succeeded, spec.successfulJobsHistoryLimit),
    ...beyondLimit(failed, spec.failedJobsHistoryLimit),
  ];
  return {
    active,
    status: {
      ...status,
      active: status.active?.filter(({ uid }) => active.some((job) => job.metadata.uid === uid)),
      lastSuccessfulTime: successTimes
        .filter((time) => time !== undefined)
        .sort()
        .at(-1),
    },
    events,
    deletions: expired.map((job) => deleteJob(cronJob, job)),
  };
}

function beyondLimit(jobs: readonly Job[], limit = Number.POSITIVE_INFINITY): Job[] {
  const present = jobs.filter((job) => !isBeingDeleted(job));
  return sortedBy(present, (job) => [-(parseTimeMs(job.status?.startTime) ?? createdAtMs(job))]).slice(limit);
}

export function deleteJob(cronJob: CronJob, job: Job): Action {
  return remove(
    Jobs,
    job,
    { propagationPolicy: "Background" },
    {
      onDone: () => [event(cronJob, "SuccessfulDelete", `Deleted job ${job.metadata.name}`)],
      onError: (error) => [warning(cronJob, "FailedDelete", `Deleted job: ${messageOf(error)}`)],
    },
  );
}
