import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonRecords } from "../../../test/support/json-values.ts";
import { deepEqual } from "../values.ts";
import { applyMergePatch, mergePatchBetween, withoutNullFields } from "./merge-patch.ts";

test.each([
  [{ a: { b: 1, c: 2 } }, { a: { b: null, d: 3 } }, { a: { c: 2, d: 3 } }],
  [{ a: [1, 2] }, { a: [{ b: null }] }, { a: [{}] }],
  [{ a: 1 }, { a: { b: null } }, { a: {} }],
])("%j patched with %j is %j", (document, patch, want) => {
  expect(applyMergePatch(document, patch)).toEqual(want);
});

test("refuses a patch that is not an object", () => {
  expect(() => applyMergePatch({}, [])).toThrow(expect.objectContaining({ code: 400 }));
});

test("the patch between two objects turns one into the other, and then changes nothing", () => {
  const records = jsonRecords.map(withoutNullFields);
  const property = fc.property(records, records, (before, after) => {
    const patch = mergePatchBetween(before, after);
    const patched = applyMergePatch(before, patch);
    expect(deepEqual(patched, after)).toBe(true);
    expect(applyMergePatch(patched, patch)).toBe(patched);
    expect(mergePatchBetween(patched, after)).toEqual({});
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
