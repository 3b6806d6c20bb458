import { expect, test } from "vitest";
import { stepsOf } from "../../../test/support/workloads.ts";
import { planSlices } from "./packing.ts";

const owner = { apiVersion: "v1", kind: "Service", metadata: { namespace: "default", name: "web", uid: "u" } };
/** Each letter is one endpoint. */
const content = (letters, port = 80) => ({
  addressType: "IPv4",
  ports: [{ port }],
  endpoints: [...letters].map((letter) => ({ addresses: [letter] })),
});
const slice = (letters, { port, uid = "u" } = {}) => ({
  metadata: {
    name: letters,
    labels: { "kubernetes.io/service-name": "web", "endpointslice.kubernetes.io/managed-by": "test" },
    ownerReferences: [{ uid, controller: true }],
  },
  ...content(letters, port),
});

test.each([
  ["writes nothing when nothing changed", [slice("ab"), slice("c")], "cba", []],
  ["splits at the limit", [], "abcdef", ["create abcd", "create ef"]],
  ["touches only the slice that lost an endpoint", [slice("ab"), slice("cd")], "abc", ["update c"]],
  ["fills a slice that changes anyway", [slice("abc"), slice("de")], "abcdx", ["update dx"]],
  ["prefers the fullest slice that takes all", [slice("a"), slice("bc")], "abcxy", ["update bcxy"]],
  ["makes one slice rather than change two", [slice("abc"), slice("def")], "abcdefxy", ["create xy"]],
  ["deletes an emptied slice", [slice("a"), slice("b")], "a", ["delete b"]],
  ["keeps one empty slice", [slice("a"), slice("b")], "", ["update ", "delete b"]],
  ["drops a duplicate", [slice("ab"), slice("bc")], "abc", ["update c"]],
  ["rewrites a slice when the port changes", [slice("ab", { port: 81 })], "ab", ["update ab"]],
  ["replaces the slice of an earlier Service", [slice("a", { uid: "old" })], "a", ["create a", "delete a"]],
])("%s", (_name, existing, wanted, want) => {
  const actions = planSlices(
    { owner, manager: "test", labels: {}, contents: [content(wanted)], maxPerSlice: 4 },
    existing,
  );
  const letters = ({ endpoints }) => (endpoints ?? []).map(({ addresses }) => addresses[0]).join("");
  expect(stepsOf(actions).map(({ type, object }) => `${type} ${letters(object)}`)).toEqual(want);
});
