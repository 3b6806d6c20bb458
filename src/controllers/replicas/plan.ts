import { hasLabels, type Selector } from "../../api/labels.ts";
import { isBeingDeleted } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { ReplicaSet, ReplicaSetStatus } from "../../api/types/apps-v1.ts";
import { type Pod, Pods, type ReplicationController } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, recheck, together } from "../../reconcile/actions.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { isConditionTrue, withCondition, withoutCondition } from "../../rules/conditions.ts";
import { isPodActive, isPodAvailable, isPodReady } from "../../rules/pod-status.ts";
import { createdAtMs, inDeletionOrder } from "../workloads/order.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { createPod, deletePod, MAX_PODS_PER_PLAN, podFromTemplate, recheckWhenAvailable } from "../workloads/pods.ts";
import { count, reportStatus } from "../workloads/status.ts";

/** The two kinds differ only in how they write their selector. */
export type Replicated = ReplicaSet | ReplicationController;

export type Observed = {
  readonly type: ResourceType<Replicated>;
  readonly set: Replicated;
  readonly selector: Selector;
  readonly pods: Dependants<Pod>;
  /** The pods of every set that has the same owner. Only a scale-down needs them. */
  readonly relatives: () => readonly Pod[];
};

const REPLICA_FAILURE = "ReplicaFailure";
/** How many times over a set's pods may fail within the window before their replacements are delayed. */
const FREE_FAILURES = 2;
const FAILURE_WINDOW_MS = 3_600_000;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 60_000;

/** Keeps the number of active pods at `spec.replicas`. */
export function plan(observed: Observed, nowMs: number): Action[] {
  const { type, set, selector, pods } = observed;
  const claims = settleOwnership({ ownerType: type, owner: set, type: Pods, selects: selectedBy(selector) }, pods);
  if (claims.length > 0) return claims;

  const active = pods.owned.filter(isPodActive);
  const status = statusOf(set, active, nowMs);
  const healthy = { ...status, conditions: withoutCondition(status.conditions, REPLICA_FAILURE) };
  return [
    ...recheckWhenAvailable(active, set.spec.minReadySeconds ?? 0, nowMs),
    ...(isBeingDeleted(set) ? [] : resize(observed, active, status, nowMs)),
    ...reportStatus(type, set, healthy),
  ];
}

function resize(observed: Observed, active: readonly Pod[], status: ReplicaSetStatus, nowMs: number): Action[] {
  const { type, set, pods } = observed;
  const { replicas = 1, template, minReadySeconds } = set.spec;
  const reportFailure = (reason: string) => (error: unknown) =>
    reportStatus(type, set, withFailure(status, reason, messageOf(error), nowMs));

  if (active.length > replicas) {
    const ordered = inDeletionOrder(active, { nowMs, minReadySeconds, relatives: observed.relatives() });
    const surplus = ordered.slice(0, Math.min(active.length - replicas, MAX_PODS_PER_PLAN));
    return [together(surplus.map((pod) => deletePod(set, pod, reportFailure("FailedDelete"))))];
  }
  if (active.length === replicas || template === undefined) return [];
  const notBeforeMs = nextAttemptMs(pods.owned, replicas, nowMs);
  if (nowMs < notBeforeMs) return [recheck(notBeforeMs)];
  const creation = createPod(set, podFromTemplate(set, template), reportFailure("FailedCreate"));
  return [together(Array.from({ length: Math.min(replicas - active.length, MAX_PODS_PER_PLAN) }, () => creation))];
}

/** A node that rejects every pod would otherwise have them replaced, and left behind, thousands of times a second. */
function nextAttemptMs(pods: readonly Pod[], replicas: number, nowMs: number): number {
  const failedMs = pods
    .filter((pod) => pod.status?.phase === "Failed" && !isBeingDeleted(pod))
    .map(createdAtMs)
    .filter((atMs) => nowMs - atMs < FAILURE_WINDOW_MS);
  const rounds = Math.floor(failedMs.length / replicas) - FREE_FAILURES;
  if (rounds <= 0) return 0;
  return failedMs.reduce((a, b) => Math.max(a, b)) + backoffMs(rounds, FIRST_DELAY_MS, LONGEST_DELAY_MS);
}

function statusOf({ metadata, spec, status }: Replicated, active: readonly Pod[], nowMs: number): ReplicaSetStatus {
  const templateLabels = spec.template?.metadata?.labels ?? {};
  return {
    replicas: active.length,
    fullyLabeledReplicas: count(active, (pod) => hasLabels(templateLabels, pod.metadata.labels)),
    readyReplicas: count(active, isPodReady),
    availableReplicas: count(active, (pod) => isPodAvailable(pod, spec.minReadySeconds ?? 0, nowMs)),
    observedGeneration: metadata.generation,
    conditions: status?.conditions,
  };
}

/** The first message stays. Each names another pod, and writing it would wake the set before its back-off is over. */
function withFailure(status: ReplicaSetStatus, reason: string, message: string, nowMs: number): ReplicaSetStatus {
  if (isConditionTrue(status.conditions, REPLICA_FAILURE)) return status;
  const failure = { type: REPLICA_FAILURE, status: "True", reason, message };
  return { ...status, conditions: withCondition(status.conditions, failure, nowMs) };
}
