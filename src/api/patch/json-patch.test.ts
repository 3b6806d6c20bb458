import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonRecords, jsonValues, resultOrRefusal } from "../../../test/support/json-values.ts";
import { stringifyJson } from "../json.ts";
import { deepFreeze } from "../values.ts";
import { applyJsonPatch } from "./json-patch.ts";

const document = deepFreeze({ list: [1, 2], map: { "a/b": 2n ** 60n } });

test.each([
  [{ op: "add", path: "/list/1", value: 9 }, { list: [1, 9, 2] }],
  [{ op: "add", path: "/list/-", value: 9 }, { list: [1, 2, 9] }],
  [{ op: "remove", path: "/list/-1" }, { list: [1] }],
  [{ op: "remove", path: "/map/a~1b" }, { map: {} }],
  [{ op: "replace", path: "/absent", value: 1 }, { absent: 1 }],
  [{ op: "move", from: "/list/0", path: "/list/1" }, { list: [2, 1] }],
  [{ op: "copy", from: "/map/a~1b", path: "/list/0" }, { list: [2n ** 60n, 1, 2] }],
  [{ op: "test", path: "/absent", value: null }, {}],
])("performs %o", (operation, changes) => {
  expect(applyJsonPatch(document, [operation])).toEqual({ ...document, ...changes });
});

test.each([
  ["an object", {}, 400],
  ["a failed test", [{ op: "test", path: "/list/0", value: 2 }], 422],
  ["removing what is absent", [{ op: "remove", path: "/constructor" }], 422],
  ["a missing parent", [{ op: "add", path: "/__proto__/polluted", value: 1 }], 422],
  ["an index past the end", [{ op: "add", path: "/list/3", value: 1 }], 422],
  ["an unknown operation", [{ op: "swap", path: "/list" }], 422],
  [
    "copies that double the document",
    [
      { op: "add", path: "/list/0", value: "x".repeat(1000) },
      ...Array(40).fill({ op: "copy", from: "/list", path: "/list/0" }),
    ],
    422,
  ],
  ["too many operations", Array(10_001).fill({ op: "test", path: "/absent", value: null }), 413],
])("refuses %s", (_name, patch, code) => {
  expect(resultOrRefusal(() => applyJsonPatch(document, patch))).toEqual({ code });
});

test("shares what it leaves alone, and a copy is independent of its source", () => {
  const patched = applyJsonPatch(document, [
    { op: "add", path: "/list/-", value: 3 },
    { op: "copy", from: "/list", path: "/other" },
    { op: "remove", path: "/other/0" },
  ]);
  expect(patched.map).toBe(document.map);
  expect([patched.list, patched.other]).toEqual([
    [1, 2, 3],
    [2, 3],
  ]);
});

test("adding a field and removing it changes nothing", () => {
  const property = fc.property(jsonRecords, jsonValues, (record, value) => {
    const patch = ["add", "test", "remove"].map((op) => ({ op, path: "/new", value }));
    expect(stringifyJson(applyJsonPatch(record, patch))).toBe(stringifyJson(record));
  });
  fc.assert(property, { seed: 1 });
});

test("any operations on a frozen document succeed or are refused with a 422", () => {
  const path = fc
    .array(fc.constantFrom("/a", "/b", "/0", "/-", "/__proto__"), { maxLength: 2 })
    .map((steps) => steps.join(""));
  const op = fc.constantFrom("add", "remove", "replace", "move", "copy", "test");
  const patches = fc.array(fc.record({ op, path, from: path, value: jsonValues }), { maxLength: 3 });
  const property = fc.property(jsonRecords, patches, (record, patch) => {
    expect([undefined, 422]).toContain(resultOrRefusal(() => stringifyJson(applyJsonPatch(record, patch))).code);
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});
