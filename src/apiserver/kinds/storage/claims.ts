import { qualifiedNameProblems } from "../../../api/names.ts";
import {
  type PersistentVolumeClaim as Claim,
  type PersistentVolumeClaimSpec as ClaimSpec,
  PersistentVolumeClaims,
} from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";

import { defineResource, type Resource } from "../../resource.ts";
import { fractionalBytes } from "../pods/container-warnings.ts";
import { withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  eachEntry,
  type FieldErrors,
  oneOf,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { compareAmounts, isNativeResource, roundResources, validateAmount } from "../validation/resources.ts";
import { defaultClaimSpec, validateClaimSpec } from "./claim-spec.ts";
import { claimColumns } from "./columns.ts";

const STORAGE_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";
const RESIZE_STATES = [
  "ControllerResizeInProgress",
  "ControllerResizeInfeasible",
  "NodeResizeInProgress",
  "NodeResizeInfeasible",
  "NodeResizePending",
];

function withDefaults(claim: Claim): Claim {
  const { status = {} } = claim;
  return withFields(claim, {
    spec: defaultClaimSpec(claim.spec),
    status: withFields(status, {
      phase: status.phase ?? "Pending",
      capacity: roundResources(status.capacity),
      allocatedResources: roundResources(status.allocatedResources),
    }),
  });
}

/** `dataSource` ignores all but claims and snapshots. `dataSourceRef` takes any kind. Each mirrors the other. */
function withBothSources(spec: ClaimSpec, previous: ClaimSpec | undefined): ClaimSpec {
  const { dataSource: source, dataSourceRef: reference } = spec;
  if (reference) {
    // A source in another namespace needs a feature that is off by default.
    if (reference.namespace && !previous?.dataSourceRef)
      return withBothSources({ ...spec, dataSourceRef: undefined }, previous);
    const mirrored = { apiGroup: reference.apiGroup, kind: reference.kind, name: reference.name };
    return { ...spec, dataSource: source ?? (reference.namespace ? undefined : mirrored) };
  }
  if (source === undefined) return spec;
  const isClaim = source.kind === "PersistentVolumeClaim" && !source.apiGroup;
  const isSnapshot = source.kind === "VolumeSnapshot" && source.apiGroup === "snapshot.storage.k8s.io";
  return isClaim || isSnapshot || previous?.dataSource
    ? { ...spec, dataSourceRef: source }
    : { ...spec, dataSource: undefined };
}

function prepare(claim: Claim, previous: Claim | undefined): Claim {
  return {
    ...claim,
    spec: withBothSources(claim.spec, previous?.spec),
    status: previous?.status ?? { phase: "Pending" },
  };
}

export function requestedSize({ spec }: Claim): string {
  return spec.resources?.requests?.storage ?? "0";
}

function annotatedClass({ metadata }: Claim): string | undefined {
  return own(metadata.annotations, STORAGE_CLASS_ANNOTATION);
}

/** A claim without a class may be given one, as long as that agrees with the older annotation. */
function gainsClass(claim: Claim, previous: Claim): boolean {
  const name = claim.spec.storageClassName;
  return (
    previous.spec.storageClassName === undefined && name !== undefined && (annotatedClass(previous) ?? name) === name
  );
}

/** The previous spec, with those changes of this update that are allowed. */
function allowedSpec(claim: Claim, previous: Claim): ClaimSpec {
  const { spec } = claim;
  const before = previous.spec;
  const resized = { ...before.resources, requests: { ...before.resources?.requests, storage: requestedSize(claim) } };
  return {
    ...before,
    volumeName: before.volumeName ?? spec.volumeName,
    storageClassName: gainsClass(claim, previous) ? spec.storageClassName : before.storageClassName,
    ...(claim.status?.phase === "Bound" && {
      resources: resized,
      volumeAttributesClassName: spec.volumeAttributesClassName,
    }),
  };
}

function validateChange(claim: Claim, previous: Claim): FieldErrors {
  const { spec, status } = claim;
  const size = requestedSize(claim);
  const shrinks =
    compareAmounts(size, requestedSize(previous)) < 0 && compareAmounts(size, status?.capacity?.storage ?? "0") <= 0;
  const movesAnnotation = gainsClass(claim, previous) && annotatedClass(claim) === undefined;
  const dropsAttributes =
    spec.volumeAttributesClassName !== previous.spec.volumeAttributesClassName &&
    !spec.volumeAttributesClassName &&
    status?.currentVolumeAttributesClassName !== undefined;
  const fixed =
    "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
  return [
    ...(movesAnnotation
      ? VALID
      : unchanged(
          `metadata.annotations.${STORAGE_CLASS_ANNOTATION}`,
          annotatedClass(claim) ?? "",
          annotatedClass(previous) ?? "",
        )),
    ...disallowedIf(!deepEqual(spec, allowedSpec(claim, previous)), "spec", fixed),
    ...disallowedIf(shrinks, "spec.resources.requests.storage", "field can not be less than status.capacity"),
    ...unchanged("volumeMode", spec.volumeMode, previous.spec.volumeMode),
    ...disallowedIf(
      dropsAttributes,
      "spec.volumeAttributesClassName",
      "may not be removed once the volume has a class",
    ),
  ];
}

function validateResizedName(path: string, name: string): FieldErrors {
  const malformed = wellFormed(path, name, qualifiedNameProblems);
  return malformed.length === 0 && isNativeResource(name) ? oneOf(path, name, ["storage"]) : malformed;
}

function validateStatus({ status = {} }: Claim): FieldErrors {
  const [sizesPath, statesPath] = ["status.allocatedResources", "status.allocatedResourceStatuses"];
  return [
    ...eachEntry(status.capacity, (name, amount) => validateAmount(`status.capacity[${name}]`, "storage", amount)),
    ...eachEntry(status.allocatedResources, (name, amount) => [
      ...validateResizedName(sizesPath, name),
      ...validateAmount(`${sizesPath}[${name}]`, "storage", amount),
    ]),
    ...eachEntry(status.allocatedResourceStatuses, (name, state) => [
      ...validateResizedName(statesPath, name),
      ...oneOf(statesPath, state, RESIZE_STATES),
    ]),
  ];
}

export function classAnnotationWarnings(annotations: Claim["metadata"]["annotations"]): string[] {
  if (own(annotations, STORAGE_CLASS_ANNOTATION) === undefined) return [];
  return [
    `metadata.annotations[${STORAGE_CLASS_ANNOTATION}]: deprecated since v1.8; use "storageClassName" attribute instead`,
  ];
}

export const claims: Resource = defineResource<Claim>({
  type: PersistentVolumeClaims,
  defaults: withDefaults,
  prepare,
  validate: (claim, previous) => [
    ...validateClaimSpec("spec", claim.spec),
    ...(previous ? validateChange(claim, previous) : VALID),
  ],
  warnings: ({ metadata, spec: { resources } }) => [
    ...classAnnotationWarnings(metadata.annotations),
    ...fractionalBytes("spec.resources.requests[storage]", resources?.requests?.storage),
    ...fractionalBytes("spec.resources.limits[storage]", resources?.limits?.storage),
  ],
  status: { validate: validateStatus },
  deletion: { returnsObject: true },
  columns: claimColumns,
});
