import type { Labels } from "../../api/labels.ts";
import { isBeingDeleted, withMetadata } from "../../api/object.ts";
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
} from "../../api/types/core-v1.ts";
import type { StorageClass } from "../../api/types/storage-v1.ts";
import { type Action, consult, event, update, updateStatus, warning } from "../../reconcile/actions.ts";
import {
  BIND_COMPLETED_ANNOTATION,
  BOUND_BY_CONTROLLER_ANNOTATION,
  bestVolumeFor,
  defaultStorageClass,
  isClaimBound,
  isReservedFor,
  NO_PROVISIONER,
  reserveFor,
  SELECTED_NODE_ANNOTATION,
  storageClassNameOf,
  waitsForConsumer,
  wantsDefaultClass,
  whyUnfit,
} from "../../rules/volumes.ts";

/** On a claim: no existing volume suits, and this provisioner should make one. */
export const PROVISIONER_ANNOTATION = "volume.kubernetes.io/storage-provisioner";
const LEGACY_PROVISIONER_ANNOTATION = "volume.beta.kubernetes.io/storage-provisioner";

export type Observed = {
  readonly claim: PersistentVolumeClaim;
  /** The volume that the claim names or, if it names none, those reserved for it and the free ones of its class. */
  readonly volumes: readonly PersistentVolume[];
  readonly classes: readonly StorageClass[];
};

/** Takes a claim one write closer to being bound. Each write wakes it again, so a crash at any step loses nothing. */
export function planClaim(observed: Observed): Action[] {
  const { claim, volumes } = observed;
  if (!claim.spec.volumeName) return isBeingDeleted(claim) ? [] : findVolume(observed);
  const [volume] = volumes;
  if (isClaimBound(claim)) return keepBound(claim, volume);
  if (volume === undefined) return [];
  if (isReservedFor(volume, claim)) return bind(claim, volume);
  const { name } = volume.metadata;
  if (volume.spec.claimRef)
    return [warning(claim, "FailedBinding", `volume "${name}" already bound to a different claim.`)];
  const hasSameClass = storageClassNameOf(volume) === storageClassNameOf(claim);
  const mismatch = hasSameClass ? whyUnfit(volume, claim) : "storageClassName does not match";
  if (mismatch) return [warning(claim, "VolumeMismatch", `Cannot bind to requested volume "${name}": ${mismatch}`)];
  return bind(claim, volume);
}

function findVolume({ claim, volumes, classes }: Observed): Action[] {
  const className = storageClassNameOf(claim);
  const storageClass = classes.find(({ metadata }) => metadata.name === className);
  // For a class that waits, choosing among free volumes is the scheduler's job.
  const isDelayed = waitsForConsumer(storageClass);
  const volume = bestVolumeFor(claim, isDelayed ? volumes.filter(({ spec }) => spec.claimRef) : volumes);
  if (volume) return bind(claim, volume);

  const fallback = wantsDefaultClass(claim) ? defaultStorageClass(classes) : undefined;
  if (fallback) {
    return [
      update(PersistentVolumeClaims, { ...claim, spec: { ...claim.spec, storageClassName: fallback.metadata.name } }),
    ];
  }
  if (isDelayed && claim.metadata.annotations?.[SELECTED_NODE_ANNOTATION] === undefined) {
    return [event(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")];
  }
  if (className === "") {
    return [
      event(claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set"),
    ];
  }
  if (storageClass === undefined) {
    return [warning(claim, "ProvisioningFailed", `storageclass.storage.k8s.io "${className}" not found`)];
  }
  return requestProvisioning(claim, storageClass);
}

function requestProvisioning(claim: PersistentVolumeClaim, { provisioner }: StorageClass): Action[] {
  if (provisioner === NO_PROVISIONER) {
    return [
      warning(claim, "ProvisioningFailed", "no existing volume suits this claim, and its class has no provisioner"),
    ];
  }
  if (claim.metadata.annotations?.[PROVISIONER_ANNOTATION] === provisioner) return [];
  const request = { [PROVISIONER_ANNOTATION]: provisioner, [LEGACY_PROVISIONER_ANNOTATION]: provisioner };
  return [
    update(PersistentVolumeClaims, withMetadata(claim, { annotations: { ...claim.metadata.annotations, ...request } })),
    event(claim, "ExternalProvisioning", `Waiting for a volume to be created by the provisioner '${provisioner}'`),
  ];
}

function keepBound(claim: PersistentVolumeClaim, volume: PersistentVolume | undefined): Action[] {
  if (volume && (volume.spec.claimRef === undefined || isReservedFor(volume, claim))) return bind(claim, volume);
  if (claim.status?.phase === "Lost") return [];
  const lose = (reason: string, message: string): Action[] => [
    updateStatus(PersistentVolumeClaims, { ...claim, status: { phase: "Lost" } }),
    warning(claim, reason, message),
  ];
  if (volume) return lose("ClaimMisbound", "The volume of this claim is bound to another claim");
  return [
    consult(async (client) => {
      const exists = await client.find(PersistentVolumes, { name: claim.spec.volumeName ?? "" });
      return exists ? [] : lose("ClaimLost", "Bound claim has lost its PersistentVolume");
    }),
  ];
}

/** The volume is written first: if two claims race for it, one conflicts there and looks for another. */
function bind(claim: PersistentVolumeClaim, volume: PersistentVolume): Action[] {
  const reserved = reserveFor(volume, claim);
  if (reserved !== volume) return [update(PersistentVolumes, reserved)];
  if (volume.status?.phase !== "Bound")
    return [updateStatus(PersistentVolumes, { ...volume, status: { phase: "Bound" } })];
  if (!isClaimBound(claim)) {
    const chosen: Labels = claim.spec.volumeName ? {} : { [BOUND_BY_CONTROLLER_ANNOTATION]: "yes" };
    const annotations = { ...claim.metadata.annotations, ...chosen, [BIND_COMPLETED_ANNOTATION]: "yes" };
    const spec = { ...claim.spec, volumeName: volume.metadata.name };
    return [update(PersistentVolumeClaims, { ...withMetadata(claim, { annotations }), spec })];
  }
  if (claim.status?.phase === "Bound") return [];
  const { accessModes, capacity, volumeAttributesClassName: currentVolumeAttributesClassName } = volume.spec;
  const status = { ...claim.status, phase: "Bound", accessModes, capacity, currentVolumeAttributesClassName };
  return [updateStatus(PersistentVolumeClaims, { ...claim, status })];
}
