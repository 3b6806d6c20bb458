/** The spec of a PersistentVolumeClaim, which pods and StatefulSets also hold as a template. */
import { invalid, required } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import { Quantity } from "../../../api/quantity.ts";
import type { PersistentVolumeClaimSpec, TypedObjectReference } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import {
  disallowedIf,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  present,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";
import { roundResources } from "../validation/resources.ts";

const ACCESS_MODES = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];

export const VOLUME_MODES: readonly string[] = ["Block", "Filesystem"];

export function defaultClaimSpec(spec: PersistentVolumeClaimSpec): PersistentVolumeClaimSpec {
  const limits = roundResources(spec.resources?.limits);
  const requests = roundResources(spec.resources?.requests);
  const isRounded = limits === spec.resources?.limits && requests === spec.resources?.requests;
  if (isRounded && spec.volumeMode !== undefined) return spec;
  return { ...spec, resources: { limits, requests }, volumeMode: spec.volumeMode ?? "Filesystem" };
}

export function validateAccessModes(path: string, modes: readonly string[] = []): FieldErrors {
  const mixesExclusive =
    modes.includes("ReadWriteOncePod") &&
    modes.some((mode) => mode !== "ReadWriteOncePod" && ACCESS_MODES.includes(mode));
  return [
    ...present(path, modes, "at least 1 access mode is required"),
    ...modes.flatMap((mode) => oneOf(path, mode, ACCESS_MODES)),
    ...disallowedIf(mixesExclusive, path, "may not use ReadWriteOncePod with other access modes"),
  ];
}

export function validateSize(path: string, size: string | undefined): FieldErrors {
  if (size === undefined) return [required(path)];
  return invalidIf(Quantity.parse(size).sign() <= 0, path, size, "must be greater than zero");
}

function validateSource(path: string, { apiGroup, kind, name, namespace }: TypedObjectReference): FieldErrors {
  const needsGroup = !apiGroup && kind !== "PersistentVolumeClaim";
  return [
    ...present(`${path}.name`, name),
    ...present(`${path}.kind`, kind),
    ...invalidIf(needsGroup, path, kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup"),
    ...wellFormed(`${path}.apiGroup`, apiGroup || undefined, dnsSubdomainProblems),
    ...wellFormed(`${path}.namespace`, namespace || undefined, dnsLabelProblems),
  ];
}

function validateSourcesAgree(path: string, { dataSource, dataSourceRef }: PersistentVolumeClaimSpec): FieldErrors {
  if (!dataSource || !dataSourceRef) return VALID;
  if (dataSourceRef.namespace) {
    return [invalid(path, `${path}.dataSource`, "may not be specified when dataSourceRef.namespace is specified")];
  }
  const differ = (["apiGroup", "kind", "name"] as const).some((field) => dataSource[field] !== dataSourceRef[field]);
  return invalidIf(differ, path, `${path}.dataSource`, "must match dataSourceRef");
}

export function validateClaimSpec(path: string, spec: PersistentVolumeClaimSpec): FieldErrors {
  return [
    ...validateAccessModes(`${path}.accessModes`, spec.accessModes),
    ...validateLabelSelector(`${path}.selector`, spec.selector),
    ...validateSize(`${path}.resources[storage]`, own(spec.resources?.requests, "storage")),
    ...wellFormed(`${path}.storageClassName`, spec.storageClassName || undefined, dnsSubdomainProblems),
    ...oneOf(`${path}.volumeMode`, spec.volumeMode, VOLUME_MODES),
    ...optional(`${path}.dataSource`, spec.dataSource, validateSource),
    ...optional(`${path}.dataSourceRef`, spec.dataSourceRef, validateSource),
    ...validateSourcesAgree(path, spec),
    ...wellFormed(
      `${path}.volumeAttributesClassName`,
      spec.volumeAttributesClassName || undefined,
      dnsSubdomainProblems,
    ),
  ];
}
