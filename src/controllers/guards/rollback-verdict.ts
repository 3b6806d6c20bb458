import { stringifyJson } from "../../api/json.ts";
import { Deployments } from "../../api/types/apps-v1.ts";
import type { Pod, PodTemplateSpec } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Guardable } from "../../rules/guards.ts";
import { crashLoopAmong, pullFailureAmong } from "../../rules/pod-failures.ts";
import { isPodActive, isPodReady } from "../../rules/pod-status.ts";
import { templateHash } from "../../rules/pod-template.ts";
import { type RollbackMemory, retryTokenOf } from "../../rules/rollback-memory.ts";
import { deadlineMsOf, missedDeadline } from "./failures.ts";
import { availableAmong, type Revision, type Rollout } from "./rollout.ts";

/** How long after a revision has become fully available a crash loop still counts against its rollout. */
const PROBATION_MS = 60_000;
const REJECTIONS_REMEMBERED = 20;
/** The fallback is kept in an annotation, and those hold 256 KiB in all. */
const LARGEST_FALLBACK_BYTES = 200_000;

export type Case = {
  readonly workload: Guardable;
  readonly rollout: Rollout;
  readonly current: Revision;
  readonly nowMs: number;
};

/** What is to be remembered from now on. A failure adds the present template to the rejected ones. */
export type Verdict = { readonly memory: RollbackMemory; readonly recheckAtMs?: number };

export function judge(facts: Case, memory: RollbackMemory): Verdict {
  const { workload, current, nowMs } = facts;
  const { template } = workload.spec;
  const pods = current.pods.filter(isPodActive);
  if (deepEqual(template, memory.good)) {
    const { good, probation, rejected } = memory;
    if (probation === undefined || nowMs >= probation.untilMs) return { memory: { good, rejected } };
    const crash = crashLoopAmong(pods);
    if (crash) return rejecting(facts, { good: probation.fallback, rejected }, crash);
    return { memory: { good, probation, rejected }, recheckAtMs: probation.untilMs };
  }
  if (isFullyAvailable(facts)) return promoting(facts, memory);
  const failure = failureOf(facts);
  if (failure) return rejecting(facts, restartingProbation(memory, nowMs), failure);
  return Deployments.is(workload) ? { memory } : keepingDeadline(facts, memory, pods);
}

/** All that can be told without a memory. */
export function failureOf({ rollout, current }: Case): string | undefined {
  const pods = current.pods.filter(isPodActive);
  return crashLoopAmong(pods) ?? pullFailureAmong(pods) ?? (rollout.hasTimedOut ? missedDeadline(pods) : undefined);
}

/** With no pods at all, nothing has been shown to work. */
export function isFullyAvailable({ workload, rollout, current, nowMs }: Case): boolean {
  const available = availableAmong(current.pods.filter(isPodActive), workload, nowMs);
  const hasOldPods = rollout.earlier.some(({ pods }) => pods.some(isPodActive));
  return rollout.wanted > 0 && available.length >= rollout.wanted && !hasOldPods;
}

/** For a workload that opts in together with a change: the one earlier revision that has pods, if they are all ready. */
export function servingBefore({ earlier }: Rollout): PodTemplateSpec | undefined {
  const serving = earlier.filter(({ pods }) => pods.some(isPodReady) && pods.filter(isPodActive).every(isPodReady));
  return serving.length === 1 ? serving[0]?.template : undefined;
}

function promoting({ workload, nowMs }: Case, memory: RollbackMemory): Verdict {
  const good = workload.spec.template;
  const digest = templateHash(good);
  const untilMs = nowMs + PROBATION_MS;
  const fits = Buffer.byteLength(stringifyJson(memory.good)) <= LARGEST_FALLBACK_BYTES;
  const probation = fits ? { untilMs, fallback: memory.good } : undefined;
  const rejected = memory.rejected.filter((each) => each.digest !== digest);
  return { memory: { good, probation, rejected }, recheckAtMs: untilMs };
}

/** A revision that was replaced before its probation was over has yet to prove itself when it comes back. */
function restartingProbation(memory: RollbackMemory, nowMs: number): RollbackMemory {
  return { ...memory, probation: memory.probation && { ...memory.probation, untilMs: nowMs + PROBATION_MS } };
}

function rejecting({ workload, current }: Case, { good, probation, rejected }: RollbackMemory, why: string): Verdict {
  const digest = templateHash(workload.spec.template);
  const rejection = { digest, retry: retryTokenOf(workload), revision: current.name, why };
  const others = rejected.filter((each) => each.digest !== digest);
  return { memory: { good, probation, rejected: [...others, rejection].slice(-REJECTIONS_REMEMBERED) } };
}

function keepingDeadline(facts: Case, memory: RollbackMemory, pods: readonly Pod[]): Verdict {
  const { workload, rollout, nowMs } = facts;
  // A rollout that has stopped at its partition, with every new pod available, is waiting for its user.
  const isAtRest = availableAmong(pods, workload, nowMs).length >= Math.max(rollout.due, pods.length);
  if (isAtRest) return { memory: { ...memory, waiting: undefined } };
  const digest = templateHash(workload.spec.template);
  const waiting = memory.waiting?.digest === digest ? memory.waiting : { digest, sinceMs: nowMs };
  const deadlineMs = deadlineMsOf(workload, pods, waiting.sinceMs);
  if (nowMs >= deadlineMs) return rejecting(facts, restartingProbation(memory, nowMs), missedDeadline(pods));
  return { memory: { ...memory, waiting }, recheckAtMs: deadlineMs };
}
