import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import { own } from "../../../api/values.ts";
import { type Compiled, compile } from "../../cel/program.ts";
import { type CelType, optionalType } from "../../cel/types.ts";
import { RULES, type SchemaNode, valuesOf } from "../schema-node.ts";
import { celTypeOf } from "./rule-types.ts";

export type CompiledRule = {
  readonly rule: ValidationRule;
  readonly condition: Compiled;
  readonly message: Compiled | undefined;
};

export type CompiledRules = { readonly selfType: CelType; readonly rules: readonly CompiledRule[] };

/** Schemas are immutable, so what was compiled to check a definition serves its objects too. */
const compiled = new WeakMap<SchemaNode, CompiledRules>();

/** Undefined if the schema has no rules, or no type for them to be checked against. */
export function compiledRulesOf(node: SchemaNode, isRoot: boolean): CompiledRules | undefined {
  const sources = node[RULES];
  const selfType = sources && celTypeOf(node, isRoot || undefined);
  if (sources === undefined || selfType === undefined) return undefined;
  const result = compiled.get(node) ?? { selfType, rules: sources.map((rule) => compileRule(rule, selfType)) };
  compiled.set(node, result);
  return result;
}

function compileRule(rule: ValidationRule, self: CelType): CompiledRule {
  const variables = { self, oldSelf: rule.optionalOldSelf ? optionalType(self) : self };
  return {
    rule,
    condition: compile(rule.rule, variables),
    message: rule.messageExpression ? compile(rule.messageExpression, variables) : undefined,
  };
}

const PATH_STEP = /\.([^.[\]]+)|\['((?:[^'\\]|\\.)*)'\]/gy;

/**
 * Follows a path such as `.limits['a.b']` through a schema. It gives the schema at the end and the path as an error
 * writes it, `.limits[a.b]`, or undefined if the schema has no such field.
 */
export function resolveFieldPath(root: SchemaNode, text: string): { node: SchemaNode; suffix: string } | undefined {
  let node = root;
  let suffix = "";
  let length = 0;
  for (const [step, plain, quoted = ""] of text.matchAll(PATH_STEP)) {
    const name = plain ?? quoted.replace(/\\(.)/g, "$1");
    const child = own(node.properties, name) ?? valuesOf(node);
    if (child === undefined) return undefined;
    suffix += node.properties ? `.${name}` : `[${name}]`;
    length += step.length;
    node = child;
  }
  return length === text.length ? { node, suffix } : undefined;
}
