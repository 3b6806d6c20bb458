import type { ValidatingAdmissionPolicySpec, Validation } from "../../api/types/admissionregistration-v1.ts";
import { type CelType, DYN, objectType } from "../cel/types.ts";
import type { Expression } from "../webhooks/evaluator.ts";
import {
  CONDITION_DECLARATIONS,
  compileExpression,
  type Declarations,
  REQUEST_DECLARATIONS,
} from "../webhooks/expressions.ts";

export type CompiledValidation = Validation & { readonly test: Expression; readonly explain: Expression | undefined };

/** Each list is in the order of the policy's own. */
export type CompiledPolicy = {
  readonly variables: readonly { readonly name: string; readonly value: Expression }[];
  readonly validations: readonly CompiledValidation[];
  readonly annotations: readonly { readonly key: string; readonly value: Expression }[];
};

/** An entry lasts as long as the policy that it was made from. */
const compiledPolicies = new WeakMap<ValidatingAdmissionPolicySpec, CompiledPolicy>();

export function paramsDeclaration({ paramKind }: ValidatingAdmissionPolicySpec): Declarations {
  return paramKind ? { params: DYN } : {};
}

export function compiledPolicy(spec: ValidatingAdmissionPolicySpec): CompiledPolicy {
  const compiled = compiledPolicies.get(spec) ?? compilePolicy(spec);
  compiledPolicies.set(spec, compiled);
  return compiled;
}

/** `typed` gives types to variables, such as `object`, that have none when the policy is enforced. */
export function compilePolicy(spec: ValidatingAdmissionPolicySpec, typed: Declarations = {}): CompiledPolicy {
  const variableTypes = new Map<string, CelType>();
  const compile = (source: string, base: Declarations, ...resultTypes: string[]): Expression => {
    const variables = objectType(Object.fromEntries(variableTypes));
    const declarations = { ...base, ...paramsDeclaration(spec), ...typed, variables };
    return { ...compileExpression(source, declarations, ...resultTypes), source };
  };

  // A variable sees only those before it, so none can depend on itself.
  const variables = (spec.variables ?? []).map(({ name, expression }) => {
    const value = compile(expression, CONDITION_DECLARATIONS);
    variableTypes.set(name, value.program?.resultType ?? DYN);
    return { name, value };
  });
  const validations = (spec.validations ?? []).map((validation) => {
    const { expression, messageExpression } = validation;
    const explain = messageExpression ? compile(messageExpression, REQUEST_DECLARATIONS, "string") : undefined;
    return { ...validation, test: compile(expression, CONDITION_DECLARATIONS, "bool"), explain };
  });
  const annotations = (spec.auditAnnotations ?? []).map(({ key, valueExpression }) => ({
    key,
    value: compile(valueExpression, CONDITION_DECLARATIONS, "string", "null_type"),
  }));
  return { variables, validations, annotations };
}
