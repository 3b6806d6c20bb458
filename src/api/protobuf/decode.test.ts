import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeProtobuf, envelope } from "../../../test/support/protobuf.ts";
import { valuesOf } from "../../../test/support/schema-values.ts";
import { ApiError } from "../errors.ts";
import table from "../generated/schemas.json" with { type: "json" };
import { builtinSchema } from "../schema/builtin.ts";
import { conform } from "../schema/conform.ts";
import { deepEqual } from "../values.ts";
import { decodeProtobuf } from "./decode.ts";

const SEED = 1034;

/** What kubectl 1.34 sent for each command. */
const captured = [
  {
    command: "create deployment web --image=127.0.0.1:5000/web:1 --replicas=0 --port=80",
    body: "azhzAAoVCgdhcHBzL3YxEgpEZXBsb3ltZW50EsUBCh8KA3dlYhIAGgAiACoAMgA4AEIAWgoKA2FwcBIDd2ViEpMBCAASDAoKCgNhcHASA3dlYhp5ChwKABIAGgAiACoAMgA4AEIAWgoKA2FwcBIDd2ViElkSOwoDd2ViEhQxMjcuMC4wLjE6NTAwMC93ZWI6MSoAMgoKABAAGFAiACoAQgBqAHIAgAEAiAEAkAEAogEAGgAyAEIASgBSAFgAYABoAIIBAIoBAJoBAMIBACICCgAoADgAGgwIABAAGAAgACgAOAAaACIA",
    want: {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "web", labels: { app: "web" } },
      spec: {
        replicas: 0,
        selector: { matchLabels: { app: "web" } },
        template: {
          metadata: { labels: { app: "web" } },
          spec: {
            containers: [{ name: "web", image: "127.0.0.1:5000/web:1", ports: [{ containerPort: 80 }], resources: {} }],
          },
        },
        strategy: {},
      },
      status: {},
    },
  },
  {
    command: "create secret generic s --from-literal=a=b",
    body: "azhzAAoMCgJ2MRIGU2VjcmV0Eh0KEQoBcxIAGgAiACoAMgA4AEIAEgYKAWESAWIaABoAIgA=",
    want: { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, data: { a: "Yg==" } },
  },
  {
    command: "create service clusterip web --tcp=80:http",
    body: "azhzAAoNCgJ2MRIHU2VydmljZRJsCh8KA3dlYhIAGgAiACoAMgA4AEIAWgoKA2FwcBIDd2ViEkUKHgoHODAtaHR0cBIDVENQGFAiCggBEAAaBGh0dHAoABIKCgNhcHASA3dlYhoAIglDbHVzdGVySVA6AEIAUgBaAGAAaAAaAgoAGgAiAA==",
    want: {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "web", labels: { app: "web" } },
      spec: {
        ports: [{ name: "80-http", protocol: "TCP", port: 80, targetPort: "http" }],
        selector: { app: "web" },
        type: "ClusterIP",
      },
      status: { loadBalancer: {} },
    },
  },
  {
    command: "create quota q --hard=cpu=0.5",
    body: "azhzAAoTCgJ2MRINUmVzb3VyY2VRdW90YRImChEKAXESABoAIgAqADIAOABCABIPCg0KA2NwdRIGCgQ1MDBtGgAaACIA",
    want: {
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "q" },
      spec: { hard: { cpu: "500m" } },
      status: {},
    },
  },
];

test.each(captured)("decodes kubectl $command", ({ body, want }) => {
  expect(decodeProtobuf(Buffer.from(body, "base64"))).toStrictEqual(want);
});

test("decodes DeleteOptions under any group, with an int64 beyond 2^53", () => {
  const options = { apiVersion: "example.com/v2", kind: "DeleteOptions", gracePeriodSeconds: 2n ** 53n + 1n };
  expect(decodeProtobuf(encodeProtobuf(options, builtinSchema("v1", "DeleteOptions")))).toStrictEqual(options);
});

test("takes the expected type for a blank envelope, and skips unknown fields", () => {
  const body = envelope("", "", (writer) => {
    writer.double(90, 1);
    writer.text(91, "later");
    writer.integer(92, -1);
    writer.text(3, "Opaque");
  });
  const type = { apiVersion: "v1", kind: "Secret" };
  expect(decodeProtobuf(body, type)).toStrictEqual({ ...type, type: "Opaque" });
});

test("reads packed integers", () => {
  const packed = Buffer.from([0x01, 0xac, 0x02]).toString("base64");
  const body = envelope("v1", "PodPortForwardOptions", (writer) => writer.text(1, packed, "base64"));
  expect(decodeProtobuf(body)).toMatchObject({ ports: [1, 300] });
});

function definitionNested(levels) {
  let openAPIV3Schema = {};
  for (let level = 0; level < levels; level++) openAPIV3Schema = { not: openAPIV3Schema };
  const spec = { versions: [{ schema: { openAPIV3Schema } }] };
  return encodeProtobuf({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", spec });
}

const farFuture = (writer) => writer.message(1, () => writer.message(8, () => writer.integer(1, 2n ** 62n)));

test.each([
  ["JSON", Buffer.from("{}"), /does not start with/],
  ["an unknown kind", envelope("v1", "Nope", () => {}), /no kind "Nope"/],
  ["a cut body", Buffer.from(captured[0].body, "base64").subarray(0, 100), /unexpected end/],
  ["a wrong wire type", envelope("v1", "Pod", (writer) => writer.integer(1, 5)), /wrong wire type/],
  ["an endless varint", Buffer.concat([Buffer.from("k8s\0"), Buffer.alloc(20, 0xff)]), /overflow/],
  ["a negative length", Buffer.from(`6b38730012${"ff".repeat(9)}01`, "hex"), /unexpected end/],
  ["a time beyond year 9999", envelope("v1", "Pod", farFuture), /out of range/],
  ["deep nesting", definitionNested(300), /max depth/],
])("refuses %s", (_name, body, message) => {
  expect(() => decodeProtobuf(body)).toThrow(
    expect.objectContaining({ code: 400, message: expect.stringMatching(message) }),
  );
});

const objects = fc.constantFrom(...Object.keys(table.kinds).filter((key) => key !== "v1/WatchEvent")).chain((key) => {
  const [, apiVersion, kind] = key.match(/(.*)\/(.*)/);
  return valuesOf(builtinSchema(apiVersion, kind)).map((fields) => ({ apiVersion, kind, ...fields }));
});

test("an object of any kind means the same as protobuf and as JSON", () => {
  const property = fc.property(objects, (object) => {
    const schema = builtinSchema(object.apiVersion, object.kind);
    return deepEqual(conform(schema, decodeProtobuf(encodeProtobuf(object))), conform(schema, object));
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

test("a mutated body is decoded or refused as a bad request", () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const outcomes = new Set();
  const property = fc.property(objects, edits, (object, changes) => {
    const body = encodeProtobuf(object);
    for (const [position, byte] of changes) body[position % body.length] = byte;
    try {
      conform(builtinSchema(object.apiVersion, object.kind), decodeProtobuf(body));
      outcomes.add("decoded");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      outcomes.add(error.code);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 1500 });
  expect(outcomes).toEqual(new Set(["decoded", 400]));
});
