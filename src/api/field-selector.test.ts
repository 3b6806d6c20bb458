import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeFieldValue, parseFieldSelector } from "./field-selector.ts";

test("reads each operator, and skips empty terms", () => {
  expect(parseFieldSelector("a=1,,b==2,c!=,")).toEqual([
    { field: "a", equals: true, value: "1" },
    { field: "b", equals: true, value: "2" },
    { field: "c", equals: false, value: "" },
  ]);
});

test.each(["a", "a=b=c", "a=\\b", "a=b\\"])("refuses %j", (text) => {
  expect(() => parseFieldSelector(text)).toThrow(expect.objectContaining({ code: 400 }));
});

test("any value can be escaped", () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."a,=!\\\n") }), (value) => {
    expect(parseFieldSelector(`f=${escapeFieldValue(value)}`)).toEqual([{ field: "f", equals: true, value }]);
  });
  fc.assert(property, { seed: 1 });
});
