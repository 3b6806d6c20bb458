import {
  type FieldError,
  invalid,
  required,
  tooLong,
  tooMany,
  unsupported,
  wrongType,
} from "../../../api/field-errors.ts";
import { deepEqual, isList, isRecord, type JsonRecord, own } from "../../../api/values.ts";
import { codePointCount } from "../../cel/library/operators.ts";
import { compilePattern } from "../../cel/patterns.ts";
import { findStringFormat } from "../../cel/string-formats.ts";
import { type FieldErrors, VALID } from "../../kinds/validation/fields.ts";
import { INT_OR_STRING, type SchemaNode } from "../schema-node.ts";
import { fieldPathOf, type Part, partsOf, ROOT_FIELD } from "./parts.ts";

/** 0.3 is a multiple of 0.1, although their quotient as doubles is 2.9999999999999996. */
const MULTIPLE_TOLERANCE = 1e-9;

/**
 * Checks a value against OpenAPI's keywords. It ratchets: a part that an update leaves as it was may stay invalid,
 * so that tightening a schema does not freeze the objects that are stored already.
 */
export function validateValue(part: Part): FieldErrors {
  if (part.value === part.previous) return VALID;
  const errors = [...ownErrors(part), ...combinationErrors(part), ...partsOf(part, "dot").flatMap(validateValue)];
  return errors.length > 0 && deepEqual(part.value, part.previous) ? VALID : errors;
}

function* ownErrors(part: Part): Generator<FieldError> {
  const { node, path, value } = part;
  if (value === null && node.nullable && node.enum === undefined) return;
  const expected = node[INT_OR_STRING] ? "integer,string" : node.type;
  const actual = jsonTypeOf(value);
  const fits =
    !expected ||
    expected.includes(actual) ||
    (actual === "integer" && expected === "number") ||
    (value === null && node.nullable);
  if (!fits) yield notOfType(path, expected, actual);
  if (node.enum && !node.enum.some((allowed) => deepEqual(allowed, value))) {
    yield unsupported(path || ROOT_FIELD, value, node.enum);
  }
  if (typeof value === "string") yield* stringErrors(part, value);
  else if (typeof value === "number" || typeof value === "bigint") yield* numberErrors(part, value);
  else if (isList(value)) yield* sizeErrors(path, value.length, "items", node.minItems, node.maxItems);
  else if (isRecord(value)) yield* recordErrors(part, value);
}

function jsonTypeOf(value: unknown): string {
  if (value === null) return "null";
  if (isList(value)) return "array";
  return typeof value === "bigint" || Number.isSafeInteger(value) || value === 2 ** 53 ? "integer" : typeof value;
}

function notOfType(path: string, expected: string, actual: string): FieldError {
  return wrongType(
    path || ROOT_FIELD,
    actual,
    `${path} in body must be of type ${expected}: ${JSON.stringify(actual)}`,
  );
}

function should(path: string, value: unknown, what: string): FieldError {
  return invalid(path || ROOT_FIELD, value, `${path} in body should ${what}`);
}

/** Of the length and the pattern, only the first failure is reported. */
function* stringErrors({ node, path }: Part, text: string): Generator<FieldError> {
  const { minLength, maxLength, pattern, format } = node;
  if (maxLength !== undefined && text.length > maxLength && codePointCount(text) > maxLength) {
    yield tooLong(path, Number(maxLength));
  } else if (minLength !== undefined && codePointCount(text) < minLength) {
    yield should(path, text, `be at least ${minLength} chars long`);
  } else if (pattern && !matches(pattern, text)) {
    yield should(path, text, `match '${pattern}'`);
  }
  if (format && findStringFormat(format)?.(text) === false) yield notOfType(path, format, text);
}

function matches(source: string, text: string): boolean {
  const pattern = compilePattern(source);
  return typeof pattern !== "string" && pattern.test(text);
}

