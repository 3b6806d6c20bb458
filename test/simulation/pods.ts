// The invariants judge pods by themselves, so that they share no mistake with the controllers.
import { ReplicaSets } from "../../src/api/types/apps-v1.ts";

export function isFinished(pod) {
  return ["Succeeded", "Failed"].includes(pod.status?.phase);
}

export function isActive(pod) {
  return pod !== undefined && !isFinished(pod) && pod.metadata.deletionTimestamp === undefined;
}

export function conditionOf(object, type) {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function isAvailable(pod, minReadySeconds = 0, nowMs = Number.POSITIVE_INFINITY) {
  const ready = isActive(pod) ? conditionOf(pod, "Ready") : undefined;
  return ready?.status === "True" && Date.parse(ready.lastTransitionTime) + minReadySeconds * 1000 <= nowMs;
}

export function imageOf(podOrWorkload) {
  const { spec } = podOrWorkload;
  return (spec.template?.spec ?? spec).containers[0].image;
}

export function ownerOf(object) {
  return object?.metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The uid of the workload that a pod serves: its owner's, or its ReplicaSet's owner's. */
export function workloadUidOf(pod, disk) {
  const owner = ownerOf(pod);
  if (owner?.kind !== "ReplicaSet") return owner?.uid;
  const set = disk.get(ReplicaSets, `${pod.metadata.namespace}/${owner.name}`);
  return set?.metadata.uid === owner.uid ? ownerOf(set)?.uid : undefined;
}
