import { posix } from "node:path";
import { required, unsupported } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import { formatTime } from "../../../api/time.ts";
import { type PersistentVolume, type PersistentVolumeSpec, PersistentVolumes } from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import type { WriteContext } from "../../context.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { deprecatedLabelWarnings } from "../deprecated-labels.ts";

import { withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  eachEntry,
  type FieldErrors,
  oneOf,
  requiredIf,
  requiredName,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { validateNodeSelector } from "../validation/node-selector.ts";
import { roundResources } from "../validation/resources.ts";
import { VOLUME_MODES, validateAccessModes, validateSize } from "./claim-spec.ts";
import { classAnnotationWarnings } from "./claims.ts";
import { volumeColumns } from "./columns.ts";
import { defaultVolumeSources, sourceOf, sourceWarnings, validateVolumeSources } from "./volume-sources.ts";

const MOUNT_OPTIONS_ANNOTATION = "volume.beta.kubernetes.io/mount-options";

function defaultVolume(volume: PersistentVolume): PersistentVolume {
  const spec = withDefaults(defaultVolumeSources(volume.spec), {
    persistentVolumeReclaimPolicy: "Retain",
    volumeMode: "Filesystem",
  });
  return withFields(volume, {
    spec: withFields(spec, { capacity: roundResources(spec.capacity) }),
    status: withDefaults(volume.status ?? {}, { phase: "Pending" }),
  });
}

/** Notes when the phase changes, unless the writer says so itself. */
function withPhaseTime(
  volume: PersistentVolume,
  previous: PersistentVolume | undefined,
  { server }: WriteContext,
): PersistentVolume {
  const { status = {} } = volume;
  const before = previous?.status ?? {};
  const phase = status.phase ?? "Pending";
  const stated = status.lastPhaseTransitionTime ?? before.lastPhaseTransitionTime;
  const isStale = phase !== before.phase && stated === before.lastPhaseTransitionTime;
  const lastPhaseTransitionTime = isStale ? formatTime(server.clock.nowMs()) : stated;
  return withFields(volume, { status: withFields(status, { phase, lastPhaseTransitionTime }) });
}

function validateCapacity(path: string, capacity: PersistentVolumeSpec["capacity"]): FieldErrors {
  const isStorageAlone = deepEqual(Object.keys(capacity ?? {}), ["storage"]);
  return [
    ...requiredIf(capacity === undefined, path),
    ...(isStorageAlone ? VALID : [unsupported(path, capacity, ["storage"])]),
    ...eachEntry(capacity, (name, size) => validateSize(`${path}[${name}]`, size)),
  ];
}

function validateAffinity(path: string, { nodeAffinity, local }: PersistentVolumeSpec): FieldErrors {
  if (nodeAffinity === undefined) return requiredIf(local !== undefined, path, "Local volume requires node affinity");
  if (nodeAffinity.required === undefined)
    return [required(`${path}.required`, "must specify required node constraints")];
  return validateNodeSelector(`${path}.required`, nodeAffinity.required);
}

function validateAttributesClass(
  path: string,
  { volumeAttributesClassName: name, csi }: PersistentVolumeSpec,
): FieldErrors {
  if (name === undefined) return VALID;
  return [
    ...requiredName(`${path}.volumeAttributesClassName`, name, dnsSubdomainProblems),
    ...requiredIf(csi === undefined, `${path}.csi`, "has to be specified when using volumeAttributesClassName"),
  ];
}

function validateSpec({ metadata, spec }: PersistentVolume): FieldErrors {
  const policyPath = "spec.persistentVolumeReclaimPolicy";
  const policy = spec.persistentVolumeReclaimPolicy;
  const recyclesRoot =
    policy === "Recycle" && spec.hostPath !== undefined && posix.normalize(spec.hostPath.path) === "/";
  return [
    ...validateAccessModes("spec.accessModes", spec.accessModes),
    ...validateCapacity("spec.capacity", spec.capacity),
    ...oneOf(policyPath, policy, ["Delete", "Recycle", "Retain"]),
    ...disallowedIf(recyclesRoot, policyPath, "may not be 'recycle' for a hostPath mount of '/'"),
    ...validateAffinity("spec.nodeAffinity", spec),
    ...validateVolumeSources("spec", spec, metadata.name),
    ...wellFormed("spec.storageClassName", spec.storageClassName, dnsSubdomainProblems),
    ...oneOf("spec.volumeMode", spec.volumeMode, VOLUME_MODES),
    ...validateAttributesClass("spec", spec),
  ];
}

/** In a VolumeAttachment, the spec describes a CSI volume and nothing that concerns claims. */
export function validateInlineVolumeSpec(path: string, spec: PersistentVolumeSpec): FieldErrors {
  const { persistentVolumeReclaimPolicy: policy = "Retain", volumeMode = "Filesystem" } = spec;
  const inline = "in the context of inline volumes";
  return [
    ...(["claimRef", "capacity", "nodeAffinity", "storageClassName"] as const).flatMap((field) =>
      disallowedIf(spec[field] !== undefined, `${path}.${field}`, `may not be specified ${inline}`),
    ),
    ...requiredIf(spec.csi === undefined, `${path}.csi`, `has to be specified ${inline}`),
    ...disallowedIf(policy !== "Retain", `${path}.persistentVolumeReclaimPolicy`, `may only be Retain ${inline}`),
    ...disallowedIf(volumeMode !== "Filesystem", `${path}.volumeMode`, `may only be Filesystem ${inline}`),
    ...validateAccessModes(`${path}.accessModes`, spec.accessModes),
    ...requiredIf(spec.local !== undefined && !spec.nodeAffinity, `${path}.nodeAffinity`),
    ...validateVolumeSources(path, spec, ""),
  ];
}

function validateChange(spec: PersistentVolumeSpec, before: PersistentVolumeSpec): FieldErrors {
  // The one part of a source that may be filled in later is the secret for expanding it.
  const controllerExpandSecretRef = before.csi?.controllerExpandSecretRef ?? spec.csi?.controllerExpandSecretRef;
  const allowed = { ...before, csi: before.csi && { ...before.csi, controllerExpandSecretRef } };
  const dropsAttributes =
    before.volumeAttributesClassName !== undefined && spec.volumeAttributesClassName === undefined;
  return [
    ...disallowedIf(
      !deepEqual(sourceOf(spec), sourceOf(allowed)),
      "spec.persistentvolumesource",
      "spec.persistentvolumesource is immutable after creation",
    ),
    ...unchanged("volumeMode", spec.volumeMode, before.volumeMode),
    ...(before.nodeAffinity ? unchanged("nodeAffinity", spec.nodeAffinity, before.nodeAffinity) : VALID),
    ...disallowedIf(dropsAttributes, "spec.volumeAttributesClassName", "update from non-nil value to nil is forbidden"),
  ];
}

function warnings({ metadata, spec }: PersistentVolume): string[] {
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  const hasOldOptions = own(metadata.annotations, MOUNT_OPTIONS_ANNOTATION) !== undefined;
  return [
    ...classAnnotationWarnings(metadata.annotations),
    ...(hasOldOptions
      ? [
          `metadata.annotations[${MOUNT_OPTIONS_ANNOTATION}]: deprecated since v1.31; use "mountOptions" attribute instead`,
        ]
      : []),
    ...(spec.persistentVolumeReclaimPolicy === "Recycle"
      ? [
          "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.",
        ]
      : []),

    ...terms.flatMap(({ matchExpressions }, index) =>
      deprecatedLabelWarnings(
        `spec.nodeAffinity.required.nodeSelectorTerms[${index}].matchExpressions`,
        matchExpressions,
      ),
    ),
    ...sourceWarnings(spec),
  ];
}

export const volumes: Resource = defineResource<PersistentVolume>({
  type: PersistentVolumes,
  defaults: defaultVolume,
  prepare: withPhaseTime,
  validate: (volume, previous) => [
    ...validateSpec(volume),
    ...(previous ? validateChange(volume.spec, previous.spec) : VALID),
  ],
  warnings,
  status: { prepare: withPhaseTime },
  deletion: { returnsObject: true },
  columns: volumeColumns,
});
