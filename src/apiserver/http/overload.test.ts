import { once } from "node:events";
import http2 from "node:http2";
import { connect } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { openHttp } from "../../../test/support/http.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import { ConfigMaps } from "../../api/types/core-v1.ts";
import { MAX_UNSENT_EVENTS } from "./watch-stream.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const tlsOf = ({ caCertificate: ca, clientCertificate: cert, clientKey: key }) => ({ ca, cert, key });

/** A server on which creating a ConfigMap takes until `release` is called. */
async function congested(limits) {
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  const validate = ({ namespace }) => (namespace === "default" ? released : undefined);
  const slow = () => ({ admission: [{ name: "Slow", resources: ["configmaps"], validate }] });
  const cluster = await startTestCluster({ components: [], parts: [slow], limits });
  const post = () => cluster.http("POST", CONFIG_MAPS, { body: { metadata: { generateName: "c-" } } });
  return { ...cluster, post, release };
}

test("beyond the limit requests get 429 with Retry-After, while heartbeats are served", async () => {
  const { server, post, release, remoteClient } = await congested({ running: 2, accepted: 4 });
  const accepted = [post(), post(), post(), post()];
  await vi.waitFor(() => expect(server.gate.ordinary.accepted).toBe(4), { timeout: 20_000 });
  expect(await post()).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  const heartbeat = { metadata: { namespace: "kube-node-lease", name: "node" }, spec: { holderIdentity: "node" } };
  await remoteClient().apply(Leases, heartbeat, { fieldManager: "kubelet" });
  release();
  expect((await Promise.all(accepted)).map(({ status }) => status)).toEqual([201, 201, 201, 201]);
  expect((await post()).status).toBe(201);
});

test("a request that waits too long for its turn gets 429", async () => {
  const { post, release } = await congested({ running: 1, waitMs: 1 });
  const both = [post(), post()];
  expect((await Promise.race(both)).status).toBe(429);
  release();
  expect((await Promise.all(both)).map(({ status }) => status).sort()).toEqual([201, 429]);
});

test("a half-sent body gets 408 and its stream is closed", async () => {
  const { connection } = await startTestCluster({ components: [], limits: { bodyMs: 20 } });
  const session = http2.connect(connection.server, tlsOf(connection));
  onTestFinished(() => session.destroy());
  const stream = session.request({ ":method": "POST", ":path": CONFIG_MAPS });
  stream.write('{"metadata":');
  const [[headers]] = await Promise.all([once(stream, "response"), once(stream.resume(), "close")]);
  expect(headers[":status"]).toBe(408);
});

test("idle connections and half-sent headers are closed, and a watch is not", async () => {
  const { client, connection, port } = await startTestCluster({ components: [], limits: { idleMs: 500 } });
  const watch = await openHttp(connection, { path: `${CONFIG_MAPS}?watch=true` });
  onTestFinished(() => void watch.destroy());
  const session = http2.connect(connection.server, tlsOf(connection));
  const socket = connect(port, "127.0.0.1", tlsOf(connection));
  socket.write("GET /version HTTP/1.1\r\nhost: ");
  await Promise.all([once(session, "close"), once(socket.resume(), "close")]);
  await client.create(ConfigMaps, { metadata: { namespace: "default", name: "later" } });
  expect(String(await once(watch, "data"))).toContain('"later"');
});

test("a watcher that does not read is hung up on", async () => {
  const { client, connection } = await startTestCluster({ components: [] });
  const session = http2.connect(connection.server, tlsOf(connection));
  onTestFinished(() => session.destroy());
  const stream = session.request({ ":path": `${CONFIG_MAPS}?watch=true` });
  await once(stream, "response");
  const create = () => client.create(ConfigMaps, { metadata: { namespace: "default", generateName: "c-" } });
  const total = MAX_UNSENT_EVENTS + 2000;
  for (let count = 0; count < total; count += 1000) await Promise.all(Array.from({ length: 1000 }, create));
  let lines = 0;
  stream.setEncoding("utf8").on("data", (text) => (lines += text.split("\n").length - 1));
  await new Promise((resolve) => stream.on("close", resolve).on("error", resolve));
  expect(lines).toBeLessThan(2000);
});
