import { once } from "node:events";
import http2 from "node:http2";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { openHttp } from "../../../test/support/http.ts";
import { ConfigMaps } from "../../api/types/core-v1.ts";
import { MAX_BODY_BYTES } from "./request-body.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const configMap = (name, data = {}) => ({ metadata: { namespace: "default", name }, data });
const typed = (type) => ({ "content-type": type });
const start = () => startTestCluster({ components: [] });

async function firstEvents(connection, path, count, headers = {}) {
  const response = await openHttp(connection, { path, headers });
  const events = [];
  for await (const line of createInterface(response)) if (events.push(JSON.parse(line)) === count) break;
  response.destroy();
  return events;
}

test("HTTP/2 and HTTP/1.1 give the same answer", async () => {
  const { connection, http } = await start();
  const { server, caCertificate: ca, clientCertificate: cert, clientKey: key } = connection;
  const session = http2.connect(server, { ca, cert, key });
  onTestFinished(() => session.destroy());
  const stream = session.request({ ":path": "/api/v1/namespaces/default" });
  const [headers] = await once(stream, "response");
  const text = Buffer.concat(await stream.toArray()).toString();
  expect([headers[":status"], text]).toEqual([200, (await http("GET", "/api/v1/namespaces/default")).text]);
});

test("bad requests get the code that Kubernetes gives", async () => {
  const { http } = await start();
  const bomb = Array.from({ length: 12 }, (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : "x")}]`).join(
    "\n",
  );
  const cases = [
    ["POST", CONFIG_MAPS, { body: "{" }, 400],
    ["POST", CONFIG_MAPS, { body: { kind: "Secret" } }, 400],
    ["POST", CONFIG_MAPS, { body: configMap("a", { k: 1 }) }, 400],
    ["POST", CONFIG_MAPS, { body: { metadata: { name: "a", namespace: "other" } } }, 400],
    ["POST", CONFIG_MAPS, { body: configMap("A_") }, 422],
    ["POST", CONFIG_MAPS, { body: configMap("a"), headers: typed("text/plain") }, 415],
    ["POST", CONFIG_MAPS, { body: configMap("a", { k: "x".repeat(MAX_BODY_BYTES) }) }, 413],
    ["POST", CONFIG_MAPS, { body: `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}` }, 400],
    ["POST", CONFIG_MAPS, { body: bomb, headers: typed("application/yaml") }, 400],
    ["POST", `${CONFIG_MAPS}?fieldValidation=Strict`, { body: { ...configMap("a"), extra: 1 } }, 400],
    ["POST", `${CONFIG_MAPS}?dryRun=Some`, { body: configMap("a") }, 422],
    ["POST", "/api/v1/configmaps", { body: configMap("a") }, 405],
    ["PUT", `${CONFIG_MAPS}/a`, { body: configMap("b") }, 400],
    ["PUT", `${CONFIG_MAPS}/a`, { body: configMap("a") }, 404],
    ["PATCH", `${CONFIG_MAPS}/a`, { body: {}, headers: typed("application/apply-patch+yaml") }, 422],
    ["GET", `${CONFIG_MAPS}/a/status`, {}, 404],
    ["GET", `${CONFIG_MAPS}/%zz`, {}, 400],
    ["GET", `${CONFIG_MAPS}?fieldSelector=data.a%3Db`, {}, 400],
    ["GET", `${CONFIG_MAPS}?continue=nonsense`, {}, 400],
    ["GET", `${CONFIG_MAPS}?resourceVersion=999999`, {}, 504],
    ["GET", CONFIG_MAPS, { headers: { accept: "text/html" } }, 406],
    ["GET", CONFIG_MAPS, { token: "" }, 403],
    ["GET", CONFIG_MAPS, { token: "made-up" }, 401],
  ];
  for (const [method, path, options, code] of cases) {
    const { status, body } = await http(method, path, options);
    expect([method, path, status, body.kind, body.code]).toEqual([method, path, code, "Status", code]);
  }
});

test("a warning about a user's text cannot add a header", async () => {
  const { http } = await start();
  const { status, headers } = await http("POST", CONFIG_MAPS, { body: { ...configMap("a"), "é\r\nx-evil: 1": 1 } });
  expect([status, headers["x-evil"]]).toEqual([201, undefined]);
  expect(Buffer.from(headers.warning, "latin1").toString()).toMatch(/^299 - "unknown field \\"é.*x-evil: 1\\""$/);
});

test("a long list is compressed for clients that ask, and its items leave out their kind", async () => {
  const { client, http } = await start();
  for (const name of ["a", "b", "c"]) await client.create(ConfigMaps, configMap(name, { k: "é".repeat(100_000) }));
  const plain = await http("GET", CONFIG_MAPS);
  const packed = await http("GET", CONFIG_MAPS, { headers: { "accept-encoding": "gzip" } });
  expect(gunzipSync(packed.bytes).toString()).toBe(plain.text);
  expect(plain.body.items.map(Object.keys)).toEqual(Array(3).fill(["metadata", "data"]));
});

test("a streaming list sends what exists, then a bookmark", async () => {
  const { client, connection } = await start();
  const { metadata } = await client.create(ConfigMaps, configMap("a"));
  const query = "watch=true&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan";
  const [added, bookmark] = await firstEvents(connection, `${CONFIG_MAPS}?${query}`, 2);
  expect(added).toMatchObject({ type: "ADDED", object: { kind: "ConfigMap", metadata } });
  expect(bookmark).toMatchObject({
    type: "BOOKMARK",
    object: { metadata: { annotations: { "k8s.io/initial-events-end": "true" } } },
  });
});

test("a watch from a forgotten revision gets 410", async () => {
  const { client, clock, connection } = await start();
  await client.create(ConfigMaps, configMap("old"));
  await clock.advance(600_000);
  await client.create(ConfigMaps, configMap("new"));
  const events = await firstEvents(connection, `${CONFIG_MAPS}?watch=true&resourceVersion=1`, 1);
  expect(events).toMatchObject([{ type: "ERROR", object: { code: 410, reason: "Expired" } }]);
});

test("kubectl's table has the kind's columns, in a watch too", async () => {
  const { client, clock, connection, http } = await start();
  await client.create(ConfigMaps, configMap("a", { k: "v" }));
  await clock.advance(90_000);
  const headers = { accept: "application/json;as=Table;v=v1;g=meta.k8s.io,application/json" };
  const [watched] = await firstEvents(connection, `${CONFIG_MAPS}?watch=true`, 1, headers);
  for (const table of [(await http("GET", CONFIG_MAPS, { headers })).body, watched.object]) {
    expect(table.columnDefinitions.map(({ name }) => name)).toEqual(["Name", "Data", "Age"]);
    expect(table.rows).toMatchObject([{ cells: ["a", 1, "90s"], object: { kind: "PartialObjectMetadata" } }]);
  }
});

test("a finalizer holds a deleted object until an update removes it", async () => {
  const { client, http } = await start();
  const { metadata } = await client.create(ConfigMaps, {
    metadata: { ...configMap("a").metadata, finalizers: ["a.example/b"] },
  });
  const setFinalizers = (finalizers) =>
    client.patch(ConfigMaps, metadata, { type: "merge", body: { metadata: { finalizers } } });
  expect((await http("DELETE", `${CONFIG_MAPS}/a`)).body.metadata.deletionTimestamp).toBeDefined();
  await expect(setFinalizers(["a.example/b", "a.example/c"])).rejects.toMatchObject({ code: 422 });
  await setFinalizers(null);
  expect(await client.find(ConfigMaps, metadata)).toBeUndefined();
});

test("mutated bodies are accepted or refused, and never break the server", async () => {
  const { http } = await start();
  const container = {
    name: "c",
    image: "127.0.0.1:5000/web:1",
    ports: [{ containerPort: 80 }],
    resources: { limits: { cpu: "1" } },
  };
  const json = JSON.stringify({
    metadata: { name: "p", labels: { a: "b" } },
    spec: { template: { spec: { containers: [container] } } },
  });
  const field = (number, bytes) => Buffer.concat([Buffer.from([number * 8 + 2, bytes.length]), Buffer.from(bytes)]);
  const envelope = [
    field(1, Buffer.concat([field(1, "v1"), field(2, "ConfigMap")])),
    field(2, field(1, field(1, "name"))),
  ];
  const samples = [
    ["/apis/apps/v1/namespaces/default/deployments", "application/json", Buffer.from(json)],
    [
      CONFIG_MAPS,
      "application/yaml",
      Buffer.from("metadata: &m\n  name: a\n  labels: {b: 'c'}\ndata:\n  k: |\n    text\n  <<: {x: y1}\n"),
    ],
    [CONFIG_MAPS, "application/vnd.kubernetes.protobuf", Buffer.concat([Buffer.from("k8s\0"), ...envelope])],
  ];
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.constantFrom(...samples), edits, async ([path, type, sample], changes) => {
    const body = Buffer.from(sample);
    for (const [position, byte] of changes) body[position % body.length] = byte;
    expect([201, 400, 422]).toContain(
      (await http("POST", `${path}?dryRun=All`, { body, headers: typed(type) })).status,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
