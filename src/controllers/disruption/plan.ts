import { controllerOf, isBeingDeleted, keyOf } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import {
  type PodDisruptionBudget,
  type PodDisruptionBudgetStatus,
  PodDisruptionBudgets,
} from "../../api/types/policy-v1.ts";
import { own } from "../../api/values.ts";
import { type Action, event, warning } from "../../reconcile/actions.ts";
import { withCondition } from "../../rules/conditions.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { resolveIntOrPercent } from "../../rules/rollout.ts";
import { recheckAtEarliest } from "../workloads/pods.ts";
import { count, reportStatus } from "../workloads/status.ts";

export type Observed = {
  readonly budget: PodDisruptionBudget;
  /** Those that it selects. */
  readonly pods: readonly Pod[];
};

/** The API server lists a pod as disrupted just before it deletes it. After this long, the deletion is not coming. */
const DELETION_TIMEOUT_MS = 120_000;

/** The owners whose sizes add up to the expected number of pods. A plain `minAvailable` needs none. */
export function ownersToMeasure({ budget, pods }: Observed): OwnerReference[] {
  if (!isRelative(budget)) return [];
  const owners = pods.flatMap((pod) => controllerOf(pod) ?? []);
  return [...new Map(owners.map((owner) => [owner.uid, owner])).values()];
}

function isRelative({ spec }: PodDisruptionBudget): boolean {
  return spec.maxUnavailable !== undefined || typeof spec.minAvailable === "string";
}

/** Says how many of the pods may be evicted now. `ownersReplicas` is the total size of `ownersToMeasure`. */
export function plan(observed: Observed, ownersReplicas: number, nowMs: number): Action[] {
  const { budget, pods } = observed;
  const expectedPods = isRelative(budget) ? ownersReplicas : pods.length;
  const desiredHealthy = neededOf(budget, expectedPods);

  const evictions = pendingEvictions(observed);
  const awaited = evictions.filter(({ expiresAtMs }) => nowMs < expiresAtMs);
  const lapsed = evictions.filter(({ expiresAtMs }) => nowMs >= expiresAtMs);
  const leaving = new Set(awaited.map(({ pod }) => pod));
  const currentHealthy = count(pods, (pod) => isPodReady(pod) && !isBeingDeleted(pod) && !leaving.has(pod));
  const disruptionsAllowed = expectedPods === 0 ? 0 : Math.max(currentHealthy - desiredHealthy, 0);

  const disrupted = awaited.map(({ pod, time }) => [pod.metadata.name, time]);
  const status = {
    observedGeneration: budget.metadata.generation,
    expectedPods,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed,
    disruptedPods: disrupted.length > 0 ? Object.fromEntries(disrupted) : undefined,
    conditions: conditionsFor(budget, disruptionsAllowed > 0 ? "SufficientPods" : "InsufficientPods", "", nowMs),
  };
  const notices = [
    ...remarks(observed),
    ...lapsed.map(({ pod }) =>
      warning(pod, "NotDeleted", `Pod was evicted under PDB ${keyOf(budget)}, but was not deleted`),
    ),
  ];
  const expiriesMs = awaited.map(({ expiresAtMs }) => expiresAtMs);
  return [
    ...recheckAtEarliest(expiriesMs, nowMs),
    ...reportStatus(PodDisruptionBudgets, budget, status, { onDone: () => notices }),
  ];
}

/** When the expected number is unknown, the safe answer is that nothing may be evicted. */
export function planForFailure(budget: PodDisruptionBudget, problem: string, nowMs: number): Action[] {
  const status = {
    expectedPods: 0,
    desiredHealthy: 0,
    currentHealthy: 0,
    ...budget.status,
    disruptionsAllowed: 0,
    conditions: conditionsFor(budget, "SyncFailed", problem, nowMs),
  };
  const message = `Failed to calculate the number of expected pods: ${problem}`;
  const onDone = (): Action[] => [warning(budget, "CalculateExpectedPodCountFailed", message)];
  return reportStatus(PodDisruptionBudgets, budget, status, { onDone });
}

/** Percentages round up, whichever way they are put. */
function neededOf({ spec: { minAvailable = 0, maxUnavailable } }: PodDisruptionBudget, expected: number): number {
  if (maxUnavailable === undefined) return resolveIntOrPercent(minAvailable, expected, "up");
  return Math.max(expected - resolveIntOrPercent(maxUnavailable, expected, "up"), 0);
}

function pendingEvictions({ budget, pods }: Observed): { pod: Pod; time: string; expiresAtMs: number }[] {
  return pods.flatMap((pod) => {
    const time = own(budget.status?.disruptedPods, pod.metadata.name);
    if (time === undefined || isBeingDeleted(pod)) return [];
    // A StatefulSet's next pod has the same name, and the eviction was not meant for it.
    if ((pod.metadata.creationTimestamp ?? "") > time) return [];
    return { pod, time, expiresAtMs: (parseTimeMs(time) ?? 0) + DELETION_TIMEOUT_MS };
  });
}

function remarks({ budget, pods }: Observed): Action[] {
  if (pods.length === 0) return [event(budget, "NoPods", "No matching pods found")];
  const unmanaged = isRelative(budget) ? pods.find((pod) => controllerOf(pod) === undefined) : undefined;
  if (unmanaged === undefined) return [];
  const message = `Pod ${unmanaged.metadata.name} has no controller, so it is not among the expected pods. Give minAvailable as a number to protect such pods.`;
  return [warning(budget, "UnmanagedPods", message)];
}

function conditionsFor(
  { metadata, status }: PodDisruptionBudget,
  reason: string,
  message: string,
  nowMs: number,
): PodDisruptionBudgetStatus["conditions"] {
  const condition = {
    type: "DisruptionAllowed",
    status: reason === "SufficientPods" ? "True" : "False",
    observedGeneration: metadata.generation,
    lastTransitionTime: "",
    reason,
    message,
  };
  return withCondition(status?.conditions, condition, nowMs);
}
