/** Finds the expressions of a policy that cannot work on the kinds that it matches. They are reported, not refused. */
import type {
  ExpressionWarning,
  NamedRuleWithOperations,
  ValidatingAdmissionPolicySpec,
} from "../../api/types/admissionregistration-v1.ts";
import { DYN } from "../cel/types.ts";
import type { Resource } from "../resource.ts";
import { compilePolicy } from "./compile.ts";
import { typeOfResource } from "./object-types.ts";

const MAX_KINDS = 10;

/** Only what a rule spells out is checked: a wildcard or a subresource names no kind. */
function spellsOut({ apiGroups, apiVersions, resources }: NamedRuleWithOperations, { type }: Resource): boolean {
  return Boolean(
    apiGroups?.includes(type.group) && apiVersions?.includes(type.version) && resources?.includes(type.plural),
  );
}

function nameOf({ type }: Resource): string {
  return `${type.group}/${type.version}, Kind=${type.kind}`;
}

export function typeCheck(spec: ValidatingAdmissionPolicySpec, served: readonly Resource[]): ExpressionWarning[] {
  const { matchConstraints, paramKind, validations = [] } = spec;
  const matched = served.filter((resource) =>
    matchConstraints?.resourceRules?.some((rule) => spellsOut(rule, resource)),
  );
  matched.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const params = served.find(({ type }) => type.apiVersion === paramKind?.apiVersion && type.kind === paramKind.kind);
  const results = matched.slice(0, MAX_KINDS).map((resource) => {
    const object = typeOfResource(resource);
    const typed = { object, oldObject: object, params: params ? typeOfResource(params) : DYN };
    return { kind: nameOf(resource), compiled: compilePolicy(spec, typed).validations };
  });

  function warningAt(index: number, field: string, part: "test" | "explain"): ExpressionWarning[] {
    const lines = results.flatMap(({ kind, compiled }) => {
      const error = compiled[index]?.[part]?.error;
      return error === undefined ? [] : `${kind}: ${error.replace("compilation failed: ", "")}\n`;
    });
    return lines.length > 0 ? [{ fieldRef: `spec.validations[${index}].${field}`, warning: lines.join("\n") }] : [];
  }
  return validations.flatMap((_, index) => [
    ...warningAt(index, "expression", "test"),
    ...warningAt(index, "messageExpression", "explain"),
  ]);
}
