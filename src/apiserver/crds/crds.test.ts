import https from "node:https";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../test/support/cluster.ts";
import {
  anything,
  array,
  integer,
  keyedBy,
  object,
  startWithDefinition,
  text,
  widgetDefinition,
  widgets,
  widgetVersion,
} from "../../../test/support/custom-resources.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { createAuthority, issueCertificate } from "../../pki/credentials.ts";

const metadata = { name: "a" };
const DEFINITION = { name: "widgets.example.com" };
const merge = (body) => ({ type: "merge", body });

test("prunes, drops nulls, and defaults both on write and on read", async () => {
  const fields = { open: anything, gone: text, kept: { ...text, nullable: true }, size: { ...integer, default: 3 } };
  const { client, http, redefine } = await startWithDefinition(widgetDefinition([widgetVersion(object(fields))]));
  const spec = { open: { any: 2n ** 62n + 1n }, gone: null, kept: null, size: null, unknown: 1 };
  const body = { apiVersion: "example.com/v1", kind: "Widget", metadata, spec };
  const created = await http("POST", "/apis/example.com/v1/widgets", { body });
  expect(created.body.spec).toEqual({ open: spec.open, kept: null, size: 3 });
  expect(created.headers.warning).toContain("spec.unknown");

  await redefine({ versions: [widgetVersion(object({ size: integer, color: { ...text, default: "red" } }))] });
  expect((await client.get(widgets(), metadata)).spec).toEqual({ size: 3, color: "red" });
});

test("serves status, scale, columns and selectable fields", async () => {
  const version = widgetVersion(object({ size: integer }), {
    subresources: { status: {}, scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size" } },
    additionalPrinterColumns: [{ name: "Size", type: "integer", jsonPath: ".spec.size" }],
    selectableFields: [{ jsonPath: ".spec.size" }],
  });
  const { client, http } = await startWithDefinition(widgetDefinition([version]));
  await client.create(widgets(), { metadata, spec: { size: 1 } });
  const everything = merge({ metadata: { labels: { a: "b" } }, spec: { size: 9 }, status: { size: 1 } });
  const reported = await client.patch(widgets(), metadata, everything, { subresource: "status" });
  expect([reported.metadata.labels, reported.spec, reported.status]).toEqual([undefined, { size: 1 }, { size: 1 }]);

  const headers = { "content-type": "application/merge-patch+json" };
  await http("PATCH", "/apis/example.com/v1/widgets/a/scale", { body: { spec: { replicas: 4 } }, headers });
  expect((await client.get(widgets(), metadata)).metadata.generation).toBe(2);
  const accept = "application/json;as=Table;v=v1;g=meta.k8s.io";
  const table = await http("GET", "/apis/example.com/v1/widgets?fieldSelector=spec.size=4", { headers: { accept } });
  expect(table.body.rows.map(({ cells }) => cells)).toEqual([["a", 4]]);
});

test("a dry run shows the defaults of a status that a create cannot set", async () => {
  const schema = { openAPIV3Schema: object({ status: { ...anything, default: { phase: "Pending" } } }) };
  const { client } = await startWithDefinition(
    widgetDefinition([widgetVersion(text, { schema, subresources: { status: {} } })]),
  );
  const created = await client.create(widgets(), { metadata, status: { phase: "Ready" } }, { dryRun: true });
  expect(created.status).toEqual({ phase: "Pending" });
});

test("apply merges keyed lists and conflicts on atomic ones", async () => {
  const schema = object({ keyed: array(object({ k: text }, { required: ["k"] }), keyedBy("k")), whole: array(text) });
  const { client } = await startWithDefinition(widgetDefinition([widgetVersion(schema)]));
  const apply = (fieldManager, spec) => client.apply(widgets(), { metadata, spec }, { fieldManager });
  await apply("one", { keyed: [{ k: "a" }], whole: ["a"] });
  expect((await apply("two", { keyed: [{ k: "b" }] })).spec.keyed).toEqual([{ k: "a" }, { k: "b" }]);
  await expect(apply("two", { whole: ["b"] })).rejects.toMatchObject({ code: 409 });
});

test("a definition whose kind is taken waits until it is free", async () => {
  const { client, clock, http } = await startWithDefinition(widgetDefinition());
  const rival = widgetDefinition(undefined, { names: { plural: "gadgets", singular: "gadget", kind: "Widget" } });
  await client.create(CustomResourceDefinitions, rival);
  await clock.settle();
  const { status } = await client.get(CustomResourceDefinitions, rival.metadata);
  expect(status.conditions.map(({ reason }) => reason)).toEqual(["ListKindConflict", "NotAccepted"]);
  expect((await http("GET", "/apis/example.com/v1/gadgets")).status).toBe(404);

  await client.delete(CustomResourceDefinitions, DEFINITION);
  await clock.settle();
  expect((await http("GET", "/apis/example.com/v1/gadgets")).status).toBe(200);
});

test("a deleted definition takes no new objects, and waits for those it has", async () => {
  const { client, clock } = await startWithDefinition(widgetDefinition());
  await client.create(widgets(), { metadata: { name: "a", finalizers: ["example.com/hold"] } });
  await client.create(widgets(), { metadata: { name: "b" } });
  await client.delete(CustomResourceDefinitions, DEFINITION);
  await clock.settle();
  expect((await client.list(widgets())).items.map((item) => item.metadata.name)).toEqual(["a"]);
  await expect(client.create(widgets(), { metadata: { name: "c" } })).rejects.toThrow("is terminating");

  await client.patch(widgets(), metadata, merge({ metadata: { finalizers: null } }));
  await clock.settle();
  expect(await client.find(CustomResourceDefinitions, DEFINITION)).toBeUndefined();
  await expect(client.list(widgets())).rejects.toMatchObject({ code: 404 });
});

test("a watch outlives changes to its definition's metadata and status", async () => {
  const { client, clock } = await startWithDefinition(widgetDefinition());
  const events = [];
  const lifetime = new AbortController();
  const watching = client.watch(widgets(), {}, ({ type }) => events.push(type), lifetime.signal);
  await clock.settle();
  await client.patch(CustomResourceDefinitions, DEFINITION, merge({ metadata: { labels: { a: "b" } } }));
  await client.patch(CustomResourceDefinitions, DEFINITION, merge({ status: { storedVersions: ["v1", "v0"] } }), {
    subresource: "status",
  });
  await client.create(widgets(), { metadata });
  await clock.settle();
  lifetime.abort();
  await watching;
  expect(events).toEqual(["ADDED"]);
});

test("serves and validates again after a restart", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded", components: [] };
  const first = await startWithDefinition(widgetDefinition([widgetVersion(integer)]), options);
  await first.client.create(widgets(), { metadata, spec: 1 });
  await first.stop();

  const { client } = await startTestCluster(options);
  expect((await client.get(widgets(), metadata)).spec).toBe(1);
  await expect(client.patch(widgets(), metadata, merge({ spec: "x" }))).rejects.toMatchObject({ code: 422 });
});

