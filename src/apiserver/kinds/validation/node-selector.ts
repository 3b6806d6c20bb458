import { invalid } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems, labelValueProblems, qualifiedNameProblems } from "../../../api/names.ts";
import type {
  NodeSelector,
  NodeSelectorRequirement,
  NodeSelectorTerm,
  Toleration,
} from "../../../api/types/core-v1.ts";
import { each, type FieldErrors, invalidIf, oneOf, present, requiredIf, VALID, wellFormed } from "./fields.ts";
import { validateSetOperator } from "./metadata.ts";

export const TAINT_EFFECTS: readonly string[] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

export function validateNodeSelector(path: string, { nodeSelectorTerms }: NodeSelector): FieldErrors {
  const termsPath = `${path}.nodeSelectorTerms`;
  return [
    ...present(termsPath, nodeSelectorTerms, "must have at least one node selector term"),
    ...each(termsPath, nodeSelectorTerms, validateNodeSelectorTerm),
  ];
}

/** A term that nodes must match, whose values must therefore be possible values of a label. */
export function validateNodeSelectorTerm(path: string, term: NodeSelectorTerm): FieldErrors {
  return [
    ...validatePreferredTerm(path, term),
    ...each(`${path}.matchExpressions`, term.matchExpressions, (requirementPath, { values }) =>
      each(`${requirementPath}.values`, values, (valuePath, value) => wellFormed(valuePath, value, labelValueProblems)),
    ),
  ];
}

export function validatePreferredTerm(path: string, term: NodeSelectorTerm): FieldErrors {
  return [
    ...each(`${path}.matchExpressions`, term.matchExpressions, validateLabelRequirement),
    ...each(`${path}.matchFields`, term.matchFields, validateFieldRequirement),
  ];
}

function validateLabelRequirement(path: string, requirement: NodeSelectorRequirement): FieldErrors {
  const { key, operator, values } = requirement;
  const operatorErrors =
    operator === "Gt" || operator === "Lt"
      ? requiredIf(
          values?.length !== 1,
          `${path}.values`,
          "must be specified single value when `operator` is 'Lt' or 'Gt'",
        )
      : validateSetOperator(path, requirement);
  return [...operatorErrors, ...wellFormed(`${path}.key`, key, qualifiedNameProblems)];
}

function validateFieldRequirement(path: string, { key, operator, values }: NodeSelectorRequirement): FieldErrors {
  const operatorErrors =
    operator === "In" || operator === "NotIn"
      ? requiredIf(
          values?.length !== 1,
          `${path}.values`,
          "must be only one value when `operator` is 'In' or 'NotIn' for node field selector",
        )
      : [invalid(`${path}.operator`, operator, "not a valid selector operator")];
  const keyErrors =
    key === "metadata.name"
      ? each(`${path}.values`, values, (valuePath, value) => wellFormed(valuePath, value, dnsSubdomainProblems))
      : [invalid(`${path}.key`, key, "not a valid field selector key")];
  return [...operatorErrors, ...keyErrors];
}

export function validateTolerations(path: string, tolerations: readonly Toleration[] | undefined): FieldErrors {
  return each(path, tolerations, validateToleration);
}

function validateToleration(path: string, toleration: Toleration): FieldErrors {
  const { key, operator = "", effect, tolerationSeconds } = toleration;
  const anyKeyDetail = 'operator must be Exists when `key` is empty, which means "match all values and all keys"';
  const isTimedWrongly = tolerationSeconds !== undefined && effect !== "NoExecute";
  return [
    ...wellFormed(`${path}.key`, key, qualifiedNameProblems),
    ...invalidIf(!key && operator !== "Exists", `${path}.operator`, operator, anyKeyDetail),
    ...invalidIf(
      isTimedWrongly,
      `${path}.effect`,
      effect ?? "",
      "effect must be 'NoExecute' when `tolerationSeconds` is set",
    ),
    ...validateTolerationOperator(`${path}.operator`, toleration),
    ...oneOf(`${path}.effect`, effect, TAINT_EFFECTS),
  ];
}

function validateTolerationOperator(path: string, { operator = "Equal", value = "" }: Toleration): FieldErrors {
  if (operator === "Exists")
    return invalidIf(value !== "", path, value, "value must be empty when `operator` is 'Exists'");
  if (operator !== "Equal") return oneOf(path, operator, ["Equal", "Exists"]);
  const problems = labelValueProblems(value);
  return problems.length === 0 ? VALID : [invalid(path, value, problems.join(";"))];
}
