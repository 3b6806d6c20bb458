import { disallowed, type FieldError, internalFieldError, invalid, required } from "../../../api/field-errors.ts";
import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import type { Compiled } from "../../cel/program.ts";
import { each, type FieldErrors, oneOf } from "../../kinds/validation/fields.ts";
import { RULES, type SchemaNode } from "../schema-node.ts";
import { type CompiledRule, compiledRulesOf, resolveFieldPath } from "./compiled-rules.ts";
import type { Place } from "./places.ts";
import { MAX_REQUEST_BYTES, shortestJsonBytes } from "./rule-types.ts";

const REASONS = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const RULE_ESTIMATE_LIMIT = 10_000_000;
const SCHEMA_ESTIMATE_LIMIT = 100_000_000;
/** When a schema costs too much, so many of its dearest rules are named, if each has a hundredth of the limit. */
const RULES_BLAMED = 4;
const COST_ADVICE =
  "(try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)";

type Estimate = { readonly path: string; readonly cost: number };

/** What can be wrong with a rule short of compiling it. */
export function ruleFormErrors({ node, path }: Place): FieldErrors {
  return each(`${path}.${RULES}`, node[RULES], (rulePath, rule) => [...formErrors(node, rulePath, rule)]);
}

function* formErrors(node: SchemaNode, path: string, rule: ValidationRule): Generator<FieldError> {
  const { message, messageExpression, reason, fieldPath } = rule;
  if (rule.rule.trim() === "") yield required(`${path}.rule`, "rule is not specified");
  else if (message?.trim() === "") yield invalid(`${path}.message`, message, "must be non-empty if specified");
  else if (/[\r\n]/.test(message?.trim() ?? ""))
    yield invalid(`${path}.message`, message, "must not contain line breaks");
  else if (/[\r\n]/.test(rule.rule.trim()) && !message) {
    yield required(`${path}.message`, "message must be specified if rule contains line breaks");
  }
  if (messageExpression?.trim() === "") yield required(`${path}.messageExpression`, "must be non-empty if specified");
  yield* oneOf(`${path}.reason`, reason, REASONS);
  if (fieldPath && !resolveFieldPath(node, fieldPath))
    yield invalid(`${path}.fieldPath`, fieldPath, "must be a valid path");
}

/** Every rule must compile against its schema, and must not be able to cost too much, alone or with the others. */
export function* ruleErrors(places: readonly Place[], schemaPath: string): Generator<FieldError> {
  const estimates: Estimate[] = [];
  for (const place of places.filter(({ node }) => node[RULES] !== undefined)) {
    const path = `${place.path}.${RULES}`;
    const compiled = compiledRulesOf(place.node, place.level === "root");
    if (compiled === undefined) yield internalFieldError(path, "rules need a schema that states its type");
    for (const [index, rule] of (compiled?.rules ?? []).entries()) {
      yield* compilationErrors(place, `${path}[${index}]`, rule);
      estimates.push(...estimatesOf(place, `${path}[${index}]`, rule));
    }
  }
  for (const { path, cost } of estimates) {
    if (cost > RULE_ESTIMATE_LIMIT) yield overBudget(path, "estimated rule cost", cost / RULE_ESTIMATE_LIMIT);
  }
  const total = estimates.reduce((sum, { cost }) => sum + cost, 0);
  if (total <= SCHEMA_ESTIMATE_LIMIT) return;
  const dearest = estimates.filter(({ cost }) => cost >= SCHEMA_ESTIMATE_LIMIT / 100).sort((a, b) => b.cost - a.cost);
  for (const { path } of dearest.slice(0, RULES_BLAMED)) {
    yield disallowed(path, "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema");
  }
  yield overBudget(schemaPath, "estimated rule cost total for entire OpenAPIv3 schema", total / SCHEMA_ESTIMATE_LIMIT);
}

function overBudget(path: string, what: string, factor: number): FieldError {
  const shown = factor > 100 ? "more than 100" : factor.toFixed(1);
  return disallowed(path, `${what} exceeds budget by factor of ${shown}x ${COST_ADVICE}`);
}

function estimatesOf({ node, occurrences }: Place, path: string, { condition, message }: CompiledRule): Estimate[] {
  const runs = occurrences ?? Math.floor(MAX_REQUEST_BYTES / (shortestJsonBytes(node) + 1));
  return [
    { path: `${path}.rule`, cost: (condition.program?.estimatedCost ?? 0) * runs },
    { path: `${path}.messageExpression`, cost: message?.program?.estimatedCost ?? 0 },
  ];
}

function* compilationErrors(
  place: Place,
  path: string,
  { rule, condition, message }: CompiledRule,
): Generator<FieldError> {
  const problem = problemWith(condition, "bool");
  const messageProblem = message && problemWith(message, "string");
  if (problem) yield invalid(`${path}.rule`, rule.rule, problem);
  else if (messageProblem)
    yield invalid(`${path}.messageExpression`, rule.messageExpression, `messageExpression ${messageProblem}`);
  const isTransition = !problem && condition.program?.uses("oldSelf");
  if (isTransition && place.unkeyedList) {
    const detail = `oldSelf cannot be used on the uncorrelatable portion of the schema within ${place.unkeyedList}`;
    yield invalid(`${path}.rule`, rule.rule, detail);
  }
  if (!isTransition && rule.optionalOldSelf !== undefined) {
    yield invalid(`${path}.optionalOldSelf`, rule.optionalOldSelf, "may not be set if oldSelf is not used in rule");
  }
}

function problemWith({ program, error }: Compiled, resultType: string): string | undefined {
  if (program === undefined) return `compilation failed: ${error}`;
  return program.resultType.name === resultType ? undefined : `must evaluate to a ${resultType}`;
}
