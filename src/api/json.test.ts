import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonValues, mutated, resultOrRefusal } from "../../test/support/json-values.ts";
import { duplicateFields } from "./duplicate-fields.ts";
import { MAX_NESTING, MAX_SERVED_NESTING, parseJson, stringifyJson } from "./json.ts";

test.each([
  ["9007199254740991", 9007199254740991],
  ["9007199254740993", 9007199254740993n],
  ["-9223372036854775808", -(2n ** 63n)],
  ["9223372036854775808", 2 ** 63],
  ["1e18", 10n ** 18n],
  ['["9007199254740993",1.5,{"a\\"1":9007199254740993}]', ["9007199254740993", 1.5, { 'a"1': 9007199254740993n }]],
])("parses %s", (text, want) => {
  expect(parseJson(text)).toEqual(want);
});

test.each(["", "{", "{'a':1}", "1 2", "[1e999]"])("refuses %j", (text) => {
  expect(() => parseJson(text)).toThrow(expect.objectContaining({ code: 400 }));
});

test("bounds nesting, and allows a server's own text more", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  expect(stringifyJson(parseJson(nested(MAX_NESTING)))).toBe(nested(MAX_NESTING));
  expect(() => parseJson(nested(MAX_NESTING + 1))).toThrow("exceeded max depth");
  expect(() => parseJson(nested(100_000))).toThrow("exceeded max depth");
  expect(parseJson(nested(MAX_NESTING + 10), MAX_SERVED_NESTING)).toHaveLength(1);
});

test("leaves out undefined fields beside a bigint", () => {
  expect(stringifyJson({ a: undefined, b: [undefined, 2n ** 60n] })).toBe('{"b":[null,1152921504606846976]}');
});

test.each([
  ['{"a":1,"b":{"a":2},"c":["a","a"],"d":"d"}', []],
  ['{"a":1,"a":2,"a":3}', ["a"]],
  ['{"a":1,"a" :2}', ["a"]],
  ['{"a":1,"a"\n:2}', ["a"]],
  ['{"a":":","b":"\\":"}', []],
  ['{"a":{"b":1},"a":":"}', ["a"]],
  ['{"a":1,"a":2,"b\\\\":3}', ["a"]],
  ['{"a":1,"\\u0061":2}', ["a"]],
  ['{"spec":{"list":[{},{"x":"\\\\","y":"\\",{","x":1}]}}', ["spec.list[1].x"]],
])("finds the repeated keys of %s", (text, want) => {
  expect(duplicateFields(text, parseJson(text))).toEqual(want);
});

test("any value survives a round trip, and has no repeated keys", () => {
  const property = fc.property(jsonValues, (value) => {
    const text = stringifyJson(value);
    expect(stringifyJson(parseJson(text))).toBe(text);
    expect(parseJson(text)).toEqual(value);
    expect(duplicateFields(text, parseJson(text))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("damaged text is either parsed or refused with a 400", () => {
  const property = fc.property(mutated(jsonValues.map(stringifyJson)), (text) => {
    expect([undefined, 400]).toContain(resultOrRefusal(() => parseJson(text)).code);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});
