import { formatTime, parseTimeMs } from "../../api/time.ts";
import type { Deployment, DeploymentCondition, DeploymentStatus, ReplicaSet } from "../../api/types/apps-v1.ts";
import { findCondition, withCondition, withoutCondition } from "../../rules/conditions.ts";
import { replicasOf, sum } from "../../rules/rollout.ts";
import { allSets, boundsOf, type Versions } from "./versions.ts";

const PROGRESSING = "Progressing";
const REPLICA_FAILURE = "ReplicaFailure";
const COMPLETE = "NewReplicaSetAvailable";
const TIMED_OUT = "ProgressDeadlineExceeded";
const PAUSED = "DeploymentPaused";
const ADVANCING = "ReplicaSetUpdated";
/** The largest int32 stands for no deadline, and then there is no Progressing condition either. */
const NO_DEADLINE = 2 ** 31 - 1;

/** Something that the Progressing condition should say. */
export type Progress = { readonly status: string; readonly reason: string; readonly message: string };

/** `news` is what the plan itself has just done, which the counts cannot show yet. */
export function statusOf(versions: Versions, nowMs: number, news?: Progress): DeploymentStatus {
  const { deployment } = versions;
  const counts = countsOf(versions);
  let conditions = deployment.status?.conditions;

  const progress = news ?? progressOf(versions, counts, nowMs);
  if (deadlineSecondsOf(deployment) === undefined) conditions = withoutCondition(conditions, PROGRESSING);
  else if (progress) conditions = withUpdate(conditions, { type: PROGRESSING, ...progress }, nowMs);

  conditions = withUpdate(conditions, availability(deployment, counts), nowMs);

  const failure = allSets(versions)
    .map((set) => findCondition(set.status?.conditions, REPLICA_FAILURE))
    .findLast((condition) => condition !== undefined);
  conditions = failure ? withUpdate(conditions, failure, nowMs) : withoutCondition(conditions, REPLICA_FAILURE);
  return { ...counts, conditions };
}

export function isComplete(deployment: Deployment, status: DeploymentStatus): boolean {
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  return counts.every((count = 0) => count === replicasOf(deployment));
}

/** When the rollout will count as stuck unless it moves, or undefined if nothing is being waited for. */
export function deadlineMs(deployment: Deployment, status: DeploymentStatus | undefined): number | undefined {
  const condition = findCondition(status?.conditions, PROGRESSING);
  const lastMovedMs = parseTimeMs(condition?.lastUpdateTime);
  const seconds = deadlineSecondsOf(deployment);
  if (deployment.spec.paused || lastMovedMs === undefined || seconds === undefined) return undefined;
  if (condition?.reason === COMPLETE || condition?.reason === TIMED_OUT) return undefined;
  // The stored time was rounded down, so one more second makes sure that the whole period has passed.
  return lastMovedMs + (seconds + 1) * 1000;
}

function deadlineSecondsOf({ spec }: Deployment): number | undefined {
  return spec.progressDeadlineSeconds === NO_DEADLINE ? undefined : spec.progressDeadlineSeconds;
}

function countsOf(versions: Versions): DeploymentStatus {
  const { deployment, newSet } = versions;
  const total = (of: (set: ReplicaSet) => number | undefined): number =>
    sum(allSets(versions).map((set) => of(set) ?? 0));
  const availableReplicas = total((set) => set.status?.availableReplicas);
  return {
    observedGeneration: deployment.metadata.generation,
    replicas: total((set) => set.status?.replicas),
    updatedReplicas: newSet?.status?.replicas ?? 0,
    readyReplicas: total((set) => set.status?.readyReplicas),
    availableReplicas,
    unavailableReplicas: Math.max(total(replicasOf) - availableReplicas, 0),
    collisionCount: deployment.status?.collisionCount,
  };
}

function availability(deployment: Deployment, { availableReplicas = 0 }: DeploymentStatus): DeploymentCondition {
  const type = "Available";
  if (availableReplicas >= replicasOf(deployment) - boundsOf(deployment).maxUnavailable) {
    return {
      type,
      status: "True",
      reason: "MinimumReplicasAvailable",
      message: "Deployment has minimum availability.",
    };
  }
  const message = "Deployment does not have minimum availability.";
  return { type, status: "False", reason: "MinimumReplicasUnavailable", message };
}

/** Undefined leaves the condition as it is. */
function progressOf({ deployment, newSet }: Versions, counts: DeploymentStatus, nowMs: number): Progress | undefined {
  const reason = findCondition(deployment.status?.conditions, PROGRESSING)?.reason;
  if (deployment.spec.paused) {
    return reason === TIMED_OUT ? undefined : { status: "Unknown", reason: PAUSED, message: "Deployment is paused" };
  }
  if (reason === PAUSED) return { status: "Unknown", reason: "DeploymentResumed", message: "Deployment is resumed" };

  const subject = newSet ? `ReplicaSet "${newSet.metadata.name}"` : `Deployment "${deployment.metadata.name}"`;
  if (newSet && isComplete(deployment, counts)) {
    return { status: "True", reason: COMPLETE, message: `${subject} has successfully progressed.` };
  }
  // Scaling, or losing a pod, after a rollout has finished does not start another.
  if (reason === COMPLETE && counts.replicas === counts.updatedReplicas) return undefined;
  // Old pods after a finished rollout mean that the next has begun, and its deadline runs even if nothing moves.
  if (reason === COMPLETE || hasAdvanced(deployment.status ?? {}, counts)) {
    return { status: "True", reason: ADVANCING, message: `${subject} is progressing.` };
  }
  if (reason === undefined && newSet) {
    return { status: "True", reason: "FoundNewReplicaSet", message: `Found new replica set "${newSet.metadata.name}"` };
  }
  const isLate = nowMs >= (deadlineMs(deployment, deployment.status) ?? Number.POSITIVE_INFINITY);
  return isLate ? { status: "False", reason: TIMED_OUT, message: `${subject} has timed out progressing.` } : undefined;
}

function hasAdvanced(before: DeploymentStatus, after: DeploymentStatus): boolean {
  const oldPods = ({ replicas = 0, updatedReplicas = 0 }: DeploymentStatus): number => replicas - updatedReplicas;
  const rising = ["updatedReplicas", "readyReplicas", "availableReplicas"] as const;
  return oldPods(after) < oldPods(before) || rising.some((field) => (after[field] ?? 0) > (before[field] ?? 0));
}

/** `lastUpdateTime` moves when the condition says something new, and with every advance of a rollout. */
function withUpdate(
  conditions: DeploymentStatus["conditions"],
  condition: DeploymentCondition,
  nowMs: number,
): DeploymentStatus["conditions"] {
  const existing = findCondition(conditions, condition.type);
  const isRepeat = existing?.reason === condition.reason && existing?.message === condition.message;
  if (isRepeat && condition.reason !== ADVANCING) return conditions;
  return withCondition(conditions, { ...condition, lastUpdateTime: formatTime(nowMs) }, nowMs);
}
