import { isNamespaceTerminating } from "../../api/errors.ts";
import { controllerReference, type Draft, type KubeObject } from "../../api/object.ts";
import { type Pod, Pods, type PodTemplateSpec } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, recheck, remove, warning } from "../../reconcile/actions.ts";
import { availableAtMs } from "../../rules/pod-status.ts";

/** One plan creates or deletes at most this many pods, so that status and changes of mind are not kept waiting. */
export const MAX_PODS_PER_PLAN = 500;

type OnError = (error: unknown) => readonly Action[];

/** The pod shares the template's labels and spec. One draft serves for any number of replicas. */
export function podFromTemplate(owner: KubeObject, { metadata, spec }: PodTemplateSpec): Draft<Pod> {
  return {
    metadata: {
      generateName: `${owner.metadata.name}-`,
      namespace: owner.metadata.namespace,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
      finalizers: metadata?.finalizers,
      ownerReferences: [controllerReference(owner)],
    },
    spec,
  };
}

export function createPod(owner: KubeObject, pod: Draft<Pod>, onError?: OnError): Action {
  return create(Pods, pod, {
    onDone: ({ metadata }) => [event(owner, "SuccessfulCreate", `Created pod: ${metadata.name}`)],
    onError: (error) => {
      if (isNamespaceTerminating(error)) return [];
      return [warning(owner, "FailedCreate", `Error creating: ${messageOf(error)}`), ...(onError?.(error) ?? [])];
    },
  });
}

export function deletePod(owner: KubeObject, pod: Pod, onError?: OnError): Action {
  return remove(Pods, pod, undefined, {
    onDone: () => [event(owner, "SuccessfulDelete", `Deleted pod: ${pod.metadata.name}`)],
    onError: (error) => [
      warning(owner, "FailedDelete", `Error deleting: ${messageOf(error)}`),
      ...(onError?.(error) ?? []),
    ],
  });
}

/** No event marks the moment at which a ready pod becomes available, so a timer has to. */
export function recheckWhenAvailable(pods: readonly Pod[], minReadySeconds: number, nowMs: number): Action[] {
  if (minReadySeconds === 0) return [];
  return recheckAtEarliest(
    pods.map((pod) => availableAtMs(pod, minReadySeconds)),
    nowMs,
  );
}

/** One recheck, at the first of these times that is still to come. */
export function recheckAtEarliest(timesMs: Iterable<number | undefined>, nowMs: number): Action[] {
  let earliestMs = Number.POSITIVE_INFINITY;
  for (const atMs of timesMs) if (atMs !== undefined && atMs > nowMs) earliestMs = Math.min(earliestMs, atMs);
  return Number.isFinite(earliestMs) ? [recheck(earliestMs)] : [];
}
