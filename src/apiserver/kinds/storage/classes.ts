import { duplicate, tooLong } from "../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../api/names.ts";
import type { TopologySelectorTerm } from "../../../api/types/core-v1.ts";
import {
  type StorageClass,
  StorageClasses,
  type VolumeAttributesClass,
  VolumeAttributesClasses,
} from "../../../api/types/storage-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { defaultStorageClass } from "../../../rules/volumes.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { deprecatedLabelWarnings } from "../deprecated-labels.ts";
import { storedOnly } from "../stored-only.ts";
import { withDefaults } from "../validation/defaulting.ts";
import {
  disallowedIf,
  duplicates,
  each,
  eachEntry,
  type FieldErrors,
  invalidIf,
  isRepeat,
  oneOf,
  present,
  requiredIf,
  requiredName,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";

const MAX_PARAMETERS = 512;
const MAX_PARAMETERS_BYTES = 256 * 1024;

export function textBytesOf(map: Readonly<Record<string, string>> = {}): number {
  return Buffer.byteLength(Object.entries(map).flat().join(""));
}

function validateProvisioner(path: string, name: string): FieldErrors {
  return requiredName(path, name, (text) => qualifiedNameProblems(text.toLowerCase()));
}

function validateParameters(parameters: StorageClass["parameters"]): FieldErrors {
  if (Object.keys(parameters ?? {}).length > MAX_PARAMETERS) return [tooLong("parameters", MAX_PARAMETERS)];
  return [
    ...eachEntry(parameters, (key) => invalidIf(key === "", "parameters", key, "field can not be empty.")),
    ...(textBytesOf(parameters) > MAX_PARAMETERS_BYTES ? [tooLong("parameters", MAX_PARAMETERS_BYTES)] : VALID),
  ];
}

function validateTopologies(terms: readonly TopologySelectorTerm[] | undefined): FieldErrors {
  // A term without requirements says nothing, which counts as said already.
  const seen = new Set([""]);
  return each("allowedTopologies", terms, (termPath, { matchLabelExpressions: requirements = [] }) => {
    const path = `${termPath}.matchLabelExpressions`;
    const meaning = requirements
      .map(({ key, values }) => JSON.stringify([key, values?.toSorted()]))
      .sort()
      .join();
    return [
      ...each(path, requirements, (requirementPath, { key, values }) => [
        ...present(`${requirementPath}.values`, values),
        ...duplicates(`${requirementPath}.values`, values, (value) => value),
        ...wellFormed(`${requirementPath}.key`, key, qualifiedNameProblems),
      ]),
      ...duplicates(path, requirements, ({ key }) => key, ".key"),
      ...(isRepeat(seen, meaning) ? [duplicate(path, "")] : VALID),
    ];
  });
}

function noUpdates<T extends object>(
  object: T,
  previous: T | undefined,
  fields: readonly (keyof T & string)[],
): FieldErrors {
  if (previous === undefined) return VALID;
  return fields.flatMap((field) =>
    disallowedIf(!deepEqual(object[field], previous[field]), field, `updates to ${field} are forbidden.`),
  );
}

function validateStorageClass(storageClass: StorageClass, previous: StorageClass | undefined): FieldErrors {
  const { reclaimPolicy, volumeBindingMode } = storageClass;
  return [
    ...validateProvisioner("provisioner", storageClass.provisioner),
    ...validateParameters(storageClass.parameters),
    ...oneOf("reclaimPolicy", reclaimPolicy || undefined, ["Delete", "Retain"]),
    ...oneOf("volumeBindingMode", volumeBindingMode, ["Immediate", "WaitForFirstConsumer"]),
    ...validateTopologies(storageClass.allowedTopologies),
    ...noUpdates(storageClass, previous, ["parameters", "provisioner", "reclaimPolicy"]),
    ...(previous ? unchanged("volumeBindingMode", volumeBindingMode, previous.volumeBindingMode) : VALID),
  ];
}

export const storageClasses: Resource = defineResource<StorageClass>({
  type: StorageClasses,
  defaults: (storageClass) => withDefaults(storageClass, { reclaimPolicy: "Delete", volumeBindingMode: "Immediate" }),
  validate: validateStorageClass,
  warnings: ({ allowedTopologies = [] }) =>
    allowedTopologies.flatMap(({ matchLabelExpressions }, index) =>
      deprecatedLabelWarnings(`allowedTopologies[${index}].matchLabelExpressions`, matchLabelExpressions),
    ),
  deletion: { returnsObject: true },
  columns: [
    {
      ...nameColumn,
      cell: (storageClass) => storageClass.metadata.name + (defaultStorageClass([storageClass]) ? " (default)" : ""),
    },
    { name: "Provisioner", description: "What makes its volumes.", cell: ({ provisioner }) => provisioner },
    {
      name: "ReclaimPolicy",
      description: "What becomes of a volume when its claim is deleted.",
      cell: ({ reclaimPolicy }) => reclaimPolicy,
    },
    {
      name: "VolumeBindingMode",
      description: "Whether a claim waits for its first pod.",
      cell: ({ volumeBindingMode }) => volumeBindingMode,
    },
    {
      name: "AllowVolumeExpansion",
      description: "Whether its claims may grow.",
      cell: ({ allowVolumeExpansion }) => allowVolumeExpansion ?? false,
    },
    ageColumn,
  ],
});

export const volumeAttributesClasses: Resource = defineResource<VolumeAttributesClass>({
  type: VolumeAttributesClasses,
  warnings: storedOnly("VolumeAttributesClasses", "modifies no volumes"),
  validate: (attributes, previous) => [
    ...validateProvisioner("driverName", attributes.driverName),
    ...requiredIf(attributes.parameters === undefined, "parameters", "must contain at least one key/value pair"),
    ...validateParameters(attributes.parameters),
    ...noUpdates(attributes, previous, ["driverName", "parameters"]),
  ],
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    {
      name: "DriverName",
      description: "The CSI driver that reads its parameters.",
      cell: ({ driverName }) => driverName,
    },
    ageColumn,
  ],
});
