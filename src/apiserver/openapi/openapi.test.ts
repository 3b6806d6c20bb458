import { expect, test } from "vitest";
import { MessageReader } from "../../api/protobuf/reader.ts";
import { described, int32, kindSchema, required, struct } from "../../api/schema/build.ts";
import { builtinSchema } from "../../api/schema/builtin.ts";
import { Deployments } from "../../api/types/apps-v1.ts";
import { Scales } from "../../api/types/autoscaling-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { OpenApi } from "./openapi.ts";

const verbs = ["create", "delete", "get", "list", "patch", "update", "watch"];
const scale = { name: "scale", verbs: ["get", "update"], kind: Scales };
const exec = { name: "exec", verbs: ["create", "get"] };
const deployments = { type: Deployments, verbs, subresources: [scale], schema: builtinSchema("apps/v1", "Deployment") };
const pods = { type: Pods, verbs: ["get"], subresources: [exec], schema: builtinSchema("v1", "Pod") };
const gadgets = {
  type: { group: "flotilla.dev", version: "v1", kind: "Gadget", plural: "gadgets", namespaced: false },
  verbs,
  subresources: [],
  schema: kindSchema({ spec: struct({ size: described("How big.", required(int32)) }) }),
};
const widgetSpec = {
  type: "object",
  required: ["color", "note"],
  properties: {
    color: { type: "string", default: "red" },
    note: { type: "string", nullable: true },
    port: { "x-kubernetes-int-or-string": true },
    extra: { type: "object", "x-kubernetes-preserve-unknown-fields": true, properties: { a: { type: "string" } } },
  },
};
const widgets = {
  type: { group: "example.com", version: "v1", kind: "Widget", plural: "widgets", namespaced: true },
  verbs,
  subresources: [],
  schema: kindSchema({}),
  customSchema: { type: "object", properties: { spec: widgetSpec } },
};
const api = new OpenApi([deployments, pods, gadgets, widgets]);

function read(path, from = api) {
  return JSON.parse(Buffer.from(from.answer(path, "application/json").body).toString());
}

test("the index links to a document for each group version, and every reference in them resolves", () => {
  const { paths } = read("/openapi/v3");
  expect(Object.keys(paths)).toEqual(["apis/apps/v1", "api/v1", "apis/flotilla.dev/v1", "apis/example.com/v1"]);
  const links = Object.values(paths).map(({ serverRelativeURL }) => serverRelativeURL.split("?")[0]);
  for (const document of [...links, "/openapi/v2"].map((link) => read(link))) {
    const names = [...JSON.stringify(document).matchAll(/"\$ref":"#[\w/]*\/(.*?)"/g)].map(([, name]) => name);
    expect(new Set(names)).toEqual(new Set(Object.keys(document.definitions ?? document.components.schemas)));
  }
  expect(api.answer("/openapi/v3/apis/apps/v2", "*/*")).toBeUndefined();
});

test("a changed definition changes the hash and ETag of its own document alone", () => {
  const changed = new OpenApi([deployments, { ...widgets, customSchema: { type: "object" } }]);
  const marks = (from, path) => [read("/openapi/v3", from).paths[path], from.answer(`/openapi/v3/${path}`, "").etag];
  expect(marks(changed, "apis/apps/v1")).toEqual(marks(api, "apis/apps/v1"));
  const [link, etag] = marks(api, "apis/example.com/v1");
  expect(marks(changed, "apis/example.com/v1")).not.toContainEqual(link);
  expect(marks(changed, "apis/example.com/v1")).not.toContainEqual(etag);
});

test("the index links to group versions that other servers publish", () => {
  expect(read("/openapi/v3", new OpenApi([], [{ group: "metrics.example.com", version: "v1" }])).paths).toEqual({
    "apis/metrics.example.com/v1": { serverRelativeURL: "/openapi/v3/apis/metrics.example.com/v1" },
  });
});

