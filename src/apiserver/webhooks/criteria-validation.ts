/** Validation of what webhooks and policies share: rules, selectors, match conditions and expressions. */
import { invalid, required, tooMany } from "../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../api/names.ts";
import type { MatchCondition, MatchResources, RuleWithOperations } from "../../api/types/admissionregistration-v1.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  present,
  requiredName,
  VALID,
} from "../kinds/validation/fields.ts";
import { validateLabelSelector } from "../kinds/validation/metadata.ts";
import { compileExpression, type Declarations } from "./expressions.ts";

export const FAILURE_POLICIES: readonly string[] = ["Fail", "Ignore"];
const OPERATIONS = ["*", "CONNECT", "CREATE", "DELETE", "UPDATE"];
const MAX_MATCH_CONDITIONS = 64;

export function validateSelection(path: string, criteria: MatchResources): FieldErrors {
  return [
    ...oneOf(`${path}.matchPolicy`, criteria.matchPolicy, ["Equivalent", "Exact"]),
    ...validateLabelSelector(`${path}.namespaceSelector`, criteria.namespaceSelector),
    ...validateLabelSelector(`${path}.objectSelector`, criteria.objectSelector),
  ];
}

export function validateRule(path: string, rule: RuleWithOperations): FieldErrors {
  return [
    ...listOrWildcard(`${path}.operations`, rule.operations, "operations"),
    ...each(`${path}.operations`, rule.operations, (at, operation) => oneOf(at, operation, OPERATIONS)),
    ...listOrWildcard(`${path}.apiGroups`, rule.apiGroups, "API groups"),
    ...listOrWildcard(`${path}.apiVersions`, rule.apiVersions, "API versions"),
    ...each(`${path}.apiVersions`, rule.apiVersions, (at, version) => present(at, version)),
    ...validateResources(`${path}.resources`, rule.resources),
    ...oneOf(`${path}.scope`, rule.scope, ["*", "Cluster", "Namespaced"]),
  ];
}

function listOrWildcard(path: string, values: readonly string[] | undefined, noun: string): FieldErrors {
  if (!values?.length) return [required(path)];
  const isMixed = values.length > 1 && values.includes("*");
  return invalidIf(isMixed, path, values, `if '*' is present, must not specify other ${noun}`);
}

/** No entry may be covered by a wildcard in another. */
function validateResources(path: string, resources: readonly string[] = []): FieldErrors {
  const overlaps = each(path, resources, (at, entry, index) => {
    if (entry === "") return [required(at)];
    const [plural, subresource] = entry.split("/");
    const wildcards = subresource === undefined ? [] : [`${plural}/*`, `*/${subresource}`];
    const covering = wildcards.filter((wildcard) => resources.slice(0, index).includes(wildcard));
    return covering.map((wildcard) => invalid(at, entry, `if '${wildcard}' is present, must not specify ${entry}`));
  });
  // Kubernetes looks only at the last entry without a subresource, and so accepts ["pods", "*"].
  const lastPlain = resources.findLast((entry) => entry !== "" && !entry.includes("/"));
  const hasPlainBesideWildcard = resources.includes("*") && lastPlain !== "*";
  const hasOthersBesideAll = resources.length > 1 && resources.includes("*/*");
  return [
    ...present(path, resources),
    ...overlaps,
    ...invalidIf(hasOthersBesideAll, path, resources, "if '*/*' is present, must not specify other resources"),
    ...invalidIf(
      hasPlainBesideWildcard,
      path,
      resources,
      "if '*' is present, must not specify other resources without subresources",
    ),
  ];
}

export function validateExpression(
  path: string,
  source: string,
  declarations: Declarations,
  ...resultTypes: string[]
): FieldErrors {
  if (source.trim() === "") return [required(path, "expression is not specified")];
  const { error } = compileExpression(source, declarations, ...resultTypes);
  return error === undefined ? VALID : [invalid(path, source, error)];
}

export function validateMatchConditions(
  path: string,
  conditions: readonly MatchCondition[] | undefined,
  declarations: Declarations,
): FieldErrors {
  const count = conditions?.length ?? 0;
  return [
    ...(count > MAX_MATCH_CONDITIONS ? [tooMany(path, count, MAX_MATCH_CONDITIONS)] : []),
    ...each(path, conditions, (at, { name, expression }) => [
      ...validateExpression(`${at}.expression`, expression, declarations, "bool"),
      ...requiredName(`${at}.name`, name, qualifiedNameProblems),
    ]),
    ...duplicates(path, conditions, ({ name }) => name || undefined, ".name"),
  ];
}
