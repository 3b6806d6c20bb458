import { expect, onTestFinished, test, vi } from "vitest";
import { APIServices } from "../../src/api/types/apiregistration-v1.ts";
import { Nodes } from "../../src/api/types/core-v1.ts";
import { openHub } from "../../src/cluster/hub.ts";
import { startRemoteAgent } from "../../src/cluster/remote-agent.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { NODE_PATHS } from "../../src/node/server/routes.ts";
import { createJoinToken } from "../../src/operations/token.ts";
import { issueCertificate } from "../../src/pki/credentials.ts";
import { SERVING_CERTIFICATE_ANNOTATION } from "../../src/rules/serving-certificate.ts";
import { scratchDirectory, startTestCluster } from "../support/cluster.ts";
import { anything, startWithDefinition, widgetDefinition, widgetVersion } from "../support/custom-resources.ts";
import { everyWayTo, requestsFor, unrefused } from "../support/route-walk.ts";
import { isSoak, report } from "../support/soak.ts";

const get = (path) => `GET ${path}`;
const OPEN_TO_ALL = ["/healthz", "/livez", "/readyz", "/version"].map(get);
/** As in Kubernetes, any user may learn what the API serves, and ask about themselves. */
const OPEN_TO_USERS = [
  ...OPEN_TO_ALL,
  ...["/api", "/api/below", "/apis", "/apis/below", "/openapi/below"].map(get),
  "POST /apis/authentication.k8s.io/v1/selfsubjectreviews",
  "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
  "POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
];

/** An anonymous caller, and a user with no role. */
async function callersOf({ credentials: { ca } }, server) {
  const anonymous = { server, caCertificate: ca.certificate };
  const { certificate, key } = await issueCertificate(ca, { commonName: "nobody", usage: "client" });
  return { anonymous, nobody: { ...anonymous, clientCertificate: certificate, clientKey: key } };
}

async function startHub() {
  const where = { dataDir: await scratchDirectory(), bind: "127.0.0.1", port: 0, store: "memory" };
  const { hub, stop } = await openHub({ ...where, runtime: "simulated", nodes: 0, logLevel: "error" });
  onTestFinished(stop);
  return hub;
}

async function expectRefusals(cluster, requests) {
  const { anonymous, nobody } = await callersOf(cluster, cluster.connection.server);
  expect(await unrefused(anonymous, requests)).toEqual(OPEN_TO_ALL);
  expect(await unrefused(nobody, requests)).toEqual(OPEN_TO_USERS.toSorted());
}

test("every route of the API refuses an anonymous caller and a user with no role", async () => {
  const subresources = { status: {}, scale: { specReplicasPath: ".spec.n", statusReplicasPath: ".status.n" } };
  const cluster = await startWithDefinition(widgetDefinition([widgetVersion(anything, { subresources })]), {
    nodes: 1,
  });
  const service = { namespace: "default", name: "absent" };
  const spec = { group: "far.example.com", version: "v1", service, groupPriorityMinimum: 1, versionPriority: 1 };
  await cluster.client.create(APIServices, { metadata: { name: "v1.far.example.com" }, spec });
  await cluster.clock.settle();

  const requests = requestsFor(cluster.server);
  const paths = requests.map(({ path }) => path).join(" ");
  for (const part of [
    "/metrics ",
    "/exec ",
    "/proxy/below",
    "widgets/default/scale",
    "far.example",
    "metrics.k8s.io",
  ]) {
    expect(paths).toContain(part);
  }
  await expectRefusals(cluster, requests);
  if (isSoak) report("routes", { requests: requests.length });
});

test("so does every route of a hub, and its proxy to the members", async () => {
  const hub = await startHub();
  // The sample leaves out most of the kinds that a hub has in common with a cluster.
  const isCommon = ({ path }) => /^\/api\/v1\/|^\/apis\/(?!auth)[^/]*k8s\.io\//.test(path);
  const requests = requestsFor(hub.server).filter((request) => isSoak || !isCommon(request));
  expect(requests.map(({ path }) => path)).toContain("/apis/cluster.karmada.io/v1alpha1/clusters/default/proxy/below");
  await expectRefusals(hub, requests);
  if (isSoak) report("hub routes", { requests: requests.length });
});

test("every route of a node refuses them too, its health included", async () => {
  const cluster = await startTestCluster({ clock: systemClock });
  const { server, caCertificate } = cluster.connection;
  const { token } = await createJoinToken(cluster.client, { caCertificate });
  const options = { server, token, nodeName: "far", nodeIp: "127.0.0.1", port: 0, runtime: "simulated" };
  const agent = await startRemoteAgent({ ...options, dataDir: await scratchDirectory() }, cluster, cluster.signal);
  onTestFinished(agent.stop);
  const registered = () => cluster.client.get(Nodes, { name: "far" });
  const { metadata, status } = await vi.waitFor(registered, { timeout: 30_000, interval: 20 });
  const node = {
    server: `https://127.0.0.1:${status.daemonEndpoints.kubeletEndpoint.Port}`,
    caCertificate: metadata.annotations[SERVING_CERTIFICATE_ANNOTATION],
  };

  const requests = NODE_PATHS.flatMap((path) => [`/${path}`, `/${path}/default/app/main`]).flatMap(everyWayTo);
  const { anonymous, nobody } = await callersOf(cluster, node.server);
  expect(await unrefused({ ...anonymous, ...node }, requests)).toEqual([]);
  expect(await unrefused({ ...nobody, ...node }, requests)).toEqual([]);
  const reads = NODE_PATHS.map((path) => ({ method: "GET", path: `/${path}` }));
  expect(await unrefused({ ...cluster.connection, ...node }, reads)).toHaveLength(reads.length);
  if (isSoak) report("node routes", { requests: requests.length });
});