function* numberErrors({ node, path }: Part, value: number | bigint): Generator<FieldError> {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = node;
  if (multipleOf !== undefined && !isMultiple(value, multipleOf))
    yield should(path, value, `be a multiple of ${multipleOf}`);
  if (minimum !== undefined && (exclusiveMinimum ? value <= minimum : value < minimum)) {
    yield should(path, value, `be greater than ${exclusiveMinimum ? "" : "or equal to "}${minimum}`);
  }
  if (maximum !== undefined && (exclusiveMaximum ? value >= maximum : value > maximum)) {
    yield should(path, value, `be less than ${exclusiveMaximum ? "" : "or equal to "}${maximum}`);
  }
}

function isMultiple(value: number | bigint, factor: number): boolean {
  if (factor <= 0) return false;
  if (jsonTypeOf(value) === "integer" && Number.isInteger(factor)) return BigInt(value) % BigInt(factor) === 0n;
  const quotient = Number(value) / factor;
  return Math.abs(quotient - Math.round(quotient)) <= Math.abs(quotient) * MULTIPLE_TOLERANCE;
}

function* sizeErrors(
  path: string,
  size: number,
  unit: string,
  min: number | bigint | undefined,
  max: number | bigint | undefined,
): Generator<FieldError> {
  if (min !== undefined && size < min) yield should(path, size, `have at least ${min} ${unit}`);
  if (max !== undefined && size > max) yield tooMany(path || ROOT_FIELD, size, Number(max));
}

function* recordErrors({ node, path }: Part, record: JsonRecord): Generator<FieldError> {
  const keys = Object.keys(record);
  yield* sizeErrors(path, keys.length, "properties", node.minProperties, node.maxProperties);
  for (const name of node.required ?? []) if (own(record, name) === undefined) yield required(fieldPathOf(path, name));
  if (node.additionalProperties !== false) return;
  for (const key of keys) yield invalid(path || ROOT_FIELD, key, `${path}.${key} in body is a forbidden property`);
}

/** `allOf`, `anyOf`, `oneOf` and `not`. When no alternative fits, it shows why for the one that reaches furthest. */
function combinationErrors({ node, path, value }: Part): FieldErrors {
  const { allOf = [], anyOf = [], oneOf = [], not } = node;
  if (value === null || (allOf.length + anyOf.length + oneOf.length === 0 && not === undefined)) return VALID;
  const attempt = (alternative: SchemaNode): FieldErrors => validateValue({ node: alternative, path, value });
  const must = (what: string): FieldError => invalid(ROOT_FIELD, "", `${JSON.stringify(path)} must ${what}`);
  const [all, any, one] = [allOf.map(attempt), anyOf.map(attempt), oneOf.map(attempt)];
  const closest = (alternatives: readonly SchemaNode[], attempts: readonly FieldErrors[]): FieldErrors => {
    const reaches = alternatives.map((alternative) => reachOf({ node: alternative, path, value }));
    return attempts[reaches.indexOf(Math.max(...reaches))] ?? VALID;
  };
  const errors: FieldErrors[] = [];
  if (any.length > 0 && passes(any) === 0)
    errors.push([must("validate at least one schema (anyOf)")], closest(anyOf, any));
  if (one.length > 0 && passes(one) !== 1) {
    const found = passes(one) === 0 ? "none valid" : `${passes(one)} valid alternatives`;
    errors.push(
      [must(`validate one and only one schema (oneOf). Found ${found}`)],
      passes(one) === 0 ? closest(oneOf, one) : VALID,
    );
  }
  if (passes(all) < all.length) errors.push(...all, [must("validate all the schemas (allOf)")]);
  if (not && attempt(not).length === 0) errors.push([must("not validate the schema (not)")]);
  return errors.flat();
}

function passes(attempts: readonly FieldErrors[]): number {
  return attempts.filter((errors) => errors.length === 0).length;
}

/** How many parts of a value a schema has something to say about. */
function reachOf(part: Part): number {
  return partsOf(part, "dot").reduce((reach, child) => reach + reachOf(child), 1);
}
