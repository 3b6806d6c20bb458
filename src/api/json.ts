import { badRequest } from "./errors.ts";
import { isList, isRecord, setOwn } from "./values.ts";

/** How deep objects and lists may nest in a request. The largest real CRDs reach about 40. */
export const MAX_NESTING = 256;

/** The bound for text that a server wrote, where managedFields, a list or a review wraps what a request held. */
export const MAX_SERVED_NESTING = 2 * MAX_NESTING;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;

/** Parses JSON, keeping integers between 2^53 and 2^63 exact as `bigint`. */
export function parseJson(text: string, maxNesting: number = MAX_NESTING): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw badRequest(`invalid JSON: ${error instanceof Error ? error.message : String(error)}`);
  }
  if (!holdsRoundedNumber(value, 0, maxNesting)) return value;
  // Node 20 does not show a reviver the source text, so a second parse reads every number as a string.
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"${token}"`));
  return restoreIntegers(value, JSON.parse(quoted));
}

/** Refuses a value that nests deeper than a request may. */
export function checkNesting(value: unknown): void {
  holdsRoundedNumber(value, 0, MAX_NESTING);
}

/** One walk serves two ends, since both are needed for every parse: it also refuses deep nesting. */
function holdsRoundedNumber(value: unknown, depth: number, maxNesting: number): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return false;
  if (depth >= maxNesting) throw badRequest(`exceeded max depth: values may nest ${maxNesting} levels deep`);
  let found = false;
  if (isRecord(value)) {
    for (const key in value) found = holdsRoundedNumber(value[key], depth + 1, maxNesting) || found;
  } else if (isList(value)) {
    for (const item of value) found = holdsRoundedNumber(item, depth + 1, maxNesting) || found;
  }
  return found;
}

function restoreIntegers(value: unknown, source: unknown): unknown {
  if (typeof value === "number" && typeof source === "string") {
    if (!Number.isFinite(value)) throw badRequest(`invalid JSON: the number ${source.slice(0, 40)} is out of range`);
    return exactNumber(source);
  }
  if (isList(value) && isList(source)) return value.map((item, index) => restoreIntegers(item, source[index]));
  if (!isRecord(value) || !isRecord(source)) return value;
  const restored: Record<string, unknown> = {};
  for (const key in value) setOwn(restored, key, restoreIntegers(value[key], source[key]));
  return restored;
}

/** The one way we hold a number: a `bigint` if it is an int64 that a double would round, and otherwise a double. */
export function exactNumber(literal: string): number | bigint {
  const rounded = Number(literal);
  if (Math.abs(rounded) <= Number.MAX_SAFE_INTEGER) return rounded;
  // 1e18 is written back as nineteen digits, so it must be the same value as those.
  const digits = INTEGER.test(literal) ? literal : String(rounded);
  if (!INTEGER.test(digits)) return rounded;
  const exact = BigInt(digits);
  return BigInt.asIntN(64, exact) === exact ? exact : rounded;
}

/** Go's encoder escapes these, and Kubernetes' clients compare a ControllerRevision's data byte for byte. */
const ESCAPED_BY_GO = /[<>&\u2028\u2029]/g;

export function stringifyJson(value: unknown): string {
  return stringifyUnescaped(value).replace(ESCAPED_BY_GO, unicodeEscape);
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function stringifyUnescaped(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch (error) {
    // A TypeError is how the native encoder refuses a bigint, which is too rare to look for first.
    if (error instanceof TypeError) return stringifyWithBigints(value);
    throw error;
  }
}

function stringifyWithBigints(value: unknown): string {
  if (typeof value === "bigint") return value.toString();
  if (isList(value)) return `[${value.map(stringifyWithBigints).join(",")}]`;
  if (!isRecord(value)) return JSON.stringify(value) ?? "null";
  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .map(([key, field]) => `${JSON.stringify(key)}:${stringifyWithBigints(field)}`);
  return `{${fields.join(",")}}`;
}
