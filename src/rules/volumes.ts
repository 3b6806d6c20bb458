import { matchesSelector } from "../api/labels.ts";
import { isBeingDeleted } from "../api/object.ts";
import { toUnits } from "../api/quantity.ts";
import type { Node, PersistentVolume, PersistentVolumeClaim, Pod } from "../api/types/core-v1.ts";
import type { StorageClass } from "../api/types/storage-v1.ts";
import { matchesNodeSelector } from "./node-affinity.ts";

/** On a claim: the scheduler's choice of node, which tells a provisioner to go ahead. */
export const SELECTED_NODE_ANNOTATION = "volume.kubernetes.io/selected-node";
/** On a claim: both it and its volume name each other. */
export const BIND_COMPLETED_ANNOTATION = "pv.kubernetes.io/bind-completed";
/** On a volume or a claim: the control plane chose the partner, not the user. */
export const BOUND_BY_CONTROLLER_ANNOTATION = "pv.kubernetes.io/bound-by-controller";
/** The provisioner of a class whose volumes are all made by hand. */
export const NO_PROVISIONER = "kubernetes.io/no-provisioner";

export const LEGACY_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";
const DEFAULT_CLASS_ANNOTATIONS = [
  "storageclass.kubernetes.io/is-default-class",
  "storageclass.beta.kubernetes.io/is-default-class",
];

/** Empty for no class. */
export function storageClassNameOf({ metadata, spec }: PersistentVolume | PersistentVolumeClaim): string {
  return metadata.annotations?.[LEGACY_CLASS_ANNOTATION] ?? spec.storageClassName ?? "";
}

/** Whether the claim leaves its class open, which differs from asking for no class. */
export function wantsDefaultClass({ metadata, spec }: PersistentVolumeClaim): boolean {
  return spec.storageClassName === undefined && metadata.annotations?.[LEGACY_CLASS_ANNOTATION] === undefined;
}

/** Of several defaults the newest wins, and of those the first by name. */
export function defaultStorageClass(classes: readonly StorageClass[]): StorageClass | undefined {
  return classes
    .filter(({ metadata }) => DEFAULT_CLASS_ANNOTATIONS.some((key) => metadata.annotations?.[key] === "true"))
    .sort(
      ({ metadata: a }, { metadata: b }) =>
        (b.creationTimestamp ?? "").localeCompare(a.creationTimestamp ?? "") || a.name.localeCompare(b.name),
    )[0];
}

export function waitsForConsumer(storageClass: StorageClass | undefined): boolean {
  return storageClass?.volumeBindingMode === "WaitForFirstConsumer";
}

export function isClaimBound({ metadata, spec }: PersistentVolumeClaim): boolean {
  return Boolean(spec.volumeName) && metadata.annotations?.[BIND_COMPLETED_ANNOTATION] !== undefined;
}

/** The claim that is made for a pod's generic ephemeral volume. */
export function ephemeralClaimName(pod: Pod, volumeName: string): string {
  return `${pod.metadata.name}-${volumeName}`;
}

/** The names of all the claims that a pod mounts, in its own namespace. */
export function claimNamesOf(pod: Pod): string[] {
  return (pod.spec.volumes ?? []).flatMap(({ name, ephemeral, persistentVolumeClaim }) => {
    if (persistentVolumeClaim) return [persistentVolumeClaim.claimName];
    return ephemeral ? [ephemeralClaimName(pod, name)] : [];
  });
}

/** Whether the volume names this claim. A user reserves one by name alone, before the claim has a uid. */
export function isReservedFor({ spec: { claimRef } }: PersistentVolume, { metadata }: PersistentVolumeClaim): boolean {
  if (claimRef?.name !== metadata.name || claimRef.namespace !== metadata.namespace) return false;
  return !claimRef.uid || claimRef.uid === metadata.uid;
}

