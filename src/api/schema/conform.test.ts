import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { valuesOf } from "../../../test/support/schema-values.ts";
import { deepEqual, deepFreeze } from "../values.ts";
import * as build from "./build.ts";
import { builtinSchema, namedSchema } from "./builtin.ts";
import { checkPartial, conform } from "./conform.ts";

const SEED = 1034;
const pod = builtinSchema("v1", "Pod");
const jsonSchema = namedSchema("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps");

function badRequest(message) {
  return expect.objectContaining({ code: 400, message: expect.stringContaining(message) });
}

describe("conform", () => {
  test("drops what Go omits and adds what Go always writes", () => {
    const given = deepFreeze({
      metadata: { name: "a", labels: {}, generateName: "", creationTimestamp: null, uid: undefined },
      spec: {
        hostNetwork: false,
        enableServiceLinks: false,
        priority: 0,
        volumes: [],
        containers: [{ args: [null], env: [{ valueFrom: { resourceFieldRef: { resource: "limits.cpu" } } }] }],
      },
      status: { conditions: [{ type: "Ready", lastTransitionTime: "0001-01-01T00:00:00Z" }] },
    });
    const env = [{ name: "", valueFrom: { resourceFieldRef: { resource: "limits.cpu", divisor: "0" } } }];
    expect(conform(pod, given).value).toStrictEqual({
      metadata: { name: "a" },
      spec: { enableServiceLinks: false, priority: 0, containers: [{ name: "", args: [""], env, resources: {} }] },
      status: { conditions: [{ type: "Ready", status: "", lastProbeTime: null, lastTransitionTime: null }] },
    });
  });

  test("writes null for an empty list that Go never omits, unless the list is required", () => {
    const role = builtinSchema("rbac.authorization.k8s.io/v1", "Role");
    expect(conform(role, { rules: [] }).value).toStrictEqual({ metadata: {}, rules: null });
    expect(conform(pod, {}).value).toStrictEqual({ metadata: {}, spec: { containers: [] }, status: {} });
  });

  test("drops unknown fields and lists the first hundred", () => {
    const given = JSON.parse('{"__proto__":1,"spec":{"containers":[{"name":"a","Image":null}],"constructor":{}}}');
    expect(conform(pod, given)).toStrictEqual({
      value: { metadata: {}, spec: { containers: [{ name: "a", resources: {} }] }, status: {} },
      unknownFields: ["__proto__", "spec.containers[0].Image", "spec.constructor"],
    });
    const many = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`field${index}`, 1]));
    expect(conform(pod, many).unknownFields).toHaveLength(100);
  });

  test("keeps map keys that Object has too", () => {
    const { value } = conform(build.mapOf(build.string), JSON.parse('{"__proto__":"a","constructor":null}'));
    expect(JSON.stringify(value)).toBe('{"__proto__":"a","constructor":""}');
  });

  test.each([
    ["quantity", 0.5, "500m"],
    ["quantity", " 1024Mi ", "1Gi"],
    ["time", "2030-01-01T01:30:00.999+02:00", "2029-12-31T23:30:00Z"],
    ["micro-time", "2030-01-01T01:00:00.000123+01:00", "2030-01-01T00:00:00.000123Z"],
    ["duration", "90s", "1m30s"],
    ["bytes", "YW\nJjZB==", "YWJjZA=="],
    ["int64", 5n, 5],
  ])("makes the %s %s canonical", (type, given, want) => {
    expect(conform({ type }, given).value).toBe(want);
  });

  test.each([
    ["string", 1, "cannot unmarshal number 1 into field a[0] of type string"],
    ["boolean", "true", "cannot unmarshal string into field a[0] of type bool"],
    ["int32", 2 ** 31, "number 2147483648"],
    ["int32", 1.5, "number 1.5"],
    ["int64", 2n ** 63n, "of type int64"],
    ["int-or-string", true, "cannot unmarshal bool"],
    ["number", Number.NaN, "number NaN"],
    ["quantity", "1GB", "quantities must match"],
    ["bytes", "YQ", "illegal base64 data in field a[0]"],
    ["time", "2030-02-30T00:00:00Z", "parsing time"],
    ["time", "9999-12-31T23:59:59-01:00", "parsing time"],
    ["micro-time", "2030-01-01T00:00:00.123Z", "parsing time"],
    ["duration", "1d", "invalid duration"],
  ])("refuses the %s %s", (type, given, message) => {
    const schema = build.struct({ a: build.listOf({ type }) });
    expect(() => conform(schema, { a: [given] })).toThrow(badRequest(message));
    expect(() => checkPartial(schema, { a: [given] })).toThrow(badRequest(message));
  });

  test("looks inside the unions of a CRD's schema", () => {
    const given = { additionalProperties: false, items: [{ title: "", typo: 1 }], dependencies: { a: ["b"] } };
    expect(conform(jsonSchema, given)).toStrictEqual({
      value: { ...given, items: [{}] },
      unknownFields: ["items[0].typo"],
    });
    expect(() => conform(jsonSchema, { items: true })).toThrow(badRequest("field items of type object or array"));
  });

  test("refuses a value that holds itself", () => {
    const loop = {};
    loop.not = loop;
    expect(() => conform(jsonSchema, loop)).toThrow(badRequest("max depth"));
  });

  test("shares with the known version all that an update left alone", () => {
    const known = conform(pod, { metadata: { name: "a" }, spec: { containers: [{ name: "a" }, { name: "b" }] } }).value;
    const update = { metadata: { name: "a" }, spec: { containers: [{ name: "a" }, { name: "b", image: "new" }] } };
    const { value } = conform(pod, update, known);
    expect(value.metadata).toBe(known.metadata);
    expect(value.spec.containers[0]).toBe(known.spec.containers[0]);
    expect(value.spec.containers[1].image).toBe("new");
  });

  test.each([pod, builtinSchema("v1", "Node"), jsonSchema])("is idempotent, whatever is known, for $name", (schema) => {
    const property = fc.property(valuesOf(schema), valuesOf(schema), (given, other) => {
      const { value } = conform(schema, deepFreeze(given));
      expect(conform(schema, value).value).toBe(value);
      expect(conform(schema, structuredClone(given), value).value).toBe(value);
      expect(deepEqual(conform(schema, given, conform(schema, other).value).value, value)).toBe(true);
    });
    fc.assert(property, { seed: SEED, numRuns: 150 });
  });

  test("follows a schema made with the builders", () => {
    const { always, boolean, int32, kindSchema, omitEmpty, required, string, struct } = build;
    const schema = kindSchema({
      spec: always(struct({ image: required(string), size: int32, paused: omitEmpty(boolean) })),
    });
    expect(conform(schema, { spec: { size: 0, paused: false } }).value).toStrictEqual({
      metadata: {},
      spec: { image: "", size: 0 },
    });
  });
});

describe("checkPartial", () => {
  test("drops unknown fields and nothing else", () => {
    const kept = { hostNetwork: false, volumes: [], affinity: null, overhead: { cpu: 0.5 } };
    expect(checkPartial(pod, deepFreeze({ spec: { ...kept, containers: [{ name: "a", typo: 1 }] } }))).toStrictEqual({
      value: { spec: { ...kept, containers: [{ name: "a" }] } },
      unknownFields: ["spec.containers[0].typo"],
    });
  });

  test("returns a well-typed value as it is", () => {
    const property = fc.property(valuesOf(pod), (given) => checkPartial(pod, given).value === given);
    fc.assert(property, { seed: SEED });
  });
});
