import { expect, test } from "vitest";
import { apply, owners, writer } from "../../../test/support/ownership.ts";
import { withEntries } from "./entries.ts";
import { applyScale, trackScale } from "./scale.ts";

const schema = { type: "struct", fields: new Map([["spec", { schema: { type: "any" } }]]) };
const parent = apply(undefined, { spec: { size: 1, image: "i" } }, "owner", { schema });
const scaleOf = (replicas) => ({ metadata: { name: "p" }, spec: { replicas } });
const target = { parent, replicasPath: ["spec", "size"], scale: scaleOf(1) };
const scaler = writer("scaler", { subresource: "scale" });

test("scaling takes the parent's replicas field", () => {
  const entries = trackScale(target, scaleOf(2), scaler);
  expect(owners(withEntries(parent, entries))).toEqual({ owner: [".spec.image"], scaler: [".spec.size"] });
  expect(entries[1]).toMatchObject({ operation: "Update", subresource: "scale" });
});

test("scaling to the same count changes no entry", () => {
  expect(trackScale(target, scaleOf(1), scaler)).toBe(parent.metadata.managedFields);
});

test("applying a scale conflicts with the parent's manager until forced", () => {
  expect(() => applyScale(target, scaleOf(2), scaler, false)).toThrow('conflict with "owner": .spec.replicas');
  const { scale, managedFields } = applyScale(target, scaleOf(2), scaler, true);
  expect(scale).toEqual(scaleOf(2));
  expect(owners(withEntries(parent, managedFields))).toEqual({ owner: [".spec.image"], scaler: [".spec.size"] });
});
