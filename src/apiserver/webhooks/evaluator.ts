import type { MatchCondition } from "../../api/types/admissionregistration-v1.ts";
import type { Budget } from "../cel/cost.ts";
import { fromJson } from "../cel/json.ts";
import type { Compiled } from "../cel/program.ts";
import { DYN } from "../cel/types.ts";
import type { Value } from "../cel/values.ts";
import { AUTHORIZER, Question, RESOURCE_CHECK } from "./cel-authorizer.ts";
import { CONDITION_DECLARATIONS, compileExpression } from "./expressions.ts";
import { describeRequest, type View } from "./request.ts";

export type Result = { readonly value?: Value; readonly error?: string };
export type Expression = Compiled & { readonly source: string };

/** What the match conditions of one webhook or policy may spend on one request. */
const CONDITIONS_COST_LIMIT = 2_500_000;

/** An entry lasts as long as the stored object that holds the condition. */
const compiledConditions = new WeakMap<MatchCondition, Expression>();

/** Runs expressions about one request, all from one budget. */
export class Evaluator {
  readonly #variables: Record<string, Value>;
  readonly #budget: Budget;

  constructor(view: View, more: Readonly<Record<string, Value>> = {}, costLimit: number = CONDITIONS_COST_LIMIT) {
    const { admission } = view;
    const { resource, subresource, namespace, name } = admission;
    const requested = { group: resource.type.group, resource: resource.type.plural, subresource, namespace, name };
    this.#budget = { remaining: costLimit };
    this.#variables = {
      object: fromJson(view.object),
      oldObject: fromJson(view.oldObject),
      request: fromJson(describeRequest(view)),
      namespaceObject: null,
      params: null,
      authorizer: new Question(AUTHORIZER.name, admission),
      "authorizer.requestResource": new Question(RESOURCE_CHECK.name, admission, requested),
      ...more,
    };
  }

  run({ program, error, source }: Expression): Result {
    if (program === undefined) return { error: `compilation error: ${error}` };
    const outcome = program.run(this.#variables, this.#budget);
    if (outcome.type === "value") return { value: outcome.value };
    if (outcome.type === "out-of-budget") {
      return { error: "validation failed due to running out of cost budget, no further validation rules will be run" };
    }
    return { error: `expression '${source}' resulted in error: ${outcome.message}` };
  }
}

function compiledCondition(condition: MatchCondition): Expression {
  const source = condition.expression;
  const declarations = { ...CONDITION_DECLARATIONS, params: DYN };
  const compiled = compiledConditions.get(condition) ?? { ...compileExpression(source, declarations, "bool"), source };
  compiledConditions.set(condition, compiled);
  return compiled;
}

/** One false condition settles it, even if another fails. */
export function testConditions(conditions: readonly MatchCondition[], evaluator: Evaluator): Result {
  const results = conditions.map((condition) => evaluator.run(compiledCondition(condition)));
  if (results.some(({ value }) => value === false)) return { value: false };
  const errors = results.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return { value: true };
  return { error: errors.length === 1 ? errors.join("") : `[${errors.join(", ")}]` };
}