/** A conversion webhook on loopback that passes each object through `convert`. */
async function startConverter(convert) {
  const authority = await createAuthority("converter");
  const order = { commonName: "converter", hosts: ["127.0.0.1"], usage: "server" };
  const { certificate: cert, key } = await issueCertificate(authority, order);
  const server = https.createServer({ cert, key }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    const convertedObjects = request.objects.map((each) => convert({ ...each, apiVersion: request.desiredAPIVersion }));
    const response = { uid: request.uid, result: { status: "Success" }, convertedObjects };
    outgoing.end(JSON.stringify({ apiVersion, kind, response }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const clientConfig = { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(authority.certificate) };
  return { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
}

test("a webhook converts between versions, and may not rename an object", async () => {
  const conversion = await startConverter((widget) => {
    const value = widget.spec.size ?? widget.spec.length;
    const name = value < 0 ? "other" : widget.metadata.name;
    return { ...widget, metadata: { ...widget.metadata, name }, spec: { size: value, length: value } };
  });
  const versions = [
    widgetVersion(object({ size: integer }), { deprecated: true }),
    widgetVersion(object({ length: integer }), { name: "v2", storage: false }),
  ];
  const { client, http } = await startWithDefinition(widgetDefinition(versions, { conversion }));
  expect((await client.create(widgets("v2"), { metadata, spec: { length: 2 } })).spec).toEqual({ length: 2 });
  const old = await http("GET", "/apis/example.com/v1/widgets/a");
  expect(old.body.spec).toEqual({ size: 2 });
  expect(old.headers.warning).toContain("use example.com/v2 Widget");
  await expect(client.patch(widgets("v2"), metadata, merge({ spec: { length: -1 } }))).rejects.toThrow("metadata.name");
});
