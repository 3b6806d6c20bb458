import { parseTimeMs } from "../../api/time.ts";
import type { Job, JobCondition, SuccessPolicyRule } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import { sum } from "../../rules/rollout.ts";
import { ruleOnFailure } from "./failure-policy.ts";
import { IndexSet } from "./index-set.ts";
import { containerStatusesOf, hasFailed, isTracked } from "./pods.ts";
import type { Tally } from "./tally.ts";

/**
 * How a Job ends. It is announced at once, as a condition of this type, and cannot change after that.
 * `Complete` or `Failed` follows when the last pod has stopped.
 */
export type Outcome = {
  readonly type: "SuccessCriteriaMet" | "FailureTarget";
  readonly reason: string | undefined;
  readonly message: string | undefined;
};

const DEFAULT_BACKOFF_LIMIT = 6;

/** The `Complete` or `Failed` condition, if the Job has finished. */
export function finalCondition({ status }: Job): JobCondition | undefined {
  return status?.conditions?.find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
}

export function deadlineMs({ spec, status }: Job): number | undefined {
  const startMs = parseTimeMs(status?.startTime);
  if (spec.suspend || startMs === undefined || spec.activeDeadlineSeconds === undefined) return undefined;
  return startMs + Number(spec.activeDeadlineSeconds) * 1000;
}

/** Undefined while the Job should go on. If it has both failed and succeeded since the last look, it has failed. */
export function outcomeOf(job: Job, pods: readonly Pod[], tally: Tally, nowMs: number): Outcome | undefined {
  return announced(job) ?? failure(job, pods, tally, nowMs) ?? success(job, pods, tally);
}

function announced({ status }: Job): Outcome | undefined {
  for (const type of ["SuccessCriteriaMet", "FailureTarget"] as const) {
    const condition = findCondition(status?.conditions, type);
    if (condition?.status === "True") return { type, reason: condition.reason, message: condition.message };
  }
  return undefined;
}

function failure(job: Job, pods: readonly Pod[], tally: Tally, nowMs: number): Outcome | undefined {
  const { backoffLimit = DEFAULT_BACKOFF_LIMIT, completions = 0, maxFailedIndexes = completions } = job.spec;
  const because = (reason: string, message?: string): Outcome => ({ type: "FailureTarget", reason, message });
  const fatal = pods
    .filter((pod) => isTracked(pod) && hasFailed(job, pod))
    .map((pod) => ruleOnFailure(job, pod))
    .find(({ action }) => action === "FailJob");
  if (fatal) return because("PodFailurePolicy", fatal.message);
  if (tally.failed > backoffLimit || restartsOf(job, pods) >= Math.max(backoffLimit, 1)) {
    return because("BackoffLimitExceeded", "Job has reached the specified backoff limit");
  }
  if (nowMs >= (deadlineMs(job) ?? Number.POSITIVE_INFINITY)) {
    return because("DeadlineExceeded", "Job was active longer than specified deadline");
  }
  const failedIndexes = tally.failedIndexes.size;
  if (failedIndexes > maxFailedIndexes) {
    return because("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes");
  }
  const isEveryIndexOver = failedIndexes + tally.completedIndexes.size >= completions;
  return failedIndexes > 0 && isEveryIndexOver ? because("FailedIndexes", "Job has failed indexes") : undefined;
}

/** With `restartPolicy: OnFailure` pods do not fail: their containers restart, and that counts instead. */
function restartsOf(job: Job, pods: readonly Pod[]): number {
  if (job.spec.template.spec.restartPolicy !== "OnFailure") return 0;
  const containers = pods.filter(isPodActive).flatMap(containerStatusesOf);
  return sum(containers.map((container) => container.restartCount));
}

function success(job: Job, pods: readonly Pod[], tally: Tally): Outcome | undefined {
  const { completions, successPolicy } = job.spec;
  const because = (reason: string, message: string): Outcome => ({ type: "SuccessCriteriaMet", reason, message });
  const matched = successPolicy?.rules.findIndex((rule) => isMet(rule, tally.completedIndexes, completions ?? 0)) ?? -1;
  if (matched !== -1) return because("SuccessPolicy", `Matched rules at index ${matched}`);
  // Without `completions` the pods share a queue of work, and one success means that it is empty.
  if (tally.succeeded < (completions ?? 1) || pods.some(isPodActive)) return undefined;
  return because("CompletionsReached", "Reached expected number of succeeded pods");
}

function isMet({ succeededIndexes, succeededCount }: SuccessPolicyRule, completed: IndexSet, end: number): boolean {
  if (completed.size === 0) return false;
  if (succeededIndexes === undefined) return completed.size >= (succeededCount ?? end);
  const required = IndexSet.parse(succeededIndexes, end);
  const inBoth = required.size + completed.size - required.union(completed).size;
  return inBoth > 0 && inBoth >= (succeededCount ?? required.size);
}
