import { disallowed, duplicate, type FieldError, invalid, required } from "../../../api/field-errors.ts";
import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { type Budget, OBJECT_COST_LIMIT } from "../../cel/cost.ts";
import { fromJson } from "../../cel/json.ts";
import type { Outcome } from "../../cel/program.ts";
import type { CelType } from "../../cel/types.ts";
import { CelError, Optional, type Value } from "../../cel/values.ts";
import { anywhere, RULES } from "../schema-node.ts";
import { type CompiledRule, compiledRulesOf, resolveFieldPath } from "./compiled-rules.ts";
import { type Part, partsOf, ROOT_FIELD } from "./parts.ts";

const MAX_MESSAGE_LENGTH = 5 * 1024;

export const hasRules = anywhere((node) => node[RULES] !== undefined);

export type RuleFindings = {
  readonly errors: readonly FieldError[];
  /** Failures on values that the update left alone, which do not refuse it. */
  readonly tolerated: readonly FieldError[];
};

/** Runs every `x-kubernetes-validations` rule that applies to a value or to anything in it. */
export function runRules(part: Part, isRoot: boolean): RuleFindings {
  const run = new RuleRun();
  run.visit(part, isRoot, false);
  return run;
}

class RuleRun implements RuleFindings {
  readonly errors: FieldError[] = [];
  readonly tolerated: FieldError[] = [];
  readonly #budget: Budget = { remaining: OBJECT_COST_LIMIT };
  #isStopped = false;

  visit(part: Part, isRoot: boolean, isParentUnchanged: boolean): void {
    if (part.value === null || !hasRules(part.node)) return;
    const isUnchanged = isParentUnchanged || deepEqual(part.value, part.previous);
    const compiled = compiledRulesOf(part.node, isRoot);
    try {
      if (compiled) this.#runAll(part, compiled.rules, compiled.selfType, isUnchanged);
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      this.errors.push(brokenRule(part, error.message));
    }
    for (const child of partsOf(part, "brackets")) this.visit(child, false, isUnchanged);
  }

  #runAll(part: Part, rules: readonly CompiledRule[], selfType: CelType, isUnchanged: boolean): void {
    const self = fromJson(part.value, selfType);
    const old = part.previous === undefined || part.previous === null ? undefined : fromJson(part.previous, selfType);
    for (const compiled of rules) {
      const { rule, condition } = compiled;
      const isTransition = condition.program?.uses("oldSelf");
      if (this.#isStopped || (isTransition && old === undefined && !rule.optionalOldSelf)) continue;
      const variables = { self, oldSelf: rule.optionalOldSelf ? new Optional(old) : old };
      const outcome = condition.program?.run(variables, this.#budget);
      if (outcome === undefined) this.errors.push(brokenRule(part, `rule compile error: ${condition.error}`));
      else if (outcome.type !== "value") this.errors.push(brokenRule(part, this.#explain(outcome, rule)));
      else if (outcome.value !== true) {
        const findings = isUnchanged && !isTransition ? this.tolerated : this.errors;
        findings.push(violation(part, rule, this.#messageOf(compiled, variables)));
      }
    }
  }

  #explain({ type, message }: Exclude<Outcome, { type: "value" }>, rule: ValidationRule): string {
    const name = (rule.message || rule.rule).trim();
    if (type === "error") return `${message} evaluating rule: ${name}`;
    this.#isStopped = true;
    return type === "too-costly"
      ? `'${message}': no further validation rules will be run due to call cost exceeds limit for rule: ${name}`
      : "validation failed due to running out of cost budget, no further validation rules will be run";
  }

  /** A message expression that fails, or gives something unfit to show, falls back on the fixed message. */
  #messageOf({ rule, message }: CompiledRule, variables: Record<string, Value | undefined>): string {
    const outcome = message?.program?.run(variables, this.#budget);
    const text = outcome?.type === "value" && typeof outcome.value === "string" ? outcome.value.trim() : "";
    if (text !== "" && text.length <= MAX_MESSAGE_LENGTH && !text.includes("\n")) return text;
    return rule.message?.trim() || `failed rule: ${rule.rule.trim()}`;
  }
}

function brokenRule({ node, path }: Part, detail: string): FieldError {
  return invalid(path || ROOT_FIELD, node.type ?? "", detail);
}

function violation({ node, path }: Part, { reason, fieldPath = "" }: ValidationRule, message: string): FieldError {
  const field = `${path}${resolveFieldPath(node, fieldPath)?.suffix ?? ""}`.replace(/^\./, "") || ROOT_FIELD;
  const shown = node.type ?? "";
  if (reason === "FieldValueForbidden") return disallowed(field, message);
  if (reason === "FieldValueRequired") return required(field, message);
  return reason === "FieldValueDuplicate" ? duplicate(field, shown) : invalid(field, shown, message);
}
