import { isBeingDeleted } from "../../../api/object.ts";
import type { PersistentVolume, PersistentVolumeClaim } from "../../../api/types/core-v1.ts";
import { storageClassNameOf } from "../../../rules/volumes.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { UNSET } from "../cells.ts";

type Storage = PersistentVolume | PersistentVolumeClaim;

const SHORT_MODES = { ReadWriteOnce: "RWO", ReadOnlyMany: "ROX", ReadWriteMany: "RWX", ReadWriteOncePod: "RWOP" };

function describeModes(modes: readonly string[] = []): string {
  return Object.entries(SHORT_MODES)
    .flatMap(([mode, short]) => (modes.includes(mode) ? short : []))
    .join(",");
}

const statusColumn: Column<Storage> = {
  name: "Status",
  description: "Whether it is bound.",
  cell: (object) => (isBeingDeleted(object) ? "Terminating" : object.status?.phase),
};

const classColumns: readonly Column<Storage>[] = [
  { name: "StorageClass", description: "Its StorageClass.", cell: (object) => storageClassNameOf(object) },
  {
    name: "VolumeAttributesClass",
    description: "Its VolumeAttributesClass.",
    cell: ({ spec }) => spec.volumeAttributesClassName ?? UNSET,
  },
];

const volumeModeColumn: Column<Storage> = {
  name: "VolumeMode",
  priority: 1,
  description: "Filesystem or Block.",
  cell: ({ spec }) => spec.volumeMode ?? UNSET,
};

export const volumeColumns: readonly Column<PersistentVolume>[] = [
  nameColumn,
  { name: "Capacity", description: "Its size.", cell: ({ spec }) => spec.capacity?.storage ?? "0" },
  { name: "Access Modes", description: "How it can be mounted.", cell: ({ spec }) => describeModes(spec.accessModes) },
  {
    name: "Reclaim Policy",
    description: "What becomes of it when its claim is deleted.",
    cell: ({ spec }) => spec.persistentVolumeReclaimPolicy,
  },
  statusColumn,
  {
    name: "Claim",
    description: "The claim that it is bound to or kept for.",
    cell: ({ spec: { claimRef } }) => (claimRef ? `${claimRef.namespace ?? ""}/${claimRef.name ?? ""}` : ""),
  },
  ...classColumns,
  { name: "Reason", description: "Why it failed.", cell: ({ status }) => status?.reason ?? "" },
  ageColumn,
  volumeModeColumn,
];

export const claimColumns: readonly Column<PersistentVolumeClaim>[] = [
  nameColumn,
  statusColumn,
  { name: "Volume", description: "The volume that it is bound to.", cell: ({ spec }) => spec.volumeName ?? "" },
  {
    name: "Capacity",
    description: "The size of that volume.",
    cell: ({ spec, status }) => (spec.volumeName ? (status?.capacity?.storage ?? "0") : ""),
  },
  {
    name: "Access Modes",
    description: "How that volume can be mounted.",
    cell: ({ spec, status }) => (spec.volumeName ? describeModes(status?.accessModes) : ""),
  },
  ...classColumns,
  ageColumn,
  volumeModeColumn,
];