/** The volume as it is written to bind it. The binder then completes the claim's side. */
export function reserveFor(volume: PersistentVolume, claim: PersistentVolumeClaim): PersistentVolume {
  const isReserved = isReservedFor(volume, claim);
  if (isReserved && volume.spec.claimRef?.uid) return volume;
  const { namespace, name, uid, resourceVersion } = claim.metadata;
  const claimRef = { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid, resourceVersion };
  const annotations = { ...volume.metadata.annotations, [BOUND_BY_CONTROLLER_ANNOTATION]: "yes" };
  const metadata = isReserved ? volume.metadata : { ...volume.metadata, annotations };
  return { ...volume, metadata, spec: { ...volume.spec, claimRef } };
}

export function isReachableFrom(volume: PersistentVolume, node: Node): boolean {
  return matchesNodeSelector(volume.spec.nodeAffinity?.required, node);
}

export function capacityBytes(volume: PersistentVolume): number {
  return toUnits(volume.spec.capacity?.storage ?? "0");
}

export function haveSameVolumeMode(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  return (volume.spec.volumeMode ?? "Filesystem") === (claim.spec.volumeMode ?? "Filesystem");
}

/** Why the volume cannot serve the claim, whatever its class and labels, or undefined if it can. */
export function whyUnfit(volume: PersistentVolume, claim: PersistentVolumeClaim): string | undefined {
  const { accessModes = [], resources, volumeAttributesClassName = "" } = claim.spec;
  if (isBeingDeleted(volume)) return `the volume is marked for deletion "${volume.metadata.name}"`;
  if (capacityBytes(volume) < toUnits(resources?.requests?.storage ?? "0")) return "requested PV is too small";
  if ((volume.spec.volumeAttributesClassName ?? "") !== volumeAttributesClassName) {
    return "volumeAttributesClassName does not match";
  }
  if (!haveSameVolumeMode(volume, claim)) return "incompatible volumeMode";
  if (!accessModes.every((mode) => volume.spec.accessModes?.includes(mode))) return "incompatible accessMode";
  return undefined;
}

function isOnOffer(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  if (volume.spec.claimRef !== undefined || volume.status?.phase !== "Available") return false;
  if (storageClassNameOf(volume) !== storageClassNameOf(claim)) return false;
  return claim.spec.selector === undefined || matchesSelector(claim.spec.selector, volume.metadata.labels);
}

/** Fewest access modes first, then smallest, so that the more capable volumes stay free. */
function byThrift(a: PersistentVolume, b: PersistentVolume): number {
  const modes = (a.spec.accessModes?.length ?? 0) - (b.spec.accessModes?.length ?? 0);
  return modes || capacityBytes(a) - capacityBytes(b) || a.metadata.name.localeCompare(b.metadata.name);
}

/**
 * The volume that suits a claim best: the one reserved for it, or else the most modest free one.
 * Given a node, it is one that the node can reach; a claim whose reserved volume is elsewhere gets none.
 */
export function bestVolumeFor(
  claim: PersistentVolumeClaim,
  volumes: readonly PersistentVolume[],
  node?: Node,
): PersistentVolume | undefined {
  const fits = (volume: PersistentVolume): boolean => whyUnfit(volume, claim) === undefined;
  const isReachable = (volume: PersistentVolume): boolean => node === undefined || isReachableFrom(volume, node);
  const reserved = volumes.find((volume) => isReservedFor(volume, claim) && fits(volume));
  if (reserved) return isReachable(reserved) ? reserved : undefined;
  return volumes.filter((volume) => isOnOffer(volume, claim) && fits(volume) && isReachable(volume)).sort(byThrift)[0];
}

/** Whether the class may make a new volume for a pod on this node. */
export function canProvisionOn({ provisioner, allowedTopologies = [] }: StorageClass, node: Node): boolean {
  if (provisioner === NO_PROVISIONER) return false;
  if (allowedTopologies.length === 0) return true;
  const nodeSelectorTerms = allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: "In", values })),
  }));
  return matchesNodeSelector({ nodeSelectorTerms }, node);
}
