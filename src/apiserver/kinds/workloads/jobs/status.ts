/** Another controller may manage a Job, so the server holds its status to what clients rely on. */
import { duplicate, invalid } from "../../../../api/field-errors.ts";
import type { Job, JobStatus } from "../../../../api/types/batch-v1.ts";
import { isConditionTrue } from "../../../../rules/conditions.ts";
import { each, type FieldErrors, invalidIf, isRepeat, requiredIf, unchanged, VALID } from "../../validation/fields.ts";
import { validateCounts } from "../counts.ts";
import { haveCommonIndex, parseIndexes } from "./indexes.ts";

type Outcome = {
  readonly Complete: boolean;
  readonly Failed: boolean;
  readonly FailureTarget: boolean;
  readonly SuccessCriteriaMet: boolean;
};

const CONDITIONS = "status.conditions";
const OUTCOMES = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"] as const;

function outcomeOf({ conditions }: JobStatus): Outcome {
  return {
    Complete: isConditionTrue(conditions, "Complete"),
    Failed: isConditionTrue(conditions, "Failed"),
    FailureTarget: isConditionTrue(conditions, "FailureTarget"),
    SuccessCriteriaMet: isConditionTrue(conditions, "SuccessCriteriaMet"),
  };
}

export function validateJobStatus(job: Job, previous: Job | undefined): FieldErrors {
  const { status = {} } = job;
  const old = previous?.status ?? {};
  return [
    ...validateCounts(status, { active: [], succeeded: [], failed: [], ready: [], terminating: [] }),
    ...invalidIf(
      (status.ready ?? 0) > (status.active ?? 0),
      "status.ready",
      status.ready,
      "cannot set more ready pods than active",
    ),
    ...validateUncounted(status),
    ...validateOutcome(job, outcomeOf(status), outcomeOf(old)),
    ...validateTimes(job, old),
    ...validateFinished(status),
    ...validateIndexes(job, old),
    ...validateCountersRise(job, old),
  ];
}

function validateUncounted({ uncountedTerminatedPods }: JobStatus): FieldErrors {
  const seen = new Set<string>();
  return (["succeeded", "failed"] as const).flatMap((list) =>
    each(`status.uncountedTerminatedPods.${list}`, uncountedTerminatedPods?.[list], (path, uid) => {
      if (uid === "") return [invalid(path, uid, "must not be empty")];
      return isRepeat(seen, uid) ? [duplicate(path, uid)] : VALID;
    }),
  );
}

/** A Job first declares where it is heading (FailureTarget or SuccessCriteriaMet), then arrives, and never turns back. */
function validateOutcome({ spec }: Job, now: Outcome, before: Outcome): FieldErrors {
  const refuse = (isWrong: boolean, detail: string): FieldErrors => invalidIf(isWrong, CONDITIONS, "", detail);
  const isFailing = now.Failed || now.FailureTarget;
  return [
    ...refuse(now.Complete && isFailing, "cannot set Complete=True and Failed=True or FailureTarget=True conditions"),
    ...refuse(
      now.SuccessCriteriaMet && isFailing,
      "cannot set SuccessCriteriaMet=True and Failed=True or FailureTarget=True conditions",
    ),
    ...refuse(
      now.Failed && !now.FailureTarget,
      "cannot set Failed=True condition without the FailureTarget=true condition",
    ),
    ...refuse(
      now.Complete && !now.SuccessCriteriaMet,
      "cannot set Complete=True condition without the SuccessCriteriaMet=true condition",
    ),
    ...refuse(
      spec.successPolicy !== undefined && before.Complete && !before.SuccessCriteriaMet && now.SuccessCriteriaMet,
      "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
    ),
    ...OUTCOMES.flatMap((type) =>
      refuse(before[type] && !now[type], `cannot disable the terminal ${type}=True condition`),
    ),
  ];
}

