import { type ApiError, badRequest } from "./errors.ts";
import { isList, isRecord, own } from "./values.ts";

/** JSONPath as kubectl and printer columns write it: `.status.conditions[?(@.type=="Ready")].status`. */
export type JsonPath = readonly Step[];

type Step =
  | { readonly type: "field"; readonly name: string }
  | { readonly type: "index"; readonly index: number }
  | { readonly type: "slice"; readonly start?: number; readonly end?: number; readonly stride: number }
  | { readonly type: "children" }
  | { readonly type: "descendants" }
  | { readonly type: "union"; readonly paths: readonly JsonPath[] }
  | { readonly type: "filter"; readonly left: Operand; readonly operator?: string; readonly right?: Operand };

type Operand = { readonly path: JsonPath } | { readonly literal: string | number | boolean };

const MAX_PATH_LENGTH = 4096;
/** Unions and `..` multiply what a path matches. Past this many values, a step ignores the rest. */
const MAX_MATCHES = 100_000;

const FIELD = /^\.((?:\\.|[^\s.,[\]$@{}\\])*)/;
const FILTER = /^\[\?\(((?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^"')])*)\)\]/;
const BRACKETS = /^\[((?:'[^']*'|[^\]'])*)\]/;
const COMPARISON = /^([^!<>=]+)([!<>=]+)(.+)$/s;
const SLICE = /^(-?\d+)?:(-?\d+)?(?::(\d+)?)?$/;
const OPERATORS = ["==", "!=", "<", "<=", ">", ">="];

/** Parses one path, with or without the braces of a kubectl template. Throws a 400 if it is malformed. */
export function parseJsonPath(text: string): JsonPath {
  if (text.length > MAX_PATH_LENGTH) throw malformed(`it is longer than ${MAX_PATH_LENGTH} characters`);
  const steps: Step[] = [];
  let rest = text.trim().replace(/^\{(.*)\}$/s, "$1");
  for (;;) {
    rest = rest.replace(/^[\s$@]+/, "");
    if (rest === "") return steps;
    if (rest.startsWith("..")) {
      if (steps.at(-1)?.type === "descendants") throw malformed("invalid multiple recursive descent");
      steps.push({ type: "descendants" });
      rest = rest.slice(1);
    }
    const { length, parsed } = parseStep(rest);
    steps.push(...parsed);
    rest = rest.slice(length);
  }
}

function parseStep(text: string): { length: number; parsed: JsonPath } {
  const [field, name = ""] = FIELD.exec(text) ?? [];
  if (field !== undefined) {
    const step: Step = name === "*" ? { type: "children" } : { type: "field", name: name.replace(/\\(.)/g, "$1") };
    return { length: field.length, parsed: name === "" ? [] : [step] };
  }
  const [filter, condition = ""] = FILTER.exec(text) ?? [];
  if (filter !== undefined) return { length: filter.length, parsed: [parseFilter(condition)] };
  const [brackets, inside = ""] = BRACKETS.exec(text) ?? [];
  if (brackets === undefined) throw malformed(`cannot read ${JSON.stringify(text)}`);
  const paths = inside.split(",").map((subscript) => parseSubscript(subscript.trim()));
  return { length: brackets.length, parsed: [{ type: "union", paths }] };
}

function parseSubscript(text: string): JsonPath {
  // As in kubectl, a dot between quotes still separates fields unless it is escaped.
  if (/^'[^']*'$/.test(text)) return parseJsonPath(`.${text.slice(1, -1)}`);
  if (/^-?\d*$/.test(text) && text !== "-") return [{ type: "index", index: Number(text) }];
  const slice = SLICE.exec(text === "*" ? ":" : text);
  if (slice === null) throw malformed(`invalid array index ${text}`);
  const [start, end, stride = 1] = slice.slice(1).map((bound) => (bound === undefined ? undefined : Number(bound)));
  if (stride === 0) throw malformed("step must be > 0");
  return [{ type: "slice", start, end, stride }];
}

function parseFilter(condition: string): Step {
  const [, left, operator = "", right = ""] = COMPARISON.exec(condition) ?? [];
  if (left === undefined) return { type: "filter", left: parseOperand(condition.trim()) };
  if (!OPERATORS.includes(operator)) throw malformed(`unrecognized filter operator ${operator}`);
  return { type: "filter", left: parseOperand(left.trim()), operator, right: parseOperand(right.trim()) };
}

function parseOperand(text: string): Operand {
  if (/^(["']).*\1$/s.test(text)) return { literal: text.slice(1, -1).replace(/\\(.)/g, "$1") };
  if (text === "true" || text === "false") return { literal: text === "true" };
  if (/^[+-]?\d+(\.\d*)?$/.test(text)) return { literal: Number(text) };
  return { path: parseJsonPath(text) };
}

function malformed(why: string): ApiError {
  return badRequest(`invalid JSONPath: ${why}`);
}

/** Every value that the path leads to, in order. What is missing or of another type is skipped. */
export function evaluateJsonPath(path: JsonPath, root: unknown): unknown[] {
  let values = [root];
  for (const step of path) values = collect(values, (value) => follow(step, value));
  return values;
}

function collect<T>(sources: readonly T[], matchesOf: (source: T) => readonly unknown[]): unknown[] {
  const matches: unknown[] = [];
  for (const source of sources) {
    for (const match of matchesOf(source)) if (match !== undefined) matches.push(match);
    if (matches.length >= MAX_MATCHES) break;
  }
  return matches;
}

function follow(step: Step, value: unknown): readonly unknown[] {
  const items = isList(value) ? value : [];
  switch (step.type) {
    case "field":
      return isRecord(value) ? [own(value, step.name)] : [];
    case "index":
      return [items.at(step.index)];
    case "slice":
      return items.slice(step.start, step.end).filter((_, index) => index % step.stride === 0);
    case "children":
      return childrenOf(value);
    case "descendants":
      return containersIn(value, []);
    case "union":
      return collect(step.paths, (path) => evaluateJsonPath(path, value));
    case "filter":
      return items.filter((item) => {
        const left = operandValue(step.left, item);
        if (step.right === undefined) return left !== undefined;
        return compare(left, step.operator, operandValue(step.right, item));
      });
  }
}

function childrenOf(value: unknown): readonly unknown[] {
  if (isList(value)) return value;
  return isRecord(value) ? Object.values(value) : [];
}

function containersIn(value: unknown, found: unknown[]): unknown[] {
  const children = childrenOf(value);
  if (children.length > 0) found.push(value);
  for (const child of children) containersIn(child, found);
  return found;
}

function operandValue(operand: Operand, item: unknown): unknown {
  return "literal" in operand ? operand.literal : evaluateJsonPath(operand.path, item)[0];
}

/** Values of different types satisfy no comparison, not even `!=`. */
function compare(left: unknown, operator: string | undefined, right: unknown): boolean {
  const order = orderOf(left, right);
  if (order === undefined) return false;
  if (order === 0) return operator === "==" || operator === "<=" || operator === ">=";
  return operator === "!=" || (operator?.startsWith(order < 0 ? "<" : ">") ?? false);
}

function orderOf(left: unknown, right: unknown): number | undefined {
  if (typeof left === "string" && typeof right === "string") return Number(left > right) - Number(left < right);
  if (typeof left === "boolean" && typeof right === "boolean") return Number(left) - Number(right);
  return isNumeric(left) && isNumeric(right) ? Number(left > right) - Number(left < right) : undefined;
}

function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}
