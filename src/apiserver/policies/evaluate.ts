/** What one policy makes of one request, given one `params`. */
import type { KubeObject } from "../../api/object.ts";
import type { ValidatingAdmissionPolicySpec } from "../../api/types/admissionregistration-v1.ts";
import { Namespaces } from "../../api/types/core-v1.ts";
import { OBJECT_COST_LIMIT } from "../cel/cost.ts";
import { fromJson } from "../cel/json.ts";
import { CelMap, fail, type Value } from "../cel/values.ts";
import { Evaluator, type Expression, type Result, testConditions } from "../webhooks/evaluator.ts";
import type { View } from "../webhooks/request.ts";
import { type CompiledPolicy, type CompiledValidation, compiledPolicy } from "./compile.ts";

export type Failure = { readonly message: string; readonly reason?: string; readonly expressionIndex: number };

export type Findings = {
  /** The binding's actions say what follows from these. */
  readonly failures: readonly Failure[];
  readonly annotations: readonly { readonly key: string; readonly value: string }[];
  /** An audit annotation that cannot be worked out denies the request, whatever the actions. */
  readonly annotationError?: string;
};

const MAX_MESSAGE_LENGTH = 5 * 1024;
const MAX_ANNOTATION_LENGTH = 10 * 1024;

/** Each variable is worked out when it is first read, and only once. */
class LazyVariables extends CelMap {
  readonly #variables: CompiledPolicy["variables"];
  readonly #run: (expression: Expression) => Result;
  readonly #results = new Map<string, Result>();

  constructor(variables: CompiledPolicy["variables"], run: (expression: Expression) => Result) {
    super();
    this.#variables = variables;
    this.#run = run;
  }

  get(key: Value): Value | undefined {
    const variable = this.#variables.find(({ name }) => name === key);
    if (variable === undefined) return undefined;
    const { name } = variable;
    if (!this.#results.has(name)) {
      // `dyn(variables)` gets past the compiler's check that a variable reads only earlier ones.
      this.#results.set(name, { error: "it refers to itself" });
      this.#results.set(name, this.#run(variable.value));
    }
    const { value, error } = this.#results.get(name) ?? {};
    return error === undefined ? value : fail(`composited variable "${name}" fails to evaluate: ${error}`);
  }

  keys(): readonly Value[] {
    return this.#variables.map(({ name }) => name);
  }
}

export function evaluatePolicy(spec: ValidatingAdmissionPolicySpec, view: View, param: KubeObject | null): Findings {
  const failsClosed = spec.failurePolicy !== "Ignore";
  const params = fromJson(param);
  if (spec.matchConditions) {
    const { value: matches, error } = testConditions(spec.matchConditions, new Evaluator(view, { params }));
    const failures = error !== undefined && failsClosed ? [{ message: error, expressionIndex: 0 }] : [];
    if (!matches) return { failures, annotations: [] };
  }

  const policy = compiledPolicy(spec);
  const { server, namespace } = view.admission;
  const namespaceObject = fromJson(namespace ? server.reader.get(Namespaces, { name: namespace }) : null);
  const variables = new LazyVariables(policy.variables, (expression) => evaluator.run(expression));
  const evaluator: Evaluator = new Evaluator(view, { params, namespaceObject, variables }, OBJECT_COST_LIMIT);

  const failures = policy.validations.flatMap((validation, expressionIndex): Failure[] => {
    const { value, error } = evaluator.run(validation.test);
    if (error !== undefined) return failsClosed ? [{ message: error, expressionIndex }] : [];
    if (value === true) return [];
    return [{ message: messageFor(validation, evaluator), reason: validation.reason, expressionIndex }];
  });
  const results = policy.annotations.map(({ key, value }) => ({ key, ...evaluator.run(value) }));
  const annotations = results.flatMap(({ key, value }) =>
    typeof value === "string" && value.trim() !== "" ? { key, value: value.slice(0, MAX_ANNOTATION_LENGTH) } : [],
  );
  const annotationError = failsClosed ? results.find(({ error }) => error !== undefined)?.error : undefined;
  return { failures, annotations, annotationError };
}

/** The computed message if it is one short line, or else the fixed one, or else the expression itself. */
function messageFor({ explain, message, expression }: CompiledValidation, evaluator: Evaluator): string {
  const value = explain && evaluator.run(explain).value;
  const computed = typeof value === "string" ? value.trim() : "";
  const isUsable = computed !== "" && computed.length <= MAX_MESSAGE_LENGTH && !computed.includes("\n");
  return isUsable ? computed : message?.trim() || `failed expression: ${expression.trim()}`;
}
