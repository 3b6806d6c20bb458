import { once } from "node:events";
import https from "node:https";
import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { serveHttps } from "../../../test/support/webhooks.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { APIServices } from "../../api/types/apiregistration-v1.ts";
import { ConfigMaps, Services } from "../../api/types/core-v1.ts";

const NAME = "v1.example.com";
const ROOT = "/apis/example.com/v1";
const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const service = { namespace: "default", name: "api" };
const resources = [{ name: "things", kind: "Thing", namespaced: false, verbs: ["list"] }];

/** An aggregated server that, like a real one, trusts only the authority that the cluster publishes. */
async function start() {
  const cluster = await startTestCluster({ components: [] });
  const { client, clock, http } = cluster;
  const published = { namespace: "kube-system", name: "extension-apiserver-authentication" };
  const ca = (await client.get(ConfigMaps, published)).data["requestheader-client-ca-file"];
  const health = { status: 200 };
  const backend = await serveHttps(
    ({ url, headersDistinct: headers }, response) => {
      response.writeHead(health.status, { "content-type": "application/json" });
      response.end(JSON.stringify(url === ROOT ? { resources } : { url, headers }));
    },
    { hosts: ["api.default.svc"], ca, requestCert: true },
  );
  const { port, caBundle } = backend;
  const priorities = { groupPriorityMinimum: 100, versionPriority: 1 };
  const spec = { group: "example.com", version: "v1", service: { ...service, port }, caBundle, ...priorities };
  await client.create(APIServices, { metadata: { name: NAME }, spec });
  const addService = async () => {
    await client.create(Services, { metadata: service, spec: { type: "ExternalName", externalName: "localhost" } });
    await clock.settle();
  };
  const observe = async () => {
    await clock.settle();
    const { items } = (await http("GET", "/apis", { headers: { accept: AGGREGATED } })).body;
    const { freshness } = items.find(({ metadata }) => metadata.name === "example.com").versions[0];
    const { reason } = (await client.get(APIServices, { name: NAME })).status.conditions[0];
    return [reason, freshness, (await http("GET", `${ROOT}/things`)).status];
  };
  return { ...cluster, backend, health, addService, observe };
}

test("status, discovery and routing follow the server's health", async () => {
  const { client, clock, http, health, addService, observe } = await start();
  expect(await observe()).toEqual(["ServiceNotFound", "Stale", 503]);
  await addService();
  expect(await observe()).toEqual(["Passed", "Current", 200]);
  health.status = 500;
  await clock.advance(30_000);
  expect(await observe()).toEqual(["FailedDiscoveryCheck", "Stale", 503]);
  await client.delete(APIServices, { name: NAME });
  expect((await http("GET", `${ROOT}/things`)).status).toBe(404);
});

test("the server learns who is calling from us, never from the caller", async () => {
  const { http, addService } = await start();
  await addService();
  const headers = {
    "impersonate-user": "ann",
    "impersonate-group": "system:masters",
    "impersonate-extra-example.com%2Fteam": "blue",
    "x-remote-user": "mallory",
    "x-remote-extra-forged": "1",
  };
  const { body } = await http("GET", `${ROOT}/things?limit=1`, { headers });
  expect(body.url).toBe(`${ROOT}/things?limit=1`);
  expect(Object.fromEntries(Object.entries(body.headers).filter(([name]) => /^(x-remote|imp)/.test(name)))).toEqual({
    "x-remote-user": ["ann"],
    "x-remote-group": ["system:masters", "system:authenticated"],
    "x-remote-extra-example.com%2fteam": ["blue"],
  });
  expect((await http("GET", `${ROOT}/things`, { headers: { "impersonate-user": "ann" } })).status).toBe(403);
});

test("a protocol upgrade reaches the server", async () => {
  const { connection, backend, addService } = await start();
  await addService();
  backend.server.on("upgrade", (_, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n");
    socket.pipe(socket);
  });
  const tls = { ca: connection.caCertificate, cert: connection.clientCertificate, key: connection.clientKey };
  const headers = { connection: "Upgrade", upgrade: "echo" };
  const request = https.get(`${connection.server}${ROOT}/things/a/shell`, { ...tls, headers, agent: false });
  const [, socket] = await once(request, "upgrade");
  socket.write("hello");
  expect(String((await once(socket, "data"))[0])).toBe("hello");
  socket.destroy();
});

test("local APIServices come and go with what is served", async () => {
  const { client, clock } = await startTestCluster({ components: [] });
  const names = async () => {
    await clock.settle();
    return (await client.list(APIServices)).items.map(({ metadata }) => metadata.name);
  };
  expect(await names()).toEqual(expect.arrayContaining(["v1.", "v1.apps", "v2.autoscaling"]));
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
  await client.create(CustomResourceDefinitions, {
    metadata: { name: "things.example.com" },
    spec: { group: "example.com", scope: "Cluster", names: { plural: "things", kind: "Thing" }, versions },
  });
  expect(await names()).toContain(NAME);
  await client.delete(CustomResourceDefinitions, { name: "things.example.com" });
  expect(await names()).not.toContain(NAME);
});
