/** The ReplicaSets and ReplicationControllers through which Deployments and DeploymentConfigs roll out. */

import type { KubeObject } from "../../api/object.ts";
import type { ReplicaSet } from "../../api/types/apps-v1.ts";
import { Pods, type ReplicationController } from "../../api/types/core-v1.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import type { SetSize } from "../../rules/rollout.ts";
import { replicasOf } from "../../rules/rollout.ts";
import { controllerKeyOf } from "./ownership.ts";

type PodSet = ReplicaSet | ReplicationController;

/** Whether its status answers its present spec. */
export function isObserved({ metadata, status }: PodSet): boolean {
  return Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** Whether it has been scaled to zero and has got there. Its pods may still be terminating. */
export function isEmptied(set: PodSet): boolean {
  return replicasOf(set) === 0 && isObserved(set) && !set.status?.replicas;
}

export function sizeOf(set: PodSet): SetSize {
  // Until a set has seen its new size, it may still be creating pods for the one before.
  const existing = isObserved(set) ? set.status?.replicas : Number.POSITIVE_INFINITY;
  return { replicas: replicasOf(set), available: set.status?.availableReplicas ?? 0, existing };
}

/**
 * Only Recreate looks at pods: it waits for the last old one to stop. This wakes such an owner when a pod does,
 * and returns how to tell whether a set has any left.
 */
export function watchRunningPods<Owner extends KubeObject, Set extends PodSet>(
  on: Triggers,
  sets: Informer<Set>,
  owners: Informer<Owner>,
  isRecreate: (owner: Owner) => boolean,
): (set: Set) => boolean {
  const pods = on.related(Pods, (current, previous) => {
    if (current !== undefined && !isPodFinished(current)) return [];
    const key = controllerKeyOf(sets.get(controllerKeyOf(current ?? previous, sets.type)), owners.type);
    const owner = owners.get(key);
    return owner && isRecreate(owner) ? [key] : [];
  });
  const podsByOwner = pods.index(byController);
  return (set) => !podsByOwner.get(set.metadata.uid).every(isPodFinished);
}
