import type {
  DownwardAPIProjection,
  EphemeralVolumeSource,
  ObjectFieldSelector,
  ProjectedVolumeSource,
  Volume,
  VolumeProjection,
} from "../../../api/types/core-v1.ts";
import type { JsonRecord } from "../../../api/values.ts";
import { defaultClaimSpec } from "../storage/claim-spec.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import { defaultPullPolicy } from "./image.ts";

const FILE_MODE = { defaultMode: 0o644 };
const TOKEN_LIFETIME_SECONDS = 3600;

/** The same for a PersistentVolume's source. */
export const DRIVER_DEFAULTS = {
  hostPath: { type: "" },
  iscsi: { iscsiInterface: "default" },
  rbd: { pool: "rbd", user: "admin", keyring: "/etc/ceph/keyring" },
  azureDisk: { cachingMode: "ReadWrite", kind: "Shared", fsType: "ext4", readOnly: false },
  scaleIO: { storageMode: "ThinProvisioned", fsType: "xfs" },
};

export function defaultVolume(volume: Volume): Volume {
  if (sourcesOf(volume).length === 0) return { ...volume, emptyDir: {} };
  return withFields(volume, {
    secret: ifSetDefault(volume.secret, FILE_MODE),
    configMap: ifSetDefault(volume.configMap, FILE_MODE),
    downwardAPI: editIfSet(ifSetDefault(volume.downwardAPI, FILE_MODE), defaultFiles),
    projected: editIfSet(volume.projected, defaultProjected),
    hostPath: ifSetDefault(volume.hostPath, DRIVER_DEFAULTS.hostPath),
    ephemeral: editIfSet(volume.ephemeral, defaultEphemeral),
    image: editIfSet(volume.image, (image) => withDefaults(image, { pullPolicy: defaultPullPolicy(image.reference) })),
    iscsi: ifSetDefault(volume.iscsi, DRIVER_DEFAULTS.iscsi),
    rbd: ifSetDefault(volume.rbd, DRIVER_DEFAULTS.rbd),
    azureDisk: ifSetDefault(volume.azureDisk, DRIVER_DEFAULTS.azureDisk),
    scaleIO: ifSetDefault(volume.scaleIO, DRIVER_DEFAULTS.scaleIO),
  });
}

/** The names of the sources that are set, such as `emptyDir`. A valid volume has one. */
export function sourcesOf(volume: Volume): string[] {
  const fields: JsonRecord = volume;
  return Object.keys(fields).filter((field) => field !== "name" && fields[field] !== undefined);
}

export function ifSetDefault<T extends object>(source: T | undefined, defaults: Partial<T>): T | undefined {
  return source === undefined ? undefined : withDefaults(source, defaults);
}

export function defaultFieldRef<T extends { readonly fieldRef?: ObjectFieldSelector }>(holder: T): T {
  const fieldRef = ifSetDefault(holder.fieldRef, { apiVersion: "v1" });
  return fieldRef === holder.fieldRef ? holder : { ...holder, fieldRef };
}

function defaultFiles<T extends DownwardAPIProjection>(source: T): T {
  const items = editEach(source.items, defaultFieldRef);
  return items === source.items ? source : { ...source, items };
}

function defaultProjected(projected: ProjectedVolumeSource): ProjectedVolumeSource {
  const sources = projected.sources && editEach(projected.sources, defaultProjection);
  return withFields(withDefaults(projected, FILE_MODE), { sources });
}

function defaultProjection(projection: VolumeProjection): VolumeProjection {
  return withFields(projection, {
    downwardAPI: editIfSet(projection.downwardAPI, defaultFiles),
    serviceAccountToken: ifSetDefault(projection.serviceAccountToken, { expirationSeconds: TOKEN_LIFETIME_SECONDS }),
  });
}

function defaultEphemeral(source: EphemeralVolumeSource): EphemeralVolumeSource {
  const volumeClaimTemplate = editIfSet(source.volumeClaimTemplate, (template) =>
    withFields(template, { spec: defaultClaimSpec(template.spec) }),
  );
  return withFields(source, { volumeClaimTemplate });
}
