import { type ApiError, badRequest } from "./errors.ts";
import { labelValueProblems, qualifiedNameProblems } from "./names.ts";
import { own } from "./values.ts";

export type Labels = Readonly<Record<string, string>>;

/** One condition on a label. The operators are In, NotIn, Exists, DoesNotExist, Gt and Lt; others match nothing. */
export type Requirement = { readonly key: string; readonly operator: string; readonly values?: readonly string[] };

export type Selector = { readonly matchLabels?: Labels; readonly matchExpressions?: readonly Requirement[] };

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: Selector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  return [...equalities, ...matchExpressions];
}

export function matchesRequirements(requirements: readonly Requirement[], labels: Labels | undefined): boolean {
  for (const requirement of requirements) if (!satisfies(own(labels, requirement.key), requirement)) return false;
  return true;
}

/** An absent selector matches nothing, and an empty one matches everything. */
export function matchesSelector(selector: Selector | undefined, labels: Labels | undefined): boolean {
  if (selector === undefined) return false;
  const { matchLabels, matchExpressions } = selector;
  if (matchLabels !== undefined && !hasLabels(matchLabels, labels)) return false;
  return matchExpressions === undefined || matchesRequirements(matchExpressions, labels);
}

export function hasLabels(wanted: Labels, labels: Labels | undefined): boolean {
  // What a map inherits is never a string, so a plain read is safe here.
  for (const key in wanted) if (labels?.[key] !== wanted[key]) return false;
  return true;
}

function satisfies(value: string | undefined, { operator, values = [] }: Requirement): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
    case "Lt": {
      const actual = parseInteger(value);
      const bound = values.length === 1 ? parseInteger(values[0]) : undefined;
      if (actual === undefined || bound === undefined) return false;
      return operator === "Gt" ? actual > bound : actual < bound;
    }
    default:
      return false;
  }
}

function parseInteger(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?\d{1,63}$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

/** The text that `parseLabelSelector` reads, sorted by key. An empty or absent selector gives an empty string. */
export function formatSelector(selector: Selector | undefined): string {
  const terms = [
    ...Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...(selector?.matchExpressions ?? []).map((term) => ({ key: term.key, text: formatRequirement(term) })),
  ];
  terms.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  return terms.map((term) => term.text).join(",");
}

/** `a=1,b=2`, sorted by key. No labels give an empty string. */
export function formatLabels(labels: Labels | undefined): string {
  return formatSelector({ matchLabels: labels });
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  const sorted = values.toSorted().join(",");
  switch (operator) {
    case "Exists":
      return key;
    case "DoesNotExist":
      return `!${key}`;
    case "Gt":
      return `${key}>${sorted}`;
    case "Lt":
      return `${key}<${sorted}`;
    default:
      return `${key} ${operator.toLowerCase()} (${sorted})`;
  }
}

const TOKEN = /!=|==|[!=<>(),]|[^ \t\r\n!=<>(),]+/g;
const SYMBOL = /^[!=<>(),]/;
const OPERATORS: Labels = { "=": "In", "==": "In", "!=": "NotIn", in: "In", notin: "NotIn", ">": "Gt", "<": "Lt" };

/** The tokens that are left, last first, so that the next is popped. */
type Tokens = string[];

/** Parses a selector as `kubectl -l` takes it: `tier=web,env in (qa,prod),!legacy`. */
export function parseLabelSelector(text: string): Requirement[] {
  const tokens: Tokens = [...(text.match(TOKEN) ?? [])].reverse();
  const requirements: Requirement[] = [];
  if (tokens.length === 0) return requirements;
  do requirements.push(readRequirement(tokens));
  while (skip(tokens, ","));
  if (tokens.length > 0) throw unexpected(tokens, "',' or 'end of string'");
  return requirements;
}

function readRequirement(tokens: Tokens): Requirement {
  const negated = skip(tokens, "!");
  const key = readWord(tokens);
  if (key === "") throw unexpected(tokens, "identifier");
  refuseProblems("key", key, qualifiedNameProblems(key));
  if (negated) return { key, operator: "DoesNotExist", values: [] };
  const symbol = tokens.at(-1) ?? ",";
  if (symbol === ",") return { key, operator: "Exists", values: [] };

  const operator = own(OPERATORS, symbol);
  if (operator === undefined) throw unexpected(tokens, "in, notin, =, ==, !=, gt, lt");
  tokens.pop();
  const values = symbol === "in" || symbol === "notin" ? readValueSet(tokens) : [readWord(tokens)];
  for (const value of values) {
    refuseProblems(`values[0][${key}]`, value, labelValueProblems(value));
    if ((operator === "Gt" || operator === "Lt") && parseInteger(value) === undefined) {
      refuseProblems("values[0]", value, ["for 'Gt', 'Lt' operators, the value must be an integer"]);
    }
  }
  return { key, operator, values };
}

function readValueSet(tokens: Tokens): string[] {
  if (!skip(tokens, "(")) throw unexpected(tokens, "'('");
  const values = new Set<string>();
  do values.add(readWord(tokens));
  while (skip(tokens, ","));
  if (!skip(tokens, ")")) throw unexpected(tokens, "',' or ')'");
  return [...values];
}

/** A key or a value. It is empty where a symbol comes next, since a label's value may be. */
function readWord(tokens: Tokens): string {
  return SYMBOL.test(tokens.at(-1) ?? "") ? "" : (tokens.pop() ?? "");
}

function skip(tokens: Tokens, symbol: string): boolean {
  if (tokens.at(-1) !== symbol) return false;
  tokens.pop();
  return true;
}

function unexpected(tokens: Tokens, expected: string): ApiError {
  return badRequest(`unable to parse requirement: found '${tokens.at(-1) ?? ""}', expected: ${expected}`);
}

function refuseProblems(part: string, text: string, problems: readonly string[]): void {
  if (problems.length === 0) return;
  const detail = `${part}: Invalid value: ${JSON.stringify(text)}: ${problems.join("; ")}`;
  throw badRequest(`unable to parse requirement: ${detail}`);
}
