import { own } from "../../api/values.ts";
import { Checker, type Functions } from "./check.ts";
import { type Budget, CostExceeded, EXPRESSION_COST_LIMIT } from "./cost.ts";
import { estimateCost } from "./estimate.ts";
import { Evaluation } from "./evaluate.ts";
import { standardLibrary } from "./library/standard.ts";
import type { Overload } from "./overload.ts";
import { CompileError, type Expression, parse } from "./syntax.ts";
import { type CelType, DYN } from "./types.ts";
import { CelError, type Value } from "./values.ts";

export type Outcome =
  | { readonly type: "value"; readonly value: Value }
  /** `too-costly` is the limit of one expression, and `out-of-budget` that of all which share the budget. */
  | { readonly type: "error" | "too-costly" | "out-of-budget"; readonly message: string };

export type Program = {
  readonly resultType: CelType;
  /** The cost on the largest values that the variables' types allow. */
  readonly estimatedCost: number;
  uses(variable: string): boolean;
  /** Make the variables with `fromJson`. What the run costs is taken from the budget. */
  run(variables: Readonly<Record<string, Value | undefined>>, budget: Budget): Outcome;
};

export type Compiled =
  { readonly program: Program; readonly error?: undefined } | { readonly program?: undefined; readonly error: string };

let standardFunctions: Functions | undefined;

/** Compiles CEL with Kubernetes' libraries and any `extraFunctions`. The variables' types may simply be `DYN`. */
export function compile(
  source: string,
  variables: Readonly<Record<string, CelType>>,
  extraFunctions: readonly Overload[] = [],
): Compiled {
  standardFunctions ??= extended(new Map(), standardLibrary());
  const checker = new Checker(
    extraFunctions.length > 0 ? extended(standardFunctions, extraFunctions) : standardFunctions,
  );
  try {
    const expression = parse(source);
    checker.check(expression, new Map(Object.entries(variables)));
    return { program: programOf(expression, checker) };
  } catch (error) {
    if (error instanceof RangeError) return { error: "ERROR: <input>:1:1: max recursion depth exceeded" };
    if (!(error instanceof CompileError)) throw error;
    const lines = source.slice(0, error.offset).split("\n");
    return { error: `ERROR: <input>:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${error.message}` };
  }
}

function extended(functions: Functions, overloads: readonly Overload[]): Functions {
  const all = new Map(functions);
  for (const overload of overloads) all.set(overload.name, [...(all.get(overload.name) ?? []), overload]);
  return all;
}

function programOf(expression: Expression, checker: Checker): Program {
  return {
    resultType: checker.types.get(expression) ?? DYN,
    estimatedCost: estimateCost(expression, checker),
    uses: (variable) => checker.usedNames.has(variable),
    run(variables, budget) {
      const isBudgetTighter = budget.remaining < EXPRESSION_COST_LIMIT;
      const evaluation = new Evaluation(checker, Math.min(budget.remaining, EXPRESSION_COST_LIMIT));
      try {
        return { type: "value", value: evaluation.evaluate(expression, (name) => own(variables, name)) };
      } catch (error) {
        // A RangeError is a value too large or too deep to hold.
        if (error instanceof CelError || error instanceof RangeError) return { type: "error", message: error.message };
        if (!(error instanceof CostExceeded)) throw error;
        return { type: isBudgetTighter ? "out-of-budget" : "too-costly", message: error.message };
      } finally {
        budget.remaining -= Math.min(evaluation.cost, EXPRESSION_COST_LIMIT);
      }
    },
  };
}