test("a built-in kind has what kubectl apply looks for", () => {
  const { paths, components } = read("/openapi/v3/apis/apps/v1");
  const { patch } = paths["/apis/apps/v1/namespaces/{namespace}/deployments/{name}"];
  expect(patch.operationId).toBe("patchAppsV1NamespacedDeployment");
  expect(patch["x-kubernetes-group-version-kind"]).toEqual({ group: "apps", version: "v1", kind: "Deployment" });
  expect(patch.parameters.map(({ name }) => name)).toContain("fieldValidation");
  expect(Object.keys(patch.requestBody.content)).toContain("application/strategic-merge-patch+json");
  expect(components.schemas["io.k8s.api.core.v1.PodSpec"].properties.volumes).toEqual({
    type: "array",
    items: { default: {}, allOf: [{ $ref: "#/components/schemas/io.k8s.api.core.v1.Volume" }] },
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["name"],
    "x-kubernetes-patch-merge-key": "name",
    "x-kubernetes-patch-strategy": "merge,retainKeys",
  });
  const { put } = paths["/apis/apps/v1/namespaces/{namespace}/deployments/{name}/scale"];
  expect(put.requestBody.content["*/*"].schema.$ref).toMatch(/autoscaling\.v1\.Scale$/);
});

test("only the verbs that are served get operations", () => {
  const { paths } = read("/openapi/v3/api/v1");
  expect(Object.entries(paths).map(([path, item]) => [path, Object.keys(item)])).toEqual([
    ["/api/v1/namespaces/{namespace}/pods/{name}", ["get", "parameters"]],
    ["/api/v1/namespaces/{namespace}/pods/{name}/exec", ["get", "post", "parameters"]],
  ]);
});

test("a kind made with the builders is published with its descriptions", () => {
  expect(read("/openapi/v3/apis/flotilla.dev/v1").components.schemas["dev.flotilla.v1.Gadget"].properties.spec).toEqual(
    {
      type: "object",
      required: ["size"],
      properties: { size: { type: "integer", format: "int32", description: "How big." } },
    },
  );
});

test("a custom resource keeps its schema in v3, and takes no strategic-merge patch", () => {
  const { paths, components } = read("/openapi/v3/apis/example.com/v1");
  const { properties } = components.schemas["com.example.v1.Widget"];
  expect(Object.keys(properties).sort()).toEqual(["apiVersion", "kind", "metadata", "spec"]);
  expect(properties.spec).toMatchObject(widgetSpec);
  expect(properties.spec.properties.port.anyOf).toEqual([{ type: "integer" }, { type: "string" }]);
  const { patch } = paths["/apis/example.com/v1/namespaces/{namespace}/widgets/{name}"];
  expect(Object.keys(patch.requestBody.content)).not.toContain("application/strategic-merge-patch+json");
});

test("v2 leaves out what it cannot say of a custom resource", () => {
  expect(read("/openapi/v2").definitions["com.example.v1.Widget"].properties.spec).toEqual({
    type: "object",
    required: ["color"],
    properties: {
      color: { type: "string" },
      note: {},
      port: { "x-kubernetes-int-or-string": true },
      extra: { "x-kubernetes-preserve-unknown-fields": true },
    },
  });
});

test("v2 as protobuf holds the same paths and definitions as the JSON", () => {
  const answer = api.answer("/openapi/v2", "application/com.github.proto-openapi.spec.v2@v1.0+protobuf");
  expect(answer.contentType).toBe("application/com.github.proto-openapi.spec.v2.v1.0+protobuf");
  const namesIn = (message, number) => {
    const names = [];
    const readPair = (pair) => pair.read({ 1: () => names.push(pair.text()) });
    message.read({ [number]: () => readPair(message.message()) });
    return names;
  };
  const document = new MessageReader(Buffer.from(answer.body));
  const found = {};
  document.read({
    8: () => (found.paths = namesIn(document.message(), 2)),
    9: () => (found.definitions = namesIn(document.message(), 1)),
  });
  const { paths, definitions } = read("/openapi/v2");
  expect(found).toEqual({ paths: Object.keys(paths), definitions: Object.keys(definitions) });
});
