// Random values of a schema's type, for property tests.
import fc from "fast-check";
import type { ScalarSchema, Schema } from "../../src/api/schema/schema.ts";

const MAX_DEPTH = 7;
const FIELDS_PER_STRUCT = 4;

/** Zeros, extremes and values that are not in canonical form. */
const SCALARS: Record<ScalarSchema["type"], unknown[]> = {
  string: ["", "a", "naïve ☃", "x".repeat(200)],
  boolean: [false, true],
  int32: [0, 1, -1, 2 ** 31 - 1, -(2 ** 31)],
  int64: [0, 300, -5, Number.MAX_SAFE_INTEGER, 2n ** 63n - 1n, -(2n ** 63n)],
  number: [0, 1.5, -1e-7],
  bytes: ["", "YQ==", "/+8A"],
  time: ["1970-01-01T00:00:00Z", "1969-07-20T20:17:40Z", "2030-01-01T02:00:00.5+02:00"],
  "micro-time": ["2030-01-01T00:00:00.000000Z", "2030-01-01T00:00:00.123456-01:30"],
  duration: ["0s", "90s", "1.5ms"],
  quantity: ["0", "0.5", "1024Mi", 3],
  "int-or-string": [0, -80, "", "25%"],
};
const KEYS = ["a", "b.c/d", "", "__proto__", "constructor"];
const FREE_FORM = [{}, { a: [1, null, { b: 2n ** 60n }] }];

export function valuesOf(schema: Schema): fc.Arbitrary<unknown> {
  return fc
    .infiniteStream(fc.noBias(fc.nat()))
    .map((numbers) => build(schema, (bound) => numbers.next().value % bound, 0));
}

function build(schema: Schema, below: (bound: number) => number, depth: number): unknown {
  const pick = <T>(choices: readonly T[]) => choices[below(choices.length)];
  const some = <T>(most: number, make: () => T) =>
    Array.from({ length: depth < MAX_DEPTH ? below(most + 1) : 0 }, make);
  switch (schema.type) {
    case "struct": {
      const fields = [...schema.fields].filter(([, field]) => field.protobuf !== undefined);
      const chosen = fields.filter(() => depth < MAX_DEPTH && below(fields.length) < FIELDS_PER_STRUCT);
      const entries = chosen.map(([name, field]) => [name, build(field.schema, below, depth + 1)]);
      // A few fields tell an empty list from an absent one, which protobuf cannot.
      const isLost = ([name, value]) =>
        Array.isArray(value) && value.length === 0 && !schema.fields.get(name).whenEmpty;
      return Object.fromEntries(entries.filter((entry) => !isLost(entry)));
    }
    case "list":
      return some(2, () => build(schema.items, below, depth + 1));
    case "map":
      return Object.fromEntries(some(2, () => [pick(KEYS), build(schema.values, below, depth + 1)]));
    case "any": {
      if (schema.variants === undefined) return pick(FREE_FORM);
      const variant = pick(schema.variants);
      // Protobuf cannot tell an empty list in a union from no value.
      return variant.type === "list" ? [build(variant.items, below, depth + 1)] : build(variant, below, depth + 1);
    }
    default:
      return pick(SCALARS[schema.type]);
  }
}
