import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
} from "../../api/types/core-v1.ts";
import { type Action, consult, update, updateStatus, warning } from "../../reconcile/actions.ts";
import { BOUND_BY_CONTROLLER_ANNOTATION } from "../../rules/volumes.ts";

/** On a volume: who made it, and so who deletes it. */
export const PROVISIONED_BY_ANNOTATION = "pv.kubernetes.io/provisioned-by";

/** `claim` is whichever has the name that the volume refers to. */
export type Observed = { readonly volume: PersistentVolume; readonly claim: PersistentVolumeClaim | undefined };

/** Moves a volume through every phase but Bound, which is the claim's plan's to set. */
export function planVolume({ volume, claim }: Observed): Action[] {
  const { claimRef, persistentVolumeReclaimPolicy } = volume.spec;
  if (!claimRef?.uid) return enterPhase(volume, "Available");
  if (claim?.metadata.uid !== claimRef.uid) {
    if (isReleased(volume)) return reclaim(volume);
    // Releasing may destroy data, and a new claim may not have reached the cache yet.
    return [
      consult(async (client) => {
        const live = await client.find(PersistentVolumeClaims, {
          namespace: claimRef.namespace,
          name: claimRef.name ?? "",
        });
        return live?.metadata.uid === claimRef.uid ? [] : enterPhase(volume, "Released");
      }),
    ];
  }
  if (!claim.spec.volumeName || claim.spec.volumeName === volume.metadata.name) return [];
  // The claim went to another volume.
  if (isProvisioned(volume) && persistentVolumeReclaimPolicy === "Delete") return enterPhase(volume, "Released");
  return [update(PersistentVolumes, unbound(volume))];
}

function isReleased({ status }: PersistentVolume): boolean {
  return status?.phase === "Released" || status?.phase === "Failed";
}

function isProvisioned({ metadata }: PersistentVolume): boolean {
  return metadata.annotations?.[PROVISIONED_BY_ANNOTATION] !== undefined;
}

function enterPhase(volume: PersistentVolume, phase: string, message?: string): Action[] {
  return volume.status?.phase === phase
    ? []
    : [updateStatus(PersistentVolumes, { ...volume, status: { phase, message } })];
}

/** A provisioner deletes its own volumes. Nobody can delete or scrub the storage behind any other. */
function reclaim(volume: PersistentVolume): Action[] {
  const { persistentVolumeReclaimPolicy: policy = "Retain", csi } = volume.spec;
  const isHandled = policy === "Retain" || (policy === "Delete" && (isProvisioned(volume) || csi !== undefined));
  if (isHandled || volume.status?.phase === "Failed") return [];
  const message = `no provisioner can carry out the reclaim policy ${policy}; clean up the storage and delete the volume`;
  return [...enterPhase(volume, "Failed", message), warning(volume, `VolumeFailed${policy}`, message)];
}

/** A reservation that the user made stays, by name alone. */
function unbound(volume: PersistentVolume): PersistentVolume {
  const { [BOUND_BY_CONTROLLER_ANNOTATION]: wasChosen, ...annotations } = volume.metadata.annotations ?? {};
  const claimRef = wasChosen ? undefined : { ...volume.spec.claimRef, uid: undefined };
  return { ...volume, metadata: { ...volume.metadata, annotations }, spec: { ...volume.spec, claimRef } };
}
