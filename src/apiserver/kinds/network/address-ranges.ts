import { required } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems, pathSegmentProblems } from "../../../api/names.ts";
import {
  type IPAddress,
  IPAddresses,
  type ParentReference,
  type ServiceCIDR,
  ServiceCIDRs,
} from "../../../api/types/networking-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { listOr } from "../cells.ts";
import { withMetadataKept } from "../status-only.ts";
import { each, type FieldErrors, invalidIf, requiredName, unchanged, wellFormed } from "../validation/fields.ts";
import { canonicalCidr, canonicalIpProblems, isOnePerFamily } from "./addresses.ts";

function validateParent(path: string, parent: ParentReference | undefined): FieldErrors {
  if (!parent) return [required(path)];
  return [
    ...wellFormed(`${path}.group`, parent.group, dnsSubdomainProblems),
    ...requiredName(`${path}.resource`, parent.resource, pathSegmentProblems),
    ...requiredName(`${path}.name`, parent.name, pathSegmentProblems),
    ...wellFormed(`${path}.namespace`, parent.namespace, pathSegmentProblems),
  ];
}

function describeParent({ group, resource, namespace, name }: ParentReference): string {
  const type = group ? `${resource}.${group}` : resource;
  return [type.toLowerCase(), namespace, name].filter(Boolean).join("/");
}

export const ipAddresses: Resource = defineResource<IPAddress>({
  type: IPAddresses,
  nameProblems: canonicalIpProblems,
  validate: ({ spec: { parentRef } }, previous) => [
    ...validateParent("spec.parentRef", parentRef),
    ...(previous ? unchanged("spec.parentRef", parentRef, previous.spec.parentRef) : []),
  ],
  columns: [
    nameColumn,
    {
      name: "ParentRef",
      description: "What the address belongs to.",
      cell: ({ spec }) => describeParent(spec.parentRef),
    },
  ],
});

function validateRanges(path: string, cidrs: readonly string[]): FieldErrors {
  if (cidrs.length === 0) return [required(path, "at least one CIDR required")];
  if (cidrs.length > 2) return invalidIf(true, path, cidrs, "may only hold up to 2 values");
  return [
    ...each(path, cidrs, canonicalCidr),
    ...invalidIf(!isOnePerFamily(cidrs), path, cidrs, "may specify no more than one IP for each IP family"),
  ];
}

/** The one change allowed is to add a range of the other family. */
function validateServiceCidr({ spec: { cidrs = [] } }: ServiceCIDR, previous: ServiceCIDR | undefined): FieldErrors {
  const path = "spec.cidrs";
  if (previous === undefined) return validateRanges(path, cidrs);
  const before = previous.spec.cidrs ?? [];
  const addsFamily = before.length === 1 && cidrs.length === 2;
  if (!addsFamily && cidrs.length !== before.length) return unchanged(path, cidrs, before);
  const changed = each(path, before, (itemPath, cidr, index) => unchanged(itemPath, cidrs[index], cidr));
  return addsFamily ? [...changed, ...validateRanges(path, cidrs)] : changed;
}

export const serviceCidrs: Resource = defineResource<ServiceCIDR>({
  type: ServiceCIDRs,
  validate: validateServiceCidr,
  status: { keptOnCreate: true, prepare: withMetadataKept },
  columns: [
    nameColumn,
    {
      name: "CIDRs",
      description: "The ranges that cluster IPs are taken from.",
      cell: ({ spec }) => listOr(spec.cidrs, ""),
    },
    ageColumn,
  ],
});
