import { isNotFound } from "../api/errors.ts";
import { keyOf, withMetadata } from "../api/object.ts";
import {
  Bindings,
  type Node,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Pod,
  type PodCondition,
  Pods,
} from "../api/types/core-v1.ts";
import type { ComponentContext } from "../reconcile/component.ts";
import { findOut, leavesDoubt } from "../reconcile/doubt.ts";
import { withCondition } from "../rules/conditions.ts";
import {
  isClaimBound,
  isReachableFrom,
  isReservedFor,
  reserveFor,
  SELECTED_NODE_ANNOTATION,
} from "../rules/volumes.ts";
import { SCHEDULER_NAME } from "./explain.ts";
import { PREEMPTION_REASON } from "./preemption.ts";
import type { ClaimPlan } from "./state/claim-reservations.ts";

/** Why a pod is still pending, as its PodScheduled condition will say. */
export type Report = {
  readonly reason: "Unschedulable" | "SchedulerError";
  readonly message: string;
  readonly nominatedNodeName?: string;
};

/** How long a provisioner may take before the pod is scheduled afresh. */
const CLAIM_TIMEOUT_MS = 600_000;

/** The API server sets the PodScheduled condition along with the node. */
export async function bindPod(pod: Pod, nodeName: string, context: ComponentContext): Promise<void> {
  const { client, events } = context;
  const { name, namespace, uid } = pod.metadata;
  const body = { metadata: { name, namespace, uid }, target: { kind: "Node", name: nodeName } };
  try {
    await client.subresource(Pods, pod.metadata, Bindings, { verb: "create", subresource: "binding", body });
  } catch (error) {
    // A failure frees the pod's room for others, so it must not be reported if only the answer was lost.
    const live = leavesDoubt(error) ? await findOut(() => client.find(Pods, pod.metadata), context) : undefined;
    if (live?.metadata.uid !== uid || live.spec.nodeName !== nodeName) throw error;
  }
  events.record(pod, {
    type: "Normal",
    reason: "Scheduled",
    message: `Successfully assigned ${keyOf(pod)} to ${nodeName}`,
  });
}

/** Tells the volume controller what was chosen for a claim. Returns the revision of the claim that shows it. */
export async function requestStorage(
  { claim, nodeName, volume }: ClaimPlan,
  { client }: ComponentContext,
): Promise<number> {
  if (volume) {
    await client.modify(PersistentVolumes, volume.metadata, (current) => {
      if (current.spec.claimRef === undefined || isReservedFor(current, claim)) return reserveFor(current, claim);
      throw new Error(`volume ${volume.metadata.name} went to another claim`);
    });
    return 0;
  }
  const written = await client.modify(PersistentVolumeClaims, claim.metadata, (current) => {
    const { annotations } = current.metadata;
    if (isClaimBound(current) || annotations?.[SELECTED_NODE_ANNOTATION] !== undefined) return current;
    return withMetadata(current, { annotations: { ...annotations, [SELECTED_NODE_ANNOTATION]: nodeName } });
  });
  return Number(written.metadata.resourceVersion);
}

/** Resolves once the claim is bound to a volume that the node can reach, and rejects if it will not be. */
export async function awaitStorage(
  plan: ClaimPlan,
  node: Node,
  sinceRevision: number,
  { informers }: ComponentContext,
): Promise<void> {
  const claims = informers.of(PersistentVolumeClaims);
  const volumes = informers.of(PersistentVolumes);
  const key = keyOf(plan.claim);
  const isSettled = (): boolean => {
    const claim = claims.get(key);
    if (claim?.metadata.uid !== plan.claim.metadata.uid || isClaimBound(claim)) return true;
    if (plan.volume) return volumes.get(plan.volume.metadata.name) === undefined;
    // A provisioner gives up on a node by removing the annotation.
    return claims.revision >= sinceRevision && claim.metadata.annotations?.[SELECTED_NODE_ANNOTATION] !== plan.nodeName;
  };
  await claims.until(isSettled, CLAIM_TIMEOUT_MS);
  const claim = claims.get(key);
  if (claim === undefined || !isClaimBound(claim)) throw new Error(`claim ${key} got no volume on ${plan.nodeName}`);
  const volumeName = claim.spec.volumeName ?? "";
  await volumes.until(() => volumes.get(volumeName) !== undefined, CLAIM_TIMEOUT_MS);
  const volume = volumes.get(volumeName);
  if (!volume || !isReachableFrom(volume, node)) throw new Error(`${plan.nodeName} cannot reach volume ${volumeName}`);
}

/** The write is made against the pod's latest version, so it can never land on one that has been bound since. */
export async function reportPending(
  pod: Pod,
  report: Report,
  { client, clock, events }: ComponentContext,
): Promise<void> {
  const { reason, message, nominatedNodeName } = report;
  const describe = (current: Pod): Pod => {
    if (current.metadata.uid !== pod.metadata.uid || current.spec.nodeName) return current;
    const described = withPodCondition(
      current,
      { type: "PodScheduled", status: "False", reason, message },
      clock.nowMs(),
    );
    if (current.status?.nominatedNodeName === nominatedNodeName) return described;
    return { ...described, status: { ...described.status, nominatedNodeName } };
  };
  events.record(pod, { type: "Warning", reason: "FailedScheduling", message });
  await client.modify(Pods, pod.metadata, describe, { subresource: "status" }).catch(unlessGone);
}

/** The condition comes first, so that a Job's failure policy can tell a preemption from a crash. */
export async function evictVictim(
  victim: Pod,
  preemptor: Pod,
  nodeName: string,
  context: ComponentContext,
): Promise<void> {
  const { client, clock, events } = context;
  const { uid } = victim.metadata;
  const condition = {
    type: "DisruptionTarget",
    status: "True",
    reason: PREEMPTION_REASON,
    message: `${SCHEDULER_NAME}: preempting to accommodate a higher priority pod`,
  };
  const mark = (current: Pod): Pod =>
    current.metadata.uid === uid ? withPodCondition(current, condition, clock.nowMs()) : current;
  const marked = await client.modify(Pods, victim.metadata, mark, { subresource: "status" }).catch(unlessGone);
  if (marked?.metadata.uid !== uid) return;
  await client.delete(Pods, victim.metadata, { preconditions: { uid } }).catch(unlessGone);
  const message = `Preempted by pod ${preemptor.metadata.uid} on node ${nodeName}`;
  events.record(victim, { type: "Normal", reason: "Preempted", message });
}

function withPodCondition(pod: Pod, condition: PodCondition, nowMs: number): Pod {
  const stamped = { ...condition, lastProbeTime: null, observedGeneration: pod.metadata.generation };
  const conditions = withCondition(pod.status?.conditions, stamped, nowMs);
  return conditions === pod.status?.conditions ? pod : { ...pod, status: { ...pod.status, conditions } };
}

function unlessGone(error: unknown): undefined {
  if (isNotFound(error)) return undefined;
  throw error;
}
