import { invalid } from "../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../api/names.ts";
import {
  type ResourceQuota,
  type ResourceQuotaSpec,
  ResourceQuotas,
  type ScopedResourceSelectorRequirement,
} from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { editIfSet, withFields } from "../validation/defaulting.ts";
import { eachEntry, type FieldErrors, invalidIf, present, wellFormed } from "../validation/fields.ts";
import { type ResourceList, roundResources } from "../validation/resources.ts";
import { isStandardQuotaResource, resourceNameProblems, validateQuantity } from "./resource-names.ts";

const POD_RESOURCES = ["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

/** The scopes, each with the standard resources that it can limit. */
const SCOPES: Readonly<Record<string, readonly string[]>> = {
  Terminating: POD_RESOURCES,
  NotTerminating: POD_RESOURCES,
  BestEffort: ["pods"],
  NotBestEffort: POD_RESOURCES,
  PriorityClass: POD_RESOURCES,
  CrossNamespacePodAffinity: POD_RESOURCES,
  VolumeAttributesClass: ["persistentvolumeclaims", "requests.storage"],
};
const SCOPES_WITH_VALUES = ["PriorityClass", "VolumeAttributesClass"];

function withRoundedAmounts(quota: ResourceQuota): ResourceQuota {
  return withFields(quota, {
    spec: withFields(quota.spec, { hard: roundResources(quota.spec.hard) }),
    status: editIfSet(quota.status, (status) =>
      withFields(status, { hard: roundResources(status.hard), used: roundResources(status.used) }),
    ),
  });
}

function quotaNameProblems(name: string): readonly string[] {
  const isUnknown = !name.includes("/") && !isStandardQuotaResource(name) && qualifiedNameProblems(name).length === 0;
  return [...resourceNameProblems(name), ...(isUnknown ? ["must be a standard resource for quota"] : [])];
}

function validateAmounts(path: string, amounts: ResourceList | undefined): FieldErrors {
  return eachEntry(amounts, (name, amount) => [
    ...wellFormed(`${path}[${name}]`, name, quotaNameProblems),
    ...validateQuantity(`${path}[${name}]`, name, amount),
  ]);
}

function validateScopes(
  path: string,
  namePath: string,
  scopes: readonly string[],
  hard: ResourceList = {},
): FieldErrors {
  const limited = Object.keys(hard).filter(isStandardQuotaResource);
  const conflicts = scopes.some((scope) => own(SCOPES, `Not${scope}`) && scopes.includes(`Not${scope}`));
  return [
    ...scopes.flatMap((scope) => {
      const allowed = own(SCOPES, scope);
      if (allowed === undefined) return [invalid(namePath, scopes, "unsupported scope")];
      return invalidIf(
        limited.some((name) => !allowed.includes(name)),
        path,
        scopes,
        "unsupported scope applied to resource",
      );
    }),
    ...invalidIf(conflicts, path, scopes, "conflicting scopes"),
  ];
}

function validateOperator(
  path: string,
  { scopeName, operator, values }: ScopedResourceSelectorRequirement,
): FieldErrors {
  const takesNoValues = own(SCOPES, scopeName) !== undefined && !SCOPES_WITH_VALUES.includes(scopeName);
  const forScope = invalidIf(
    takesNoValues && operator !== "Exists",
    `${path}.operator`,
    operator,
    `must be 'Exists' when scope is ${scopeName}`,
  );
  if (operator === "In" || operator === "NotIn") {
    return [
      ...forScope,
      ...present(
        `${path}.values`,
        values,
        "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector",
      ),
    ];
  }
  if (operator === "Exists" || operator === "DoesNotExist") {
    const detail = "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector";
    return [...forScope, ...invalidIf(values !== undefined, `${path}.values`, values, detail)];
  }
  return [invalid(`${path}.operator`, operator, "not a valid selector operator")];
}

function validateSpec({ hard, scopes = [], scopeSelector }: ResourceQuotaSpec): FieldErrors {
  const path = "spec.scopeSelector.matchExpressions";
  const requirements = scopeSelector?.matchExpressions ?? [];
  return [
    ...validateAmounts("spec.hard", hard),
    ...validateScopes("spec.scopes", "spec.scopes", scopes, hard),
    ...validateScopes(
      path,
      `${path}.scopeName`,
      requirements.map(({ scopeName }) => scopeName),
      hard,
    ),
    ...requirements.flatMap((requirement) => validateOperator(path, requirement)),
  ];
}

function validate({ spec }: ResourceQuota, previous: ResourceQuota | undefined): FieldErrors {
  if (previous === undefined) return validateSpec(spec);
  const setOf = ({ scopes }: ResourceQuotaSpec): string[] => [...new Set(scopes)].sort();
  const isChanged = !deepEqual(setOf(spec), setOf(previous.spec));
  return [...validateSpec(spec), ...invalidIf(isChanged, "spec.scopes", spec.scopes, "field is immutable")];
}

function describeUse({ status }: ResourceQuota, side: "requests" | "limits"): string {
  const names = Object.keys(status?.hard ?? {}).filter((name) => name.startsWith("limits.") === (side === "limits"));
  return names
    .sort()
    .map((name) => `${name}: ${own(status?.used, name) ?? 0}/${own(status?.hard, name)}`)
    .join(", ");
}

export const resourceQuotas: Resource = defineResource<ResourceQuota>({
  type: ResourceQuotas,
  defaults: withRoundedAmounts,
  validate,
  status: {
    validate: ({ status }) => [
      ...validateAmounts("status.hard", status?.hard),
      ...validateAmounts("status.used", status?.used),
    ],
  },
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    {
      name: "Request",
      description: "Counts and requests, as used/allowed.",
      cell: (quota) => describeUse(quota, "requests"),
    },
    { name: "Limit", description: "Limits, as used/allowed.", cell: (quota) => describeUse(quota, "limits") },
    ageColumn,
  ],
});
