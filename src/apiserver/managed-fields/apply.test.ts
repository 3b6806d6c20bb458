import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonRecords } from "../../../test/support/json-values.ts";
import { apply, owners, update } from "../../../test/support/ownership.ts";
import { builtinSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import { deepEqual } from "../../api/values.ts";
import { withEntries } from "./entries.ts";
import { ignoreTimeOnlyChange } from "./track-update.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const labelled = (labels) => ({ metadata: { labels } });
const container = (fields) => ({ spec: { containers: [{ name: "c", ...fields }] } });
const withEnv = (names) => container({ env: [...names].map((name) => ({ name })) });
const envOf = (pod) => (pod.spec.containers[0].env ?? []).map(({ name }) => name);
const freeForm = (atomic = false) => ({
  type: "struct",
  fields: new Map([["spec", { schema: { type: "any", atomic } }]]),
});

test("a field that the manager drops goes, unless another manager shares it", () => {
  const shared = apply(apply(undefined, labelled({ a: "1", b: "1" }), "one"), labelled({ b: "1" }), "two");
  const dropped = apply(shared, {}, "one");
  expect(dropped.metadata.labels).toEqual({ b: "1" });
  expect(owners(dropped)).toEqual({ two: [".metadata.labels.b"] });
  expect(apply(dropped, {}, "two").metadata).toEqual({ name: "p" });
});

test("changing another's field conflicts, and force takes it", () => {
  const live = apply(undefined, container({ image: "1", args: ["a"] }), "one");
  const field = '.spec.containers[name="c"].image';
  expect(() => apply(live, container({ image: "2" }), "two")).toThrow(
    expect.objectContaining({
      code: 409,
      message: `Apply failed with 1 conflict: conflict with "one": ${field}`,
      details: { causes: [{ reason: "FieldManagerConflict", message: 'conflict with "one"', field }] },
    }),
  );
  const forced = apply(live, container({ image: "2" }), "two", { force: true });
  expect(forced.spec.containers).toEqual([{ name: "c", image: "2", args: ["a"] }]);
  expect(owners(forced).one).not.toContain(field);
});

test("an atomic map is owned whole", () => {
  const live = apply(undefined, { spec: { nodeSelector: { a: "1" } } }, "one");
  expect(() => apply(live, { spec: { nodeSelector: { b: "1" } } }, "two")).toThrow(": .spec.nodeSelector");
});

test("a port without a protocol is the TCP port", () => {
  const live = apply(undefined, container({ ports: [{ containerPort: 80, protocol: "TCP" }] }), "one");
  const next = apply(live, container({ ports: [{ containerPort: 80, name: "web" }] }), "two");
  expect(next.spec.containers[0].ports).toEqual([{ containerPort: 80, protocol: "TCP", name: "web" }]);
});

test("others' items keep their places among the applied ones", () => {
  expect(envOf(apply(apply(undefined, withEnv("abc"), "one"), withEnv("nb"), "two"))).toEqual([..."anbc"]);
});

test("repeated keys are refused in a configuration, and replaced in a live object", () => {
  expect(() => apply(undefined, withEnv("aa"), "one")).toThrow('duplicate entries for key [name="a"]');
  const live = update(undefined, withEnv("aba"), "editor");
  expect(envOf(apply(live, withEnv("a"), "one", { force: true }))).toEqual(["a", "b"]);
});

test("a configuration may not hold managedFields", () => {
  expect(() => apply(undefined, { metadata: { managedFields: [{}] } }, "one")).toThrow("must be nil");
});

test("the fields of an untracked object are defended", () => {
  const live = withEntries(apply(undefined, labelled({ a: "1" }), "one"), undefined);
  expect(() => apply(live, labelled({ a: "2" }), "two")).toThrow('"before-first-apply" using v1');
});

test("kubectl takes over what it applied client-side, but not what was edited since", () => {
  const annotations = { [LAST_APPLIED]: JSON.stringify(labelled({ a: "1", b: "1" })) };
  const live = update(undefined, { metadata: { annotations, labels: { a: "1", b: "edited" } } }, "client-side");
  expect(() => apply(live, labelled({ a: "2" }), "other")).toThrow("1 conflict");
  expect(() => apply(live, labelled({ a: "2", b: "2" }), "kubectl")).toThrow(/1 conflict.*labels\.b$/);
  expect(apply(live, labelled({ a: "2" }), "kubectl").metadata.annotations).toEqual({
    [LAST_APPLIED]: '{"metadata":{"labels":{"a":"2"},"name":"p"}}\n',
  });
});

test("owners of the parts of a value that has become atomic own all of it", () => {
  const live = apply(undefined, { spec: { a: 1 } }, "one", { schema: freeForm() });
  expect(() => apply(live, { spec: { b: 1 } }, "two", { schema: freeForm(true) })).toThrow('"one": .spec');
});

test("a list holds what its managers last applied, and applying again changes nothing", () => {
  const stored = (pod) => conform(builtinSchema("v1", "Pod"), pod).value;
  const steps = fc.array(fc.tuple(fc.constantFrom("one", "two", "three"), fc.shuffledSubarray([..."abcd"])));
  const property = fc.property(steps, (applies) => {
    const wanted = new Map();
    let pod = apply(undefined, {}, "one");
    for (const [manager, names] of applies) {
      pod = stored(apply(pod, withEnv(names), manager));
      wanted.set(manager, names);
      expect(envOf(pod).toSorted()).toEqual([...new Set([...wanted.values()].flat())].sort());
      expect(envOf(pod).filter((name) => names.includes(name))).toEqual(names);
      const again = stored(apply(pod, withEnv(names), manager, { time: "2031-01-01T00:00:00Z" }));
      expect(ignoreTimeOnlyChange(pod, again)).toEqual(pod);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("without a schema, a sole manager's object is its last configuration", () => {
  // A null, or an object left empty, stands for "no opinion" rather than for a value.
  const hasOpinions = (value) =>
    typeof value !== "object" ||
    (value !== null && Object.keys(value).length > 0 && Object.values(value).every(hasOpinions));
  const specs = jsonRecords.filter(hasOpinions);
  const property = fc.property(specs, specs, (first, second) => {
    const live = apply(undefined, { spec: first }, "one", { schema: freeForm() });
    expect(deepEqual(apply(live, { spec: second }, "one", { schema: freeForm() }).spec, second)).toBe(true);
  });
  fc.assert(property, { seed: 2 });
});
