import { expect, test } from "vitest";
import table from "../generated/schemas.json" with { type: "json" };
import { builtinSchema, findBuiltinSchema, namedSchema } from "./builtin.ts";

test("every type in the table loads, and every list key is a field of the list's items", () => {
  const fields = Object.keys(table.types).flatMap((name) => [...namedSchema(name).fields.values()]);
  const keyedLists = fields.map(({ schema }) => schema).filter(({ listType }) => listType === "map");
  expect(keyedLists.length).toBeGreaterThan(50);
  expect(keyedLists.filter(({ keys, items }) => !keys.every((key) => items.fields.has(key)))).toEqual([]);
});

test("a container's ports have one key for patches and two for apply", () => {
  const { schema } = namedSchema("io.k8s.api.core.v1.Container").fields.get("ports");
  expect(schema).toMatchObject({
    keys: ["containerPort", "protocol"],
    patchMerges: true,
    patchMergeKey: "containerPort",
  });
  expect(schema.items.fields.get("protocol").default).toBe("TCP");
});

test("a field can make an atomic type divisible", () => {
  expect(namedSchema("io.k8s.api.core.v1.ObjectReference").atomic).toBe(true);
  expect(namedSchema("io.k8s.api.core.v1.PersistentVolumeSpec").fields.get("claimRef").schema.atomic).toBe(false);
});

test("a kind is built in only under its own group and version", () => {
  expect(builtinSchema("autoscaling/v1", "Scale").name).toBe("io.k8s.api.autoscaling.v1.Scale");
  expect(findBuiltinSchema("example.com/v1", "Pod")).toBeUndefined();
  expect(() => builtinSchema("v1", "Deployment")).toThrow("v1 Deployment is not a built-in kind");
});
