/** An eviction is a delete that a PodDisruptionBudget may refuse. */
import { ApiError, conflict, forbidden, isConflict, notFound } from "../../../api/errors.ts";
import { matchesSelector } from "../../../api/labels.ts";
import { formatTime } from "../../../api/time.ts";
import { type Pod, type PodCondition, Pods } from "../../../api/types/core-v1.ts";
import type { DeleteOptions } from "../../../api/types/meta-v1.ts";
import {
  type Eviction,
  Evictions,
  type PodDisruptionBudget,
  PodDisruptionBudgets,
} from "../../../api/types/policy-v1.ts";
import { withCondition } from "../../../rules/conditions.ts";
import { isPodActive, isPodReady } from "../../../rules/pod-status.ts";
import type { RequestContext, ServerContext } from "../../context.ts";
import { defineAction } from "../../subresource.ts";

/** Evictions that the disruption controller has yet to confirm. Beyond this many, it has fallen behind. */
const MAX_DISRUPTED_PODS = 2000;
const MAX_ATTEMPTS = 20;
const RETRY_AFTER_SECONDS = 10;
const EVICTED: PodCondition = {
  type: "DisruptionTarget",
  status: "True",
  reason: "EvictionByEvictionAPI",
  message: "Eviction API: evicting",
  lastProbeTime: null,
};

/** Thrown when a pod that could go free of charge has changed since that was decided. */
class StaleDecision extends Error {}

export const eviction = defineAction({ body: Evictions, olderVersions: ["policy/v1beta1"], perform: evict });

async function evict(body: Eviction, { server, request }: RequestContext): Promise<undefined> {
  const { namespace, name = "" } = request;
  const options = request.options.dryRun ? { ...body.deleteOptions, dryRun: ["All"] } : (body.deleteOptions ?? {});
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const pod = server.reader.get(Pods, { namespace, name });
    if (pod === undefined) throw notFound(Pods, name);
    try {
      await evictPod(server, pod, options);
      return undefined;
    } catch (error) {
      if (!(error instanceof StaleDecision)) throw error;
    }
  }
  throw conflict(Pods, name, "the pod kept changing while its eviction was being decided");
}

async function evictPod(server: ServerContext, pod: Pod, options: DeleteOptions): Promise<void> {
  checkPreconditions(pod, options);
  const dryRun = Boolean(options.dryRun?.length);
  const budget = budgetOf(server, pod);
  const isCharged = budget !== undefined && !mayGoUncharged(pod, budget);
  if (isCharged) {
    // The charge is a compare-and-swap on the budget, so of two evictions that race for the last disruption, one loses.
    await server.rewrite(
      PodDisruptionBudgets,
      budget.metadata,
      (current) => charged(current, pod, server.clock.nowMs()),
      { dryRun },
    );
  }
  const needsSameState = budget !== undefined && !isCharged;
  const mark = (current: Pod): Pod => {
    if (current.metadata.uid !== pod.metadata.uid || (needsSameState && isPodReady(current))) throw new StaleDecision();
    const conditions = withCondition(current.status?.conditions, EVICTED, server.clock.nowMs());
    return { ...current, status: { ...current.status, conditions } };
  };
  const { metadata } = await server.rewrite(Pods, pod.metadata, mark, { dryRun });
  const resourceVersion = needsSameState && !dryRun ? metadata.resourceVersion : undefined;
  try {
    await server.client.delete(Pods, metadata, { ...options, preconditions: { uid: metadata.uid, resourceVersion } });
  } catch (error) {
    throw isConflict(error) ? new StaleDecision("the pod changed before its delete", { cause: error }) : error;
  }
}

function checkPreconditions({ metadata }: Pod, { preconditions }: DeleteOptions): void {
  for (const field of ["uid", "resourceVersion"] as const) {
    const wanted = preconditions?.[field];
    if (wanted === undefined || wanted === metadata[field]) continue;
    throw conflict(
      Pods,
      metadata.name,
      `the ${field} in the precondition (${wanted}) does not match the ${field} in record (${metadata[field]})`,
    );
  }
}

/** No budget protects a pod that is not yet, or no longer, running. */
function budgetOf({ reader }: ServerContext, pod: Pod): PodDisruptionBudget | undefined {
  if (!isPodActive(pod) || pod.status?.phase === "Pending") return undefined;
  const { namespace, labels } = pod.metadata;
  const budgets = reader
    .list(PodDisruptionBudgets, namespace)
    .filter(({ spec }) => matchesSelector(spec.selector, labels));
  if (budgets.length <= 1) return budgets[0];
  throw new ApiError(
    500,
    "",
    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
  );
}

/** A pod that is not ready adds nothing to the budget's health, so evicting it takes nothing away. */
function mayGoUncharged(pod: Pod, { spec, status }: PodDisruptionBudget): boolean {
  if (isPodReady(pod)) return false;
  if (spec.unhealthyPodEvictionPolicy === "AlwaysAllow") return true;
  return status !== undefined && status.desiredHealthy > 0 && status.currentHealthy >= status.desiredHealthy;
}

function charged(budget: PodDisruptionBudget, pod: Pod, nowMs: number): PodDisruptionBudget {
  const { metadata, status } = budget;
  if (status === undefined || (status.observedGeneration ?? 0) < (metadata.generation ?? 0)) {
    throw violation(
      `The disruption budget ${metadata.name} is still being processed by the server.`,
      RETRY_AFTER_SECONDS,
    );
  }
  if (Object.keys(status.disruptedPods ?? {}).length > MAX_DISRUPTED_PODS) {
    throw forbidden(
      PodDisruptionBudgets,
      metadata.name,
      "DisruptedPods map too big - too many evictions not confirmed by PDB controller",
    );
  }
  if (status.disruptionsAllowed <= 0) {
    throw violation(
      `The disruption budget ${metadata.name} needs ${status.desiredHealthy} healthy pods and has ${status.currentHealthy} currently`,
    );
  }
  const disruptionsAllowed = status.disruptionsAllowed - 1;
  const disruptedPods = { ...status.disruptedPods, [pod.metadata.name]: formatTime(nowMs) };
  const exhausted = {
    type: "DisruptionAllowed",
    status: "False",
    reason: "InsufficientPods",
    message: "",
    observedGeneration: status.observedGeneration,
    lastTransitionTime: formatTime(nowMs),
  };
  const conditions = disruptionsAllowed === 0 ? withCondition(status.conditions, exhausted, nowMs) : status.conditions;
  return { ...budget, status: { ...status, disruptionsAllowed, disruptedPods, conditions } };
}

function violation(why: string, retryAfterSeconds?: number): ApiError {
  const details = { causes: [{ reason: "DisruptionBudget", message: why }], retryAfterSeconds };
  return new ApiError(
    429,
    "TooManyRequests",
    "Cannot evict pod as it would violate the pod's disruption budget.",
    details,
  );
}
