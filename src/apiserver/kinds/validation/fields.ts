/** Small checks that validation is composed of. Each takes the field's path first, and returns what is wrong. */
import { disallowed, duplicate, type FieldError, invalid, required, unsupported } from "../../../api/field-errors.ts";
import { deepEqual, type Int64 } from "../../../api/values.ts";

export type FieldErrors = readonly FieldError[];

export type Validator<T> = (path: string, value: T) => FieldErrors;

/** Shared, so that a check that passes allocates nothing. */
export const VALID: FieldErrors = [];
const NO_FINDINGS: readonly never[] = [];

export const MAX_INT32 = 2 ** 31 - 1;

export function requiredIf(isMissing: boolean, path: string, detail?: string): FieldErrors {
  return isMissing ? [required(path, detail)] : VALID;
}

export function invalidIf(isWrong: boolean, path: string, value: unknown, detail: string): FieldErrors {
  return isWrong ? [invalid(path, value, detail)] : VALID;
}

export function disallowedIf(isWrong: boolean, path: string, detail: string): FieldErrors {
  return isWrong ? [disallowed(path, detail)] : VALID;
}

/** Requires a text or a list that is not empty. */
export function present(
  path: string,
  value: { readonly length: number } | null | undefined,
  detail?: string,
): FieldErrors {
  return requiredIf(!value?.length, path, detail);
}

/** Checks a value if it is set. */
export function optional<T>(path: string, value: T | null | undefined, validate: Validator<T>): FieldErrors {
  return value === undefined || value === null ? VALID : validate(path, value);
}

/** Checks every item of a list, under the path `path[index]`. */
export function each<T>(
  path: string,
  items: readonly T[] | null | undefined,
  validate: (path: string, item: T, index: number) => FieldErrors,
): FieldErrors {
  return items?.length ? flatEach(path, items, validate) : VALID;
}

/** Like `each`, for findings of any type, such as warnings. */
export function flatEach<T, Finding>(
  path: string,
  items: readonly T[] | undefined,
  inspect: (path: string, item: T, index: number) => readonly Finding[],
): readonly Finding[] {
  if (items === undefined) return NO_FINDINGS;
  let findings: Finding[] | undefined;
  let index = 0;
  for (const item of items) {
    const found = inspect(`${path}[${index}]`, item, index);
    if (found.length > 0) findings = appended(findings, found);
    index++;
  }
  return findings ?? NO_FINDINGS;
}

function appended<Finding>(findings: Finding[] | undefined, more: readonly Finding[]): Finding[] {
  const all = findings ?? [];
  for (const finding of more) all.push(finding);
  return all;
}

/** Spares a check the objects that have passed it before. It must depend on nothing but the object. */
export function passingOnce<T extends object>(validate: Validator<T>): Validator<T> {
  const passed = new WeakSet<T>();
  return (path, value) => {
    if (passed.has(value)) return VALID;
    const errors = validate(path, value);
    if (errors.length === 0) passed.add(value);
    return errors;
  };
}

/** Checks every entry of a map. */
export function eachEntry<T>(
  map: Readonly<Record<string, T>> | undefined,
  validate: (key: string, value: T) => FieldErrors,
): FieldErrors {
  if (map === undefined) return VALID;
  let errors: FieldError[] | undefined;
  for (const key in map) {
    const value = map[key];
    const found = value === undefined ? VALID : validate(key, value);
    if (found.length > 0) errors = appended(errors, found);
  }
  return errors ?? VALID;
}

/** Applies a rule such as `dnsLabelProblems` to a text that is set. Each problem becomes one error. */
export function wellFormed(
  path: string,
  text: string | null | undefined,
  problemsOf: (text: string) => readonly string[],
): FieldErrors {
  if (text === undefined || text === null) return VALID;
  const problems = problemsOf(text);
  return problems.length === 0 ? VALID : problems.map((problem) => invalid(path, text, problem));
}

/** Like `wellFormed`, for a text that must not be empty. */
export function requiredName(
  path: string,
  text: string | null | undefined,
  problemsOf: (text: string) => readonly string[],
): FieldErrors {
  return text ? wellFormed(path, text, problemsOf) : [required(path)];
}

export function nonNegative(path: string, value: Int64 | undefined): FieldErrors {
  return invalidIf(value !== undefined && value < 0, path, value, "must be greater than or equal to 0");
}

export function positive(path: string, value: Int64 | undefined): FieldErrors {
  return invalidIf(value !== undefined && value <= 0, path, value, "must be greater than 0");
}

export function inRange(path: string, value: Int64 | undefined, min: number, max: number): FieldErrors {
  if (value === undefined || (value >= min && value <= max)) return VALID;
  return [invalid(path, value, `must be between ${min} and ${max}, inclusive`)];
}

export function portNumber(path: string, port: number | undefined): FieldErrors {
  return inRange(path, port, 1, 65535);
}

/** A value that is set must be one of those supported. */
export function oneOf(path: string, value: string | undefined, supported: readonly string[]): FieldErrors {
  return value === undefined || supported.includes(value) ? VALID : [unsupported(path, value, supported)];
}

export function requiredOneOf(path: string, value: string | undefined, supported: readonly string[]): FieldErrors {
  return value ? oneOf(path, value, supported) : [required(path)];
}

export function unchanged(path: string, value: unknown, previous: unknown): FieldErrors {
  return invalidIf(!deepEqual(value, previous), path, value, "field is immutable");
}

/** Reports each item whose key an earlier item has, at `path[index]` plus `suffix`. An undefined key is skipped. */
export function duplicates<T>(
  path: string,
  items: readonly T[] | null | undefined,
  keyOf: (item: T) => string | number | undefined,
  suffix = "",
): FieldErrors {
  if (!items || items.length < 2) return VALID;
  const seen = new Set<unknown>();
  return each(path, items, (itemPath, item) => {
    const key = keyOf(item);
    return key !== undefined && isRepeat(seen, key) ? [duplicate(itemPath + suffix, key)] : VALID;
  });
}

/** Notes a key, and says whether it had been noted before. */
export function isRepeat<Key>(seen: Set<Key>, key: Key): boolean {
  if (seen.has(key)) return true;
  seen.add(key);
  return false;
}