function validateTimes({ spec, status = {} }: Job, old: JobStatus): FieldErrors {
  const { startTime, completionTime } = status;
  const { Complete, Failed } = outcomeOf(status);
  const path = "status.completionTime";
  const isRestarted =
    old.startTime !== undefined && startTime !== old.startTime && !spec.suspend && !isResuming(old, status);
  const neverRan = spec.suspend === true && spec.completions === 0;
  return [
    ...invalidIf(
      completionTime !== undefined && !Complete,
      path,
      completionTime,
      "cannot set completionTime when there is no Complete=True condition",
    ),
    ...requiredIf(Complete && completionTime === undefined, path, "completionTime is required for Complete jobs"),
    ...invalidIf(
      Boolean(startTime && completionTime && completionTime < startTime),
      path,
      completionTime,
      "must be equal to or after `startTime`",
    ),
    ...(old.completionTime && completionTime ? unchanged(path, completionTime, old.completionTime) : VALID),
    ...requiredIf(
      (Complete || Failed) && startTime === undefined && !neverRan,
      "status.startTime",
      "startTime is required for finished job",
    ),
    ...requiredIf(isRestarted, "status.startTime", "startTime cannot be removed or changed for unsuspended job"),
  ];
}

/** Resuming starts the Job's deadline afresh. */
function isResuming(old: JobStatus, status: JobStatus): boolean {
  return isConditionTrue(old.conditions, "Suspended") && !isConditionTrue(status.conditions, "Suspended");
}

function validateFinished(status: JobStatus): FieldErrors {
  const { Complete, Failed } = outcomeOf(status);
  if (!Complete && !Failed) return VALID;
  const { active = 0, terminating = 0, uncountedTerminatedPods: uncounted } = status;
  return [
    ...invalidIf(active > 0, "status.active", active, "active>0 is invalid for finished job"),
    ...invalidIf(terminating > 0, "status.terminating", terminating, "terminating>0 is invalid for finished job"),
    ...invalidIf(
      Boolean(uncounted?.failed ?? uncounted?.succeeded),
      "status.uncountedTerminatedPods",
      uncounted,
      "must be empty for finished job",
    ),
  ];
}

function validateIndexes({ spec, status = {} }: Job, old: JobStatus): FieldErrors {
  const { completedIndexes = "", failedIndexes } = status;
  const completedHasChanged = status.completedIndexes !== old.completedIndexes;
  const failedHasChanged = failedIndexes !== old.failedIndexes;
  if (!completedHasChanged && !failedHasChanged) return VALID;
  const completed = parseIndexes(completedIndexes, spec.completions ?? Infinity);
  const failed = parseIndexes(failedIndexes ?? "", spec.completions ?? Infinity);
  const overlap = typeof completed !== "string" && typeof failed !== "string" && haveCommonIndex(completed, failed);
  return [
    ...invalidIf(
      completedIndexes !== "" && spec.completionMode !== "Indexed",
      "status.completedIndexes",
      completedIndexes,
      "cannot set non-empty completedIndexes when non-indexed completion mode",
    ),
    ...invalidIf(
      failedIndexes !== undefined && spec.backoffLimitPerIndex === undefined,
      "status.failedIndexes",
      failedIndexes,
      "cannot set non-null failedIndexes when backoffLimitPerIndex is null",
    ),
    ...invalidIf(
      completedHasChanged && typeof completed === "string",
      "status.completedIndexes",
      completedIndexes,
      `error parsing completedIndexes: ${completed}`,
    ),
    ...invalidIf(
      failedHasChanged && typeof failed === "string",
      "status.failedIndexes",
      failedIndexes,
      `error parsing failedIndexes: ${failed}`,
    ),
    ...invalidIf(overlap, "status.failedIndexes", failedIndexes, "failedIndexes and completedIndexes overlap"),
  ];
}

function validateCountersRise({ spec, status = {} }: Job, old: JobStatus): FieldErrors {
  const { failed = 0, succeeded = 0 } = status;
  // Scaling an elastic indexed Job down forgets the successes of the indexes that it drops.
  const isElastic = spec.completionMode === "Indexed" && spec.completions === spec.parallelism;
  return [
    ...invalidIf(failed < (old.failed ?? 0), "status.failed", failed, "cannot decrease the failed counter"),
    ...invalidIf(
      succeeded < (old.succeeded ?? 0) && !isElastic,
      "status.succeeded",
      succeeded,
      "cannot decrease the succeeded counter",
    ),
  ];
}
