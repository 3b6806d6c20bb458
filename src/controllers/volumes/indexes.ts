import { keyOfRef } from "../../api/object.ts";
import type { PersistentVolume, PersistentVolumeClaim, Pod } from "../../api/types/core-v1.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { claimNamesOf, storageClassNameOf } from "../../rules/volumes.ts";

export const volumesByClaim: Indexer<PersistentVolume> = ({ spec: { claimRef } }) =>
  claimRef?.name ? [keyOfRef({ namespace: claimRef.namespace, name: claimRef.name })] : [];

export const freeVolumesByClass: Indexer<PersistentVolume> = (volume) =>
  volume.spec.claimRef === undefined ? [storageClassNameOf(volume)] : [];

export const claimsByVolume: Indexer<PersistentVolumeClaim> = ({ spec }) => (spec.volumeName ? [spec.volumeName] : []);

export const waitingClaimsByClass: Indexer<PersistentVolumeClaim> = (claim) =>
  claim.spec.volumeName ? [] : [storageClassNameOf(claim)];

export const podsByClaim: Indexer<Pod> = (pod) =>
  claimNamesOf(pod).map((name) => keyOfRef({ namespace: pod.metadata.namespace, name }));

export const volumesByAttributesClass: Indexer<PersistentVolume> = ({ spec }) =>
  spec.volumeAttributesClassName ? [spec.volumeAttributesClassName] : [];

export const claimsByAttributesClass: Indexer<PersistentVolumeClaim> = ({ spec, status }) =>
  [
    spec.volumeAttributesClassName,
    status?.currentVolumeAttributesClassName,
    status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
  ].flatMap((name) => name || []);
