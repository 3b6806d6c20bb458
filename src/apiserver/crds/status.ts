import type {
  CustomResourceDefinitionCondition as Condition,
  CustomResourceDefinition,
  CustomResourceDefinitionStatus,
  CustomResourceDefinitionNames as Names,
} from "../../api/types/apiextensions-v1.ts";
import { isConditionTrue, withCondition } from "../../rules/conditions.ts";
import { APPROVAL_MESSAGES, approvalOf } from "./approval.ts";

const NO_NAMES: Names = { plural: "", kind: "" };

/**
 * The status that a definition should have, given the others in its group. It gets each name that none of them holds,
 * and is established once it has had them all. A later conflict keeps the old name in service.
 */
export function plannedStatus(
  definition: CustomResourceDefinition,
  others: readonly CustomResourceDefinition[],
  nowMs: number,
): CustomResourceDefinitionStatus {
  const { status } = definition;
  const held = others.map((other) => other.status?.acceptedNames ?? NO_NAMES);
  const { acceptedNames, conflict } = acceptNames(definition.spec.names, status?.acceptedNames ?? NO_NAMES, held);
  const isEstablished = conflict === undefined || isConditionTrue(status?.conditions, "Established");
  const wanted = [
    ...approvalConditions(definition),
    conflict ?? condition("NamesAccepted", true, "NoConflicts", "no conflicts found"),
    isEstablished
      ? condition("Established", true, "InitialNamesAccepted", "the initial names have been accepted")
      : condition("Established", false, "NotAccepted", "not all names are accepted"),
  ];
  const conditions = wanted.reduce((all, each) => withCondition(all, each, nowMs), status?.conditions ?? []);
  return { ...status, acceptedNames, conditions };
}

function condition(type: string, isTrue: boolean, reason: string, message: string): Condition {
  return { type, status: isTrue ? "True" : "False", reason, message };
}

function approvalConditions(definition: CustomResourceDefinition): Condition[] {
  const approval = approvalOf(definition);
  if (approval === undefined) return [];
  const isApproved = approval === "ApprovedAnnotation";
  return [condition("KubernetesAPIApprovalPolicyConformant", isApproved, approval, APPROVAL_MESSAGES[approval])];
}

function acceptNames(
  requested: Names,
  accepted: Names,
  held: readonly Names[],
): { acceptedNames: Names; conflict: Condition | undefined } {
  const resources = new Set(held.flatMap(({ plural, singular, shortNames = [] }) => [plural, singular, ...shortNames]));
  const kinds = new Set(held.flatMap(({ kind, listKind }) => [kind, listKind]));
  let conflict: Condition | undefined;

  const claim = <Field extends keyof Names>(field: Field, taken: Set<unknown>, reason: string): Names[Field] => {
    const owned: unknown[] = [accepted[field]].flat();
    const clashes = [requested[field] ?? []].flat().filter((name) => taken.has(name) && !owned.includes(name));
    if (clashes.length === 0) return requested[field];
    const message = clashes.map((name) => `"${name}" is already in use`).join(", ");
    conflict = condition("NamesAccepted", false, reason, message);
    return accepted[field];
  };
  const acceptedNames = {
    plural: claim("plural", resources, "PluralConflict"),
    singular: claim("singular", resources, "SingularConflict"),
    shortNames: claim("shortNames", resources, "ShortNamesConflict"),
    kind: claim("kind", kinds, "KindConflict"),
    listKind: claim("listKind", kinds, "ListKindConflict"),
    categories: requested.categories,
  };
  return { acceptedNames, conflict };
}
