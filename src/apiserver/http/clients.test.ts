import { once } from "node:events";
import http2 from "node:http2";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { startWithDefinition, widgetDefinition } from "../../../test/support/custom-resources.ts";
import { ConfigMaps, ReplicationControllers } from "../../api/types/core-v1.ts";
import { indented } from "./pretty.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const named = (name) => ({ namespace: "default", name });
const start = (options) => startTestCluster({ components: [], ...options });
const tlsOf = ({ caCertificate: ca, clientCertificate: cert, clientKey: key }) => ({ ca, cert, key });

function connectHttp2(connection) {
  const session = http2.connect(connection.server, tlsOf(connection));
  onTestFinished(() => session.destroy());
  return session;
}

test("a delete whose connection is lost before its options arrive deletes nothing", async () => {
  const { client, connection, server } = await start();
  await client.create(ConfigMaps, { metadata: named("a") });
  const session = connectHttp2(connection);
  session.request({ ":method": "DELETE", ":path": `${CONFIG_MAPS}/a` }, { endStream: false }).on("error", () => {});
  await vi.waitFor(() => expect(server.gate.ordinary.accepted).toBe(1));
  session.destroy();
  await vi.waitFor(() => expect(server.gate.ordinary.accepted).toBe(0));
  expect(await client.find(ConfigMaps, named("a"))).toBeDefined();
});

test("a streamed body that will never be sent is told that its reader has gone", async () => {
  const closed = vi.fn();
  const route = { path: "/stream", handle: () => ({ status: 200, body: (out) => out.on("close", closed) }) };
  const { connection } = await start({ parts: [() => ({ routes: [route] })] });
  connectHttp2(connection).request({ ":method": "HEAD", ":path": "/stream" }).end();
  await vi.waitFor(() => expect(closed).toHaveBeenCalledOnce());
});

test("a watch over a WebSocket sends a message for each event, and closes at its time limit", async () => {
  const { client, connection } = await start();
  await Promise.all(["a", "b"].map((name) => client.create(ConfigMaps, { metadata: named(name) })));
  const socket = new WebSocket(`${connection.server}${CONFIG_MAPS}?watch=1&timeoutSeconds=1`, tlsOf(connection));
  const events = [];
  socket.on("message", (data) => events.push(JSON.parse(data)));
  socket.on("open", () => client.delete(ConfigMaps, named("a")));
  expect((await once(socket, "close"))[0]).toBe(1000);
  expect(events.map(({ type, object }) => `${type} ${object.metadata.name}`)).toEqual([
    "ADDED a",
    "ADDED b",
    "DELETED a",
  ]);
});

test("JSON is indented on request and for curl", async () => {
  const { http } = await start();
  const curl = { "user-agent": "curl/8.0" };
  for (const path of [CONFIG_MAPS, `${CONFIG_MAPS}/missing`, "/api"]) {
    const { body, text } = await http("GET", path);
    const pretty = `${JSON.stringify(body, null, 2)}\n`;
    expect((await http("GET", `${path}?pretty=true`)).text).toBe(pretty);
    expect((await http("GET", path, { headers: curl })).text).toBe(pretty);
    expect((await http("GET", `${path}?pretty=false`, { headers: curl })).text).toBe(text);
  }
  const agrees = (value) => indented(JSON.stringify(value)) === `${JSON.stringify(value, null, 2)}\n`;
  fc.assert(fc.property(fc.jsonValue(), agrees), { seed: 1 });
});

test("unusual requests that Kubernetes serves are served", async () => {
  const { client, http } = await startWithDefinition(widgetDefinition());
  await client.create(ConfigMaps, { metadata: named("a") });
  const protobuf = { headers: { accept: "application/vnd.kubernetes.protobuf" } };
  expect((await http("GET", `${CONFIG_MAPS}/a`, protobuf)).body.kind).toBe("ConfigMap");
  expect((await http("GET", "/apis/example.com/v1/widgets", protobuf)).status).toBe(406);
  expect((await http("GET", "/api/v1/namespaces//configmaps?fieldSelector=metadata.name=a")).body.items).toHaveLength(
    1,
  );
  expect((await http("GET", `${CONFIG_MAPS}?labelSelector=x+notin+(${"y,".repeat(20_000)}z)`)).body.items).toHaveLength(
    1,
  );
  expect((await http("DELETE", `${CONFIG_MAPS}/a?uid=another`)).status).toBe(409);
});

test("a Scale's table shows its counts", async () => {
  const { client, http } = await start();
  const template = { metadata: { labels: { app: "a" } }, spec: { containers: [{ name: "a", image: "a" }] } };
  await client.create(ReplicationControllers, { metadata: named("a"), spec: { replicas: 3, template } });
  const headers = { accept: "application/json;as=Table;g=meta.k8s.io;v=v1" };
  const { body } = await http("GET", "/api/v1/namespaces/default/replicationcontrollers/a/scale", { headers });
  expect(body.rows[0].cells).toEqual(["a", 3, 0]);
});
