import { invalid, unsupported } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems, pathSegmentProblems } from "../../../api/names.ts";
import type { LabelSelector } from "../../../api/types/meta-v1.ts";
import {
  type ClusterRole,
  ClusterRoles,
  type PolicyRule,
  type RoleBinding,
  Roles,
  type Subject,
} from "../../../api/types/rbac-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  present,
  requiredIf,
  requiredName,
  wellFormed,
} from "../../kinds/validation/fields.ts";
import { validateLabelSelector } from "../../kinds/validation/metadata.ts";

export function validateRole({ kind, rules, aggregationRule }: ClusterRole): FieldErrors {
  return [
    ...each("rules", rules, (path, rule) => validateRule(path, rule, kind === Roles.kind)),
    ...optional("aggregationRule.clusterRoleSelectors", aggregationRule, (path, { clusterRoleSelectors }) => [
      ...present(path, clusterRoleSelectors, "at least one clusterRoleSelector required if aggregationRule is non-nil"),
      ...each(path, clusterRoleSelectors, validateSelector),
    ]),
  ];
}

function validateRule(path: string, rule: PolicyRule, isNamespaced: boolean): FieldErrors {
  const { verbs, apiGroups, resources, resourceNames, nonResourceURLs: urls } = rule;
  const verbErrors = present(`${path}.verbs`, verbs, "verbs must contain at least one value");
  if (!urls?.length) {
    return [
      ...verbErrors,
      ...present(`${path}.apiGroups`, apiGroups, "resource rules must supply at least one api group"),
      ...present(`${path}.resources`, resources, "resource rules must supply at least one resource"),
    ];
  }
  const isMixed = [apiGroups, resources, resourceNames].some((values) => values?.length);
  const urlsPath = `${path}.nonResourceURLs`;
  return [
    ...verbErrors,
    ...invalidIf(isNamespaced, urlsPath, urls, "namespaced rules cannot apply to non-resource URLs"),
    ...invalidIf(isMixed, urlsPath, urls, "rules cannot apply to both regular resources and non-resource URLs"),
  ];
}

function validateSelector(path: string, selector: LabelSelector): FieldErrors {
  const errors = validateLabelSelector(path, selector);
  return errors.length > 0 ? [...errors, invalid(path, null, "invalid label selector.")] : errors;
}

export function validateBinding(binding: RoleBinding, previous: RoleBinding | undefined): FieldErrors {
  const { roleRef, subjects, metadata } = binding;
  const isNamespaced = Boolean(metadata.namespace);
  const isRepointed = previous !== undefined && !deepEqual(roleRef, previous.roleRef);
  return [
    ...oneOf("roleRef.apiGroup", roleRef.apiGroup, [Roles.group]),
    ...oneOf("roleRef.kind", roleRef.kind, isNamespaced ? [Roles.kind, ClusterRoles.kind] : [ClusterRoles.kind]),
    ...requiredName("roleRef.name", roleRef.name, pathSegmentProblems),
    ...each("subjects", subjects, (path, subject) => validateSubject(path, subject, isNamespaced)),
    ...invalidIf(isRepointed, "roleRef", roleRef, "cannot change roleRef"),
  ];
}

function validateSubject(path: string, subject: Subject, isNamespaced: boolean): FieldErrors {
  const { kind, name, namespace, apiGroup = "" } = subject;
  const nameErrors = present(`${path}.name`, name);
  if (kind === "User" || kind === "Group")
    return [...nameErrors, ...oneOf(`${path}.apiGroup`, apiGroup, [Roles.group])];
  if (kind !== "ServiceAccount") {
    return [...nameErrors, unsupported(`${path}.kind`, kind, ["ServiceAccount", "User", "Group"])];
  }
  return [
    ...nameErrors,
    ...wellFormed(`${path}.name`, name || undefined, dnsSubdomainProblems),
    ...oneOf(`${path}.apiGroup`, apiGroup, [""]),
    ...requiredIf(!isNamespaced && !namespace, `${path}.namespace`),
  ];
}
