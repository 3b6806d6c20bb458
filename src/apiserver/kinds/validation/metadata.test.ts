import { expect, test } from "vitest";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import { validateMetadata } from "./metadata.ts";

const RULES = { namespaced: true, builtinGroup: "", nameProblems: dnsSubdomainProblems };
const base = { name: "web", namespace: "default" };
const owner = (name) => ({ apiVersion: "v1", kind: "Pod", name, uid: name, controller: true });
const deleting = { deletionTimestamp: "2030-01-01T00:00:00Z", finalizers: ["example.com/a"] };

test.each([
  { name: "a prefix that ends in a dash", given: { generateName: "web-" }, want: [] },
  { name: "no name", given: { name: undefined }, want: ["metadata.name"] },
  { name: "a label with a space", given: { labels: { a: "b c" } }, want: ["metadata.labels"] },
  { name: "an annotation key in capitals", given: { annotations: { "Example.com/A": "b c" } }, want: [] },
  {
    name: "annotations over 256 KiB",
    given: { annotations: { a: "é".repeat(128 * 1024) } },
    want: ["metadata.annotations"],
  },
  { name: "two controllers", given: { ownerReferences: [owner("a"), owner("b")] }, want: ["metadata.ownerReferences"] },
  { name: "a finalizer without a domain", given: { finalizers: ["mine"] }, want: ["metadata.finalizers[0]"] },
  {
    name: "the same on a custom resource",
    given: { finalizers: ["mine"] },
    rules: { builtinGroup: undefined },
    want: [],
  },
  { name: "a new uid", given: { uid: "b" }, previous: { uid: "a" }, want: ["metadata.uid"] },
  {
    name: "fewer finalizers during deletion",
    given: { ...deleting, finalizers: undefined },
    previous: deleting,
    want: [],
  },
  {
    name: "a new finalizer during deletion",
    given: { ...deleting, finalizers: ["example.com/b"] },
    previous: deleting,
    want: ["metadata.finalizers"],
  },
])("$name has problems at $want", ({ given, previous, rules, want }) => {
  const errors = validateMetadata({ ...base, ...given }, previous && { ...base, ...previous }, { ...RULES, ...rules });
  expect(errors.map(({ field }) => field)).toEqual(want);
});
