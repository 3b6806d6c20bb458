import { expect, test } from "vitest";
import { owners, update } from "../../../test/support/ownership.ts";
import { withEntries } from "./entries.ts";
import { internManagedFields } from "./intern.ts";
import { ignoreTimeOnlyChange } from "./track-update.ts";

const LATER = "2030-01-02T00:00:00Z";

function withLabels(pod, labels) {
  return { ...pod, metadata: { ...pod.metadata, labels } };
}

function created() {
  const spec = { containers: [{ name: "c", args: ["a"] }] };
  return update(
    undefined,
    { kind: "Pod", metadata: { name: "p", labels: { a: "1" } }, spec, status: { phase: "x" } },
    "maker",
  );
}

test("a create owns what it adds to the blank object, but not its name or ignored paths", () => {
  expect(created().metadata.managedFields).toEqual([
    {
      manager: "maker",
      operation: "Update",
      apiVersion: "v1",
      time: "2030-01-01T00:00:00Z",
      fieldsType: "FieldsV1",
      fieldsV1: {
        "f:metadata": { "f:labels": { ".": {}, "f:a": {} } },
        "f:spec": { "f:containers": { 'k:{"name":"c"}': { ".": {}, "f:args": {}, "f:name": {} } } },
      },
    },
  ]);
});

test("an update takes what it changes, and what it removes has no owner", () => {
  const live = created();
  const next = update(live, { ...withLabels(live, { a: "2" }), spec: { containers: [] } }, "editor", { time: LATER });
  expect(Object.entries(owners(next))).toEqual([
    ["maker", [".metadata.labels"]],
    ["editor", [".metadata.labels.a"]],
  ]);
});

test("a write that changes nothing keeps the very same entries", () => {
  const live = created();
  const next = update(live, structuredClone(live), "maker", { time: LATER });
  expect(next.metadata.managedFields).toBe(live.metadata.managedFields);
});

test("a change of time alone is undone", () => {
  const live = created();
  const touched = withEntries(live, [{ ...live.metadata.managedFields[0], time: LATER }]);
  const changed = withLabels(touched, {});
  expect(ignoreTimeOnlyChange(live, touched)).toBe(live);
  expect(ignoreTimeOnlyChange(live, changed)).toBe(changed);
});

const handedOver = {
  manager: "heir",
  operation: "Apply",
  apiVersion: "v1",
  fieldsType: "FieldsV1",
  fieldsV1: { "f:spec": {} },
};

test.each([
  ["none", undefined, {}, ["maker"]],
  ["a reset", [{}], {}, []],
  ["a reset through a subresource", [{}], { subresource: "status" }, ["maker"]],
  ["its own", [handedOver], {}, ["heir"]],
  ["a malformed set", [{ ...handedOver, fieldsV1: { "k:{": {} } }], {}, ["maker"]],
  ["an unknown operation", [{ ...handedOver, operation: "Own" }], {}, ["maker"]],
])("a client that sends %s as entries", (_name, sent, overrides, want) => {
  const live = created();
  expect(Object.keys(owners(update(live, withEntries(live, sent), "editor", overrides)))).toEqual(want);
});

test("an object without entries stays without", () => {
  const live = withEntries(created(), undefined);
  expect(owners(update(live, withLabels(live, { b: "1" }), "editor"))).toEqual({});
});

test("beyond ten updaters, the oldest are merged", () => {
  let pod = created();
  for (let index = 0; index < 11; index++) {
    const time = `2030-02-${10 + index}T00:00:00Z`;
    pod = update(pod, withLabels(pod, { ...pod.metadata.labels, [`l${index}`]: "" }), `m${index}`, { time });
  }
  expect(Object.keys(owners(pod))).toEqual(["ancient-changes", "m2", "m3", "m4", "m5", "m6", "m7", "m8", "m9", "m10"]);
  expect(owners(pod)["ancient-changes"]).toEqual(expect.arrayContaining([".metadata.labels.a", ".metadata.labels.l1"]));
});

test("equal sets, and equal parts of different sets, are one object", () => {
  const fields = (pod) => pod.metadata.managedFields[0].fieldsV1;
  const relabelled = update(undefined, withLabels(withEntries(created(), undefined), { z: "1" }), "maker");
  expect(fields(created())).toBe(fields(created()));
  expect(fields(relabelled)["f:spec"]).toBe(fields(created())["f:spec"]);
  const reloaded = () => internManagedFields(structuredClone(created()));
  expect(fields(reloaded())).toBe(fields(reloaded()));
});
