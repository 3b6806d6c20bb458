import fc from "fast-check";
import { expect, test } from "vitest";
import { builtinSchema, namedSchema } from "../schema/builtin.ts";
import { deepFreeze } from "../values.ts";
import { applyStrategicMergePatch } from "./strategic-merge.ts";

const named = (names) => [...names].map((name) => ({ name }));
const deleted = (name) => ({ name, $patch: "delete" });

function patchContainer(live, patch) {
  return applyStrategicMergePatch(namedSchema("io.k8s.api.core.v1.Container"), deepFreeze(live), deepFreeze(patch));
}

function patchPod(live, patch) {
  return applyStrategicMergePatch(builtinSchema("v1", "Pod"), deepFreeze(live), deepFreeze(patch));
}

test.each([
  ["puts a new item first", { env: named("n") }, "nabc"],
  ["keeps a new item after the one it follows", { env: named("bn") }, "abnc"],
  ["reorders the items that it names", { env: named("ca") }, "bca"],
  ["deletes an item", { env: [deleted("b")] }, "ac"],
  ["replaces the list", { env: [{ $patch: "replace" }, { name: "n" }] }, "n"],
  ["orders without changing", { "$setElementOrder/env": named("cba") }, "cba"],
  ["orders a new item", { "$setElementOrder/env": named("acn"), env: named("n") }, "abcn"],
  ["renames an item", { "$setElementOrder/env": named("n"), env: [{ name: "n" }, deleted("a")] }, "bcn"],
])("%s", (_name, patch, want) => {
  expect(patchContainer({ env: named("abc") }, patch).env).toEqual(named(want));
});

test("merges an item by its key, replaces a plain list, and shares the rest", () => {
  const live = { args: ["a"], env: [{ name: "a", value: "1" }, { name: "b" }] };
  const patched = patchContainer(live, { args: ["b"], env: [{ name: "a", value: null }] });
  expect(patched).toEqual({ args: ["b"], env: named("ab") });
  expect(patched.env[1]).toBe(live.env[1]);
});

test("merges and deletes in a list of scalars, and replaces a map", () => {
  const live = { metadata: { finalizers: ["a", "b"], labels: { a: "1" } } };
  const metadata = {
    finalizers: ["c"],
    "$deleteFromPrimitiveList/finalizers": ["a"],
    labels: { $patch: "replace", b: "2" },
  };
  expect(patchPod(live, { metadata })).toEqual({ metadata: { finalizers: ["c", "b"], labels: { b: "2" } } });
});

test("$retainKeys switches a volume's source", () => {
  const volume = { name: "v", hostPath: { path: "/" } };
  const patch = { spec: { volumes: [{ ...volume, $retainKeys: ["name", "hostPath"] }] } };
  expect(patchPod({ spec: { volumes: [{ name: "v", emptyDir: {} }] } }, patch).spec.volumes).toEqual([volume]);
});

test("a disruption budget's selector is replaced whole", () => {
  const budget = (matchLabels) => ({ spec: { selector: { matchLabels } } });
  const schema = builtinSchema("policy/v1", "PodDisruptionBudget");
  expect(applyStrategicMergePatch(schema, budget({ a: "1" }), budget({ b: "2" }))).toEqual(budget({ b: "2" }));
});

test.each([
  [[], 400],
  [{ $retainKeys: ["env"], image: "i" }, 400],
  [{ $patch: "merge" }, 500],
  [{ env: [{ value: "keyless" }] }, 500],
  [{ env: [null] }, 500],
  [{ "$setElementOrder/env": named("ab"), env: named("ba") }, 500],
])("refuses %j with %d", (patch, code) => {
  expect(() => patchContainer({ env: named("a") }, patch)).toThrow(expect.objectContaining({ code }));
});

test("a merge keeps every item once, the patch's in its order and the others in theirs", () => {
  const lists = fc.shuffledSubarray([..."abcdef"]);
  const property = fc.property(lists, lists, (live, patch) => {
    const patched = patchContainer({ env: named(live) }, { env: named(patch) });
    const names = patched.env.map(({ name }) => name);
    const unnamed = (name) => !patch.includes(name);
    expect(names.filter((name) => patch.includes(name))).toEqual(patch);
    expect(names.filter(unnamed)).toEqual(live.filter(unnamed));
    expect(patchContainer(patched, { env: named(patch) })).toBe(patched);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
