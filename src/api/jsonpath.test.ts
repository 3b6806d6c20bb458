import { expect, test } from "vitest";
import { evaluateJsonPath, parseJsonPath } from "./jsonpath.ts";

const object = {
  labels: { "a.b/c": "dotted", plain: "simple" },
  items: [
    { type: "Ready", size: 1, on: true },
    { type: "Odd (x)", size: 2 },
    { type: "Done", size: 3 },
  ],
};

test.each([
  [".labels.a\\.b/c", ["dotted"]],
  ["{$.labels['a\\.b/c']}", ["dotted"]],
  [".labels.*", ["dotted", "simple"]],
  [".labels.constructor", []],
  [".missing[0].size", []],
  [".items[*].size", [1, 2, 3]],
  [".items[-1].size", [3]],
  [".items[1:].size", [2, 3]],
  [".items[::2].size", [1, 3]],
  [".items[2,0].size", [3, 1]],
  ["..size", [1, 2, 3]],
  ['.items[?(@.type=="Ready")].size', [1]],
  [".items[?(@.type == 'Odd (x)')].size", [2]],
  [".items[?(@.size>=2)].size", [2, 3]],
  [".items[?(@.size!=2)].size", [1, 3]],
  [".items[?(@.on)].size", [1]],
])("%s", (path, want) => {
  expect(evaluateJsonPath(parseJsonPath(path), object)).toEqual(want);
});

test.each(["items", ".items[", ".items[a]", ".items[::0]", ".items[?(@.a=1)]", "....a"])("refuses %s", (path) => {
  expect(() => parseJsonPath(path)).toThrow(expect.objectContaining({ code: 400 }));
});
