import fc from "fast-check";
import { expect, test } from "vitest";
import { allows, rulesFor, uncovered } from "./rules.ts";

const pods = { verb: "get", group: "", resource: "pods" };
const onPods = { verbs: ["get"], apiGroups: [""], resources: ["pods"] };

test.each([
  ["a resource", onPods, pods, true],
  ["not another verb", onPods, { ...pods, verb: "list" }, false],
  ["not another group", onPods, { ...pods, group: "apps" }, false],
  ["not a subresource", onPods, { ...pods, subresource: "log" }, false],
  ["a subresource of anything", { ...onPods, resources: ["*/log"] }, { ...pods, subresource: "log" }, true],
  ["no wildcard after the slash", { ...onPods, resources: ["pods/*"] }, { ...pods, subresource: "log" }, false],
  ["a listed name", { ...onPods, resourceNames: ["a"] }, { ...pods, name: "a" }, true],
  ["no wildcard among names", { ...onPods, resourceNames: ["*"] }, { ...pods, name: "a" }, false],
  ["not the collection of a name", { ...onPods, resourceNames: ["a"] }, pods, false],
  ["a path by its prefix", { verbs: ["*"], nonResourceURLs: ["/a/*"] }, { verb: "get", path: "/a/b/c" }, true],
  ["not below an exact path", { verbs: ["*"], nonResourceURLs: ["/a"] }, { verb: "get", path: "/a/b" }, false],
  ["no path by resource", { verbs: ["*"], apiGroups: ["*"], resources: ["*"] }, { verb: "get", path: "/a" }, false],
])("a rule allows %s", (_name, rule, permission, want) => {
  expect(allows(rule, permission)).toBe(want);
});

const some = (...values) => fc.subarray(values, { minLength: 1, maxLength: 2 });
const rules = fc.array(
  fc.record({
    verbs: some("get", "list", "*"),
    apiGroups: some("", "*"),
    resources: some("pods", "pods/log", "*/log", "*"),
    resourceNames: fc.subarray(["", "a"]),
  }),
  { maxLength: 3 },
);
const permission = fc.record({
  verb: fc.constantFrom("get", "list", "delete"),
  group: fc.constantFrom("", "apps"),
  resource: fc.constantFrom("pods", "nodes"),
  subresource: fc.constantFrom(undefined, "log"),
  name: fc.constantFrom(undefined, "a", "b"),
});

test("whatever granted rules allow is either held or reported as missing", () => {
  const property = fc.property(rules, rules, permission, (held, granted, wanted) => {
    const isAllowedBy = (list) => list.some((rule) => allows(rule, wanted));
    const missing = rulesFor(uncovered(held, granted));
    expect(isAllowedBy([...held, ...missing])).toBe(isAllowedBy([...held, ...granted]));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
