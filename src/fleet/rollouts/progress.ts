/** How one cluster is doing at the revision that it has been given. */
import { type ClusterProgress, DEFAULT_PROGRESS_DEADLINE_SECONDS } from "../../api/fleet/rollout.ts";
import type { Work } from "../../api/fleet/work.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import { findCondition } from "../../rules/conditions.ts";
import { numberAt } from "../fields.ts";
import { isReady } from "../members/condition.ts";
import { copyStatusOf } from "../scheduling/observed.ts";
import { assignedReplicasOf, isAppliedAsItStands } from "../works/work.ts";
import type { Governed } from "./observed.ts";
import { podFailureOf } from "./pods.ts";
import { revisionIn } from "./revisions.ts";
import { stagesOf } from "./stages.ts";

/** `dueMs` is when it would read differently though nothing had changed. */
export type Reading = { readonly progress: ClusterProgress; readonly dueMs?: number };

const SUSPENDED = "dispatching to it is suspended";

export function waiting({ name, stage }: Pick<ClusterProgress, "name" | "stage">, revision: string): ClusterProgress {
  return { name, stage, revision, state: "Waiting" };
}

export function started(
  cluster: Pick<ClusterProgress, "name" | "stage">,
  revision: string,
  nowMs: number,
): ClusterProgress {
  return { ...waiting(cluster, revision), state: "Updating", startedAt: formatTime(nowMs), since: stamp(nowMs) };
}

export function isUp({ state }: ClusterProgress): boolean {
  return state === "Settling" || state === "Healthy";
}

/** Times are stored in whole seconds. Rounding up means that no wait is cut short. */
function stamp(nowMs: number): string {
  return formatTime(Math.ceil(nowMs / 1000) * 1000);
}

function canReach(name: string, { clusterNamed, silent = [] }: Governed): boolean {
  return isReady(clusterNamed(name)) && !silent.includes(name);
}

/** Undefined if the cluster is wholly healthy at its revision. */
function troubleIn({ name, revision }: ClusterProgress, observed: Governed): string | undefined {
  const work = observed.works.get(name);
  if (!canReach(name, observed)) return "it cannot be reached";
  if (work === undefined || revisionIn(work) !== revision) return "it has not been sent the revision";
  if (work.spec.suspendDispatching) return SUSPENDED;
  const applied = findCondition(work.status?.conditions, "Applied");
  if (applied?.status === "False") return applied.message;
  const isHealthy = isAppliedAsItStands(work) && work.status?.manifestStatuses?.[0]?.health === "Healthy";
  return isHealthy ? undefined : "its copy is not yet healthy";
}

/** Replicas that are starting after a scale-up say nothing against a revision whose others are still ready. */
function isOnlyScaling({ provenReplicas = 0 }: ClusterProgress, work: Work | undefined): boolean {
  const assigned = assignedReplicasOf(work);
  const ready = numberAt(copyStatusOf(work), "readyReplicas");
  const isResized = work !== undefined && (assigned !== provenReplicas || !isAppliedAsItStands(work));
  return provenReplicas > 0 && isResized && ready >= Math.min(provenReplicas, assigned);
}

/** For a cluster that is not on trial: one that is rolling back, or any once the rollout is over. */
export function glance(progress: ClusterProgress, observed: Governed): ClusterProgress {
  const message = troubleIn(progress, observed);
  return { ...waiting(progress, progress.revision), state: message ? "Updating" : "Healthy", message };
}

function settle(progress: ClusterProgress, settleMs: number, { watchingSinceMs }: Governed, nowMs: number): Reading {
  const since = isUp(progress) ? progress.since : stamp(nowMs);
  const dueMs = Math.max(parseTimeMs(since) ?? 0, watchingSinceMs) + settleMs;
  const healthy = { ...progress, since, message: undefined };
  if (progress.state !== "Healthy" && settleMs > 0 && nowMs < dueMs) {
    return { progress: { ...healthy, state: "Settling", message: `until ${stamp(dueMs)}` }, dueMs };
  }
  return { progress: { ...healthy, state: "Healthy", startedAt: undefined, relapsedAt: undefined } };
}

function deadlineSeconds({ policy }: Governed): number {
  return policy.spec.progressDeadlineSeconds ?? DEFAULT_PROGRESS_DEADLINE_SECONDS;
}

/** When the deadline that began then is over. One that never began is never over. */
export function deadlineAfter(fromMs: number | undefined, observed: Governed): number {
  return Math.max(fromMs ?? Infinity, observed.watchingSinceMs) + deadlineSeconds(observed) * 1000;
}

/** For a cluster that has been given the change. */
export function judge(progress: ClusterProgress, observed: Governed, nowMs: number): Reading {
  const { policy, works } = observed;
  const { name, revision, state } = progress;
  const work = works.get(name);
  const isReachable = canReach(name, observed);
  // An outage after the revision has proved itself there is for failover to deal with.
  if (state === "Healthy" && !isReachable) return { progress };

  const startedMs = parseTimeMs(progress.startedAt);
  const hasIt = isReachable && work !== undefined && revisionIn(work) === revision;
  const podFailure = hasIt ? podFailureOf(work, observed.failingPods(name), startedMs ?? 0) : undefined;
  if (podFailure) return { progress: { ...progress, state: "Failed", message: podFailure } };

  const settleMs = (stagesOf(policy).find((stage) => stage.name === progress.stage)?.settleSeconds ?? 0) * 1000;
  const trouble = troubleIn(progress, observed);
  if (trouble === undefined) {
    return settle({ ...progress, provenReplicas: assignedReplicasOf(work) || undefined }, settleMs, observed, nowMs);
  }
  if (hasIt && isUp(progress) && isOnlyScaling(progress, work)) return settle(progress, settleMs, observed, nowMs);

  const relapsedAt = state === "Healthy" ? stamp(nowMs) : progress.relapsedAt;
  const unwell = { ...progress, relapsedAt, state: "Updating", message: trouble, provenReplicas: undefined } as const;
  // Nobody is late while a person holds things up, and the clock starts again afterwards.
  if (trouble === SUSPENDED) return { progress: unwell };
  if (progress.message === SUSPENDED) return judge(started(progress, revision, nowMs), observed, nowMs);

  const since = isUp(progress) ? stamp(nowMs) : progress.since;
  // The second bound catches a revision that keeps coming up and going down without ever settling.
  const dueMs = Math.min(
    deadlineAfter(parseTimeMs(since), observed),
    deadlineAfter(startedMs ?? parseTimeMs(relapsedAt), observed) + settleMs + 1000,
  );
  if (nowMs < dueMs) return { progress: { ...unwell, since }, dueMs };
  const message = `it passed the progress deadline of ${deadlineSeconds(observed)}s, and ${trouble}`;
  return { progress: { ...unwell, since, state: "Failed", message } };
}
