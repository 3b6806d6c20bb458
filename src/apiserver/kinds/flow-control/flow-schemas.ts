import { invalid, required, unsupported } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import {
  type FlowSchema,
  FlowSchemas,
  type NonResourcePolicyRule,
  type PolicyRulesWithSubjects,
  type ResourcePolicyRule,
  type Subject,
} from "../../../api/types/flowcontrol-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { NONE } from "../cells.ts";
import { withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  present,
  requiredIf,
  requiredName,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { flowStatusRules, notEnforcedWarnings } from "./common.ts";
import { FLOW_SCHEMAS, MANDATORY } from "./suggested.ts";

const VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
const SUBJECT_FIELDS = { Group: "group", ServiceAccount: "serviceAccount", User: "user" } as const;
const DEFAULT_PRECEDENCE = 1000;
const LAST_PRECEDENCE = 10_000;

function validateIdentity(
  path: string,
  { name, namespace }: { readonly name: string; readonly namespace?: string },
): FieldErrors {
  if (namespace === undefined) return present(`${path}.name`, name);
  return [
    ...(name === "*" ? VALID : requiredName(`${path}.name`, name, dnsSubdomainProblems)),
    ...requiredName(`${path}.namespace`, namespace, dnsLabelProblems),
  ];
}

function validateSubject(path: string, subject: Subject): FieldErrors {
  const { kind } = subject;
  const field = own(SUBJECT_FIELDS, kind);
  if (field === undefined) return [unsupported(`${path}.kind`, kind, Object.keys(SUBJECT_FIELDS))];
  const identity = subject[field];
  return [
    ...(identity
      ? validateIdentity(`${path}.${field}`, identity)
      : [required(`${path}.${field}`, `${field} is required when subject kind is '${kind}'`)]),
    ...Object.values(SUBJECT_FIELDS).flatMap((other) =>
      disallowedIf(
        other !== field && subject[other] !== undefined,
        `${path}.${other}`,
        `${other} is forbidden when subject kind is '${kind}'`,
      ),
    ),
  ];
}

/** Either `*` alone, or items that pass the check. */
function validateMatches(
  path: string,
  items: readonly string[] | null | undefined,
  check: (items: readonly string[]) => FieldErrors = () => VALID,
): FieldErrors {
  if (!items?.length) return [required(path, "must contain at least one value")];
  return items.includes("*")
    ? invalidIf(items.length > 1, path, items, "if '*' is present, must not specify others")
    : check(items);
}

function validateVerbs(path: string, verbs: readonly string[]): FieldErrors {
  return validateMatches(path, verbs, () =>
    verbs.every((verb) => VERBS.includes(verb)) ? VALID : [unsupported(path, verbs, VERBS)],
  );
}

function validateResourceRule(path: string, rule: ResourcePolicyRule): FieldErrors {
  const namespacesPath = `${path}.namespaces`;
  const validateNames = (names: readonly string[]): FieldErrors =>
    each(namespacesPath, names, (namePath, name) => wellFormed(namePath, name, dnsLabelProblems));
  return [
    ...validateVerbs(`${path}.verbs`, rule.verbs),
    ...validateMatches(`${path}.apiGroups`, rule.apiGroups),
    ...validateMatches(`${path}.resources`, rule.resources),
    ...(rule.clusterScope && !rule.namespaces
      ? VALID
      : validateMatches(namespacesPath, rule.namespaces, validateNames)),
  ];
}

function urlProblems(url: string): string[] {
  if (!url.startsWith("/")) return ["must start with slash"];
  if (url.includes(" ") || url.includes("//")) return ["must not contain white-space or a double slash"];
  return url.replace(/\/\*$/, "").includes("*") ? ["wildcard can only do suffix matching"] : [];
}

function validateUrlRule(path: string, { verbs, nonResourceURLs }: NonResourcePolicyRule): FieldErrors {
  const urlsPath = `${path}.nonResourceURLs`;
  return [
    ...validateVerbs(`${path}.verbs`, verbs),
    ...validateMatches(urlsPath, nonResourceURLs, (urls) =>
      each(urlsPath, urls, (urlPath, url) => wellFormed(urlPath, url, urlProblems)),
    ),
  ];
}

function validateRule(
  path: string,
  { subjects, resourceRules, nonResourceRules }: PolicyRulesWithSubjects,
): FieldErrors {
  return [
    ...present(`${path}.subjects`, subjects, "subjects must contain at least one value"),
    ...each(`${path}.subjects`, subjects, validateSubject),
    ...requiredIf(
      !resourceRules && !nonResourceRules,
      path,
      "at least one of resourceRules and nonResourceRules has to be non-empty",
    ),
    ...each(`${path}.resourceRules`, resourceRules, validateResourceRule),
    ...each(`${path}.nonResourceRules`, nonResourceRules, validateUrlRule),
  ];
}

function validate({ metadata: { name }, spec }: FlowSchema): FieldErrors {
  const precedence = spec.matchingPrecedence;
  const isAltered = MANDATORY.includes(name) && !deepEqual(spec, own(FLOW_SCHEMAS, name));
  return [
    ...inRange("spec.matchingPrecedence", precedence, 1, LAST_PRECEDENCE),
    ...invalidIf(
      precedence === 1 && name !== "exempt",
      "spec.matchingPrecedence",
      precedence,
      "only the schema named 'exempt' may have matchingPrecedence 1",
    ),
    ...oneOf("spec.distinguisherMethod.type", spec.distinguisherMethod?.type, ["ByNamespace", "ByUser"]),
    ...requiredName("spec.priorityLevelConfiguration.name", spec.priorityLevelConfiguration.name, dnsSubdomainProblems),
    ...each("spec.rules", spec.rules, validateRule),
    ...(isAltered ? [invalid("spec", spec, `spec of '${name}' must equal the fixed value`)] : VALID),
  ];
}

export const flowSchemas: Resource = defineResource<FlowSchema>({
  type: FlowSchemas,
  defaults: (schema) =>
    withFields(schema, {
      spec: withFields(schema.spec, { matchingPrecedence: schema.spec.matchingPrecedence || DEFAULT_PRECEDENCE }),
    }),
  isNewGeneration: specChanged,
  validate,
  warnings: notEnforcedWarnings,
  status: flowStatusRules(),
  columns: [
    nameColumn,
    {
      name: "PriorityLevel",
      description: "The level that its requests get.",
      cell: ({ spec }) => spec.priorityLevelConfiguration.name,
    },
    {
      name: "MatchingPrecedence",
      description: "The lowest that matches a request wins.",
      cell: ({ spec }) => spec.matchingPrecedence,
    },
    {
      name: "DistinguisherMethod",
      description: "What tells its flows apart.",
      cell: ({ spec }) => spec.distinguisherMethod?.type ?? NONE,
    },
    ageColumn,
    {
      name: "MissingPL",
      description: "Whether its priority level does not exist.",
      cell: ({ status }) => status?.conditions?.find(({ type }) => type === "Dangling")?.status ?? "?",
    },
  ],
});
