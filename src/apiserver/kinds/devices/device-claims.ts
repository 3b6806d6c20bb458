import { isBeingDeleted } from "../../../api/object.ts";
import { Namespaces } from "../../../api/types/core-v1.ts";
import type { ObjectMeta } from "../../../api/types/meta-v1.ts";
import {
  type DeviceClass,
  DeviceClasses,
  type ResourceClaim,
  ResourceClaims,
  type ResourceClaimTemplate,
  ResourceClaimTemplates,
} from "../../../api/types/resource-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import type { RequestContext } from "../../context.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { listOr } from "../cells.ts";
import { withMetadataKept } from "../status-only.ts";
import { storedOnly } from "../stored-only.ts";
import { withFields } from "../validation/defaulting.ts";
import { disallowedIf, type FieldErrors, unchanged, VALID } from "../validation/fields.ts";
import { validateAnnotations, validateLabels } from "../validation/metadata.ts";
import { validateClaimStatus, withoutDeallocated, withoutDisabledStatus } from "./claim-status.ts";
import { atMost } from "./limits.ts";
import {
  defaultRequests,
  MAX_ITEMS,
  validateClaimedDevices,
  validateConfiguration,
  validateSelectors,
  withoutDisabledRequests,
} from "./requests.ts";

const ADMIN_LABEL = "resource.kubernetes.io/admin-access";

/** Admin access reaches devices that others are using, so the namespace has to be marked as trusted with it. */
function validateAdminAccess(
  pathOf: (index: number) => string,
  uses: readonly ({ readonly adminAccess?: boolean } | undefined)[] | undefined,
  { server, request }: RequestContext,
): FieldErrors {
  const index = uses?.findIndex((use) => use?.adminAccess) ?? -1;
  if (index === -1) return VALID;
  const labels = server.reader.get(Namespaces, { name: request.namespace ?? "" })?.metadata.labels;
  const detail = `admin access to devices requires the \`${ADMIN_LABEL}: true\` label on the containing namespace`;
  return disallowedIf(labels?.[ADMIN_LABEL] !== "true", `${pathOf(index)}.adminAccess`, detail);
}

function validateRequestedAccess({ devices }: ResourceClaim["spec"], context: RequestContext): FieldErrors {
  const uses = devices?.requests?.map(({ exactly }) => exactly);
  return validateAdminAccess((index) => `spec.devices.requests[${index}]`, uses, context);
}

function validateStatus(
  claim: ResourceClaim,
  previous: ResourceClaim | undefined,
  context: RequestContext,
): FieldErrors {
  const hadAccess = previous?.status?.allocation?.devices?.results?.some(({ adminAccess }) => adminAccess);
  const granted = hadAccess ? undefined : claim.status?.allocation?.devices?.results;
  return [
    ...validateAdminAccess((index) => `status.allocation.devices.results[${index}]`, granted, context),
    ...validateClaimStatus(claim, previous),
  ];
}

function stateOf(claim: ResourceClaim): string {
  const { allocation, reservedFor } = claim.status ?? {};
  const states = { deleted: isBeingDeleted(claim), allocated: allocation, reserved: reservedFor };
  return listOr(
    Object.entries(states).flatMap(([state, holds]) => (holds ? state : [])),
    "pending",
  );
}

export const resourceClaims: Resource = defineResource<ResourceClaim>({
  type: ResourceClaims,
  warnings: storedOnly("ResourceClaims", "allocates no devices"),
  defaults: (claim) => withFields(claim, { spec: defaultRequests(claim.spec) }),
  prepare: (claim) => ({ ...claim, spec: withoutDisabledRequests(claim.spec) }),
  validate: ({ spec }, previous, context) => [
    ...(previous ? unchanged("spec", spec, previous.spec) : validateRequestedAccess(spec, context)),
    ...validateClaimedDevices("spec.devices", spec.devices),
  ],
  status: {
    prepare: (claim, previous) =>
      withoutDeallocated(withoutDisabledStatus(withMetadataKept(claim, previous)), previous),
    validate: validateStatus,
  },
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    { name: "State", description: "Whether it has devices, and whether they are in use.", cell: stateOf },
    ageColumn,
  ],
});

function validateTemplateMetadata(path: string, { labels, annotations, ...others }: ObjectMeta = {}): FieldErrors {
  return [
    ...validateLabels(`${path}.labels`, labels),
    ...validateAnnotations(`${path}.annotations`, annotations),
    ...Object.entries(others).flatMap(([field, value]) =>
      disallowedIf(Boolean(value), `${path}.${field === "uid" ? "uID" : field}`, "cannot be set"),
    ),
  ];
}

export const resourceClaimTemplates: Resource = defineResource<ResourceClaimTemplate>({
  type: ResourceClaimTemplates,
  warnings: storedOnly("ResourceClaimTemplates", "allocates no devices"),
  defaults: (template) =>
    withFields(template, { spec: withFields(template.spec, { spec: defaultRequests(template.spec.spec) }) }),
  prepare: (template) => ({
    ...template,
    spec: { ...template.spec, spec: withoutDisabledRequests(template.spec.spec) },
  }),
  validate: ({ spec }, previous, context) => [
    ...(previous ? unchanged("spec", spec, previous.spec) : validateRequestedAccess(spec.spec, context)),
    ...validateTemplateMetadata("spec.metadata", spec.metadata),
    ...validateClaimedDevices("spec.spec.devices", spec.spec.devices),
  ],
  deletion: { returnsObject: true },
  columns: [nameColumn, ageColumn],
});

export const deviceClasses: Resource = defineResource<DeviceClass>({
  type: DeviceClasses,
  warnings: storedOnly("DeviceClasses", "allocates no devices"),
  // Standing in for an extended resource is off by default.
  prepare: (deviceClass) =>
    withFields(deviceClass, { spec: withFields(deviceClass.spec, { extendedResourceName: undefined }) }),
  isNewGeneration: specChanged,
  validate: ({ spec }) => [
    ...validateSelectors("spec.selectors", spec.selectors),
    ...atMost("spec.config", spec.config, MAX_ITEMS, validateConfiguration),
  ],
  deletion: { returnsObject: true },
  columns: [nameColumn, ageColumn],
});
