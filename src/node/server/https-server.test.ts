import { expect, onTestFinished, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { sendHttp } from "../../../test/support/http.ts";
import { Nodes } from "../../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles } from "../../api/types/rbac-v1.ts";
import { nodeUser } from "../../apiserver/identity.ts";
import { createAgent } from "../../cluster/create-agent.ts";
import { servedNode } from "../../cluster/node-services.ts";
import { createCredentials, issueCertificate } from "../../pki/credentials.ts";
import { serveNode } from "./https-server.ts";

/** A cluster, and a node that it can reach only over HTTPS. */
async function startRemoteNode() {
  const cluster = await startTestCluster();
  const { ca } = cluster.credentials;
  const client = cluster.clientFor(nodeUser("far"), "kubelet");
  const agent = await createAgent({
    ...cluster,
    name: "far",
    address: "127.0.0.1",
    rootDir: cluster.dataDir,
    runtime: "simulated",
    client,
  });
  const { certificate: cert, key } = await issueCertificate(ca, {
    commonName: "far",
    usage: "server",
    hosts: ["127.0.0.1"],
  });
  const lifetime = new AbortController();
  onTestFinished(() => lifetime.abort());
  const options = { address: "127.0.0.1", port: 0, tls: { cert, key, ca: ca.certificate }, client };
  const port = await serveNode(servedNode(agent, cluster), options, lifetime.signal);

  const statusOf = async (path, { pair, headers } = {}) => {
    const identity = { clientCertificate: pair?.certificate, clientKey: pair?.key };
    const connection = { server: `https://127.0.0.1:${port}`, caCertificate: ca.certificate, ...identity };
    return (await sendHttp(connection, { path, headers })).status;
  };
  const grant = async (subject, resources) => {
    const metadata = { name: subject.name };
    await cluster.client.create(ClusterRoles, { metadata, rules: [{ apiGroups: [""], resources, verbs: ["get"] }] });
    const roleRef = { apiGroup: ClusterRoles.group, kind: "ClusterRole", name: subject.name };
    await cluster.client.create(ClusterRoleBindings, { metadata, roleRef, subjects: [subject] });
  };
  return { ...cluster, nodePort: port, statusOf, grant };
}

test("the node's server knows callers by certificate or token, and grants each route separately", async () => {
  const { credentials, statusOf, grant, http } = await startRemoteNode();
  const reader = { commonName: "alice", organizations: ["readers"], usage: "client" };
  const pair = await issueCertificate(credentials.ca, reader);
  const stranger = await issueCertificate((await createCredentials()).ca, reader);
  await grant({ kind: "Group", name: "readers" }, ["nodes/proxy"]);
  await grant({ kind: "ServiceAccount", namespace: "default", name: "default" }, ["nodes/stats"]);
  const { token } = (
    await http("POST", "/api/v1/namespaces/default/serviceaccounts/default/token", { body: { spec: {} } })
  ).body.status;
  const bearer = (text) => ({ headers: { authorization: `Bearer ${text}` } });
  const upgrade = { connection: "Upgrade", upgrade: "websocket" };

  expect({
    anonymous: await statusOf("/healthz"),
    foreignCertificate: await statusOf("/healthz", { pair: stranger }),
    unknownToken: await statusOf("/stats/summary", bearer("wrong")),
    certificate: await statusOf("/pods", { pair }),
    certificateForStats: await statusOf("/stats/summary", { pair }),
    readerRunningCommand: await statusOf("/exec/default/app/main?output=1&command=id", { pair, headers: upgrade }),
    token: await statusOf("/stats/summary", bearer(token)),
    tokenForPods: await statusOf("/pods", bearer(token)),
  }).toEqual({
    anonymous: 401,
    foreignCertificate: 401,
    unknownToken: 401,
    certificate: 200,
    certificateForStats: 403,
    readerRunningCommand: 403,
    token: 200,
    tokenForPods: 403,
  });
});

test("the API server reaches a node on another machine, for its proxy and its usage", async () => {
  const { client, nodePort } = await startRemoteNode();
  const status = {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: nodePort } },
    conditions: [{ type: "Ready", status: "True" }],
  };
  await client.create(Nodes, {
    metadata: { name: "far", labels: { "flotilla.dev/runtime": "simulated" } },
    spec: {},
    status,
  });
  expect(await client.getText("/api/v1/nodes/far/proxy/healthz")).toBe("ok");
  expect((await client.getJson("/apis/metrics.k8s.io/v1beta1/nodes/far")).usage).toEqual({ cpu: "0", memory: "0" });
});
