import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { startHubAndMember } from "../../../../test/support/fleet-api.ts";
import { openHttp } from "../../../../test/support/http.ts";
import { encodeProtobuf } from "../../../../test/support/protobuf.ts";
import { Clusters } from "../../../api/fleet/cluster.ts";
import { ConfigMaps } from "../../../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles } from "../../../api/types/rbac-v1.ts";

const CLUSTERS = "/apis/cluster.karmada.io/v1alpha1/clusters";
const PROXY = `${CLUSTERS}/eu/proxy`;
const MAPS = `${PROXY}/api/v1/namespaces/default/configmaps`;
const RBAC = "rbac.authorization.k8s.io";
const MERGE = { "content-type": "application/merge-patch+json" };
const IMPERSONATOR = { kind: "ServiceAccount", namespace: "karmada-cluster", name: "karmada-impersonator" };

async function grant(client, name, rule, subject) {
  await client.create(ClusterRoles, { metadata: { name }, rules: [rule] });
  const roleRef = { apiGroup: RBAC, kind: "ClusterRole", name };
  await client.create(ClusterRoleBindings, { metadata: { name }, roleRef, subjects: [subject] });
}

const allowImpersonation = (member) =>
  grant(
    member.client,
    "impersonate",
    { apiGroups: [""], resources: ["users", "groups"], verbs: ["impersonate"] },
    IMPERSONATOR,
  );

test("the proxy writes and watches as the caller, whom both the hub and the member must allow", async () => {
  const { hub, member, join } = await startHubAndMember();
  await join("eu");
  await allowImpersonation(member);
  const watch = await openHttp(hub.connection, { path: `${MAPS}?watch=1&fieldSelector=metadata.name%3Dsent` });
  onTestFinished(() => watch.destroy());
  expect((await hub.http("POST", MAPS, { body: { metadata: { name: "sent" } } })).status).toBe(201);
  expect(String(await once(watch, "data"))).toContain('"ADDED"');
  expect(await hub.client.find(ConfigMaps, { namespace: "default", name: "sent" })).toBeUndefined();

  const asZoe = async () => (await hub.http("GET", MAPS, { headers: { "impersonate-user": "zoe" } })).body.message;
  expect(await asZoe()).toContain('User "zoe" cannot get resource "clusters/proxy"');
  const rule = { apiGroups: [Clusters.group], resources: ["clusters/proxy"], verbs: ["get"] };
  await grant(hub.client, "proxy", rule, { kind: "User", name: "zoe" });
  expect(await asZoe()).toContain('User "zoe" cannot list resource "configmaps"');
  expect((await hub.http("GET", `${CLUSTERS}/us/proxy/api`)).status).toBe(404);
});

test("the proxy stays below the member's endpoint, and carries upgrades", async () => {
  const { hub, join } = await startHubAndMember();
  const gateway = http.createServer((request, response) => response.end(request.url)).listen(0, "127.0.0.1");
  gateway.on("upgrade", (_, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n");
    socket.pipe(socket);
  });
  onTestFinished(() => gateway.close());
  await once(gateway, "listening");
  await join("eu", { apiEndpoint: `http://127.0.0.1:${gateway.address().port}/eu/` });

  expect((await hub.http("OPTIONS", `${PROXY}//a.b/c?d=..`)).text).toBe("/eu//a.b/c?d=..");
  for (const path of ["/../us", "/a/%2e%2E/b", "/a%2f..%2fb", "/.."]) {
    expect((await hub.http("GET", PROXY + path)).status, path).toBe(400);
  }

  const { server, caCertificate: ca, clientCertificate: cert, clientKey: key } = hub.connection;
  const headers = { connection: "Upgrade", upgrade: "echo" };
  const [, socket] = await once(
    https.get(`${server}${PROXY}/exec`, { ca, cert, key, headers, agent: false }),
    "upgrade",
  );
  socket.write("ping");
  expect(String(await once(socket, "data"))).toBe("ping");
  socket.destroy();
});

test("the requests that karmadactl makes to join, taint and get all work", async () => {
  const { hub, member } = await startHubAndMember();
  const namespace = "karmada-cluster";
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;
  /** It asks for an object, and sends it as protobuf if it is absent. */
  async function ensure(server, path, object) {
    expect((await server.http("GET", `${path}/${object.metadata.name}`)).status).toBe(404);
    const type = "application/vnd.kubernetes.protobuf";
    const headers = { "content-type": type, accept: `${type}, application/json` };
    expect(
      (await server.http("POST", path, { body: encodeProtobuf({ apiVersion: "v1", ...object }), headers })).status,
    ).toBe(201);
  }
  for (const server of [member, hub])
    await ensure(server, "/api/v1/namespaces", { kind: "Namespace", metadata: { name: namespace } });
  for (const [name, onHub] of [
    ["karmada-eu", "eu"],
    ["karmada-impersonator", "eu-impersonator"],
  ]) {
    await ensure(member, `/api/v1/namespaces/${namespace}/serviceaccounts`, {
      kind: "ServiceAccount",
      metadata: { name },
    });
    const annotations = { "kubernetes.io/service-account.name": name };
    await ensure(member, secrets, {
      kind: "Secret",
      metadata: { name, annotations },
      type: "kubernetes.io/service-account-token",
    });
    await member.clock.settle();
    const { data } = (await member.http("GET", `${secrets}/${name}`)).body;
    await ensure(hub, secrets, {
      kind: "Secret",
      metadata: { name: onHub },
      data: { token: data.token, caBundle: data["ca.crt"] },
    });
  }
  const role = { apiVersion: `${RBAC}/v1`, metadata: { name: "karmada-controller-manager:karmada-eu" } };
  const rules = [
    { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    { nonResourceURLs: ["*"], verbs: ["get"] },
  ];
  await ensure(member, `/apis/${RBAC}/v1/clusterroles`, { ...role, kind: "ClusterRole", rules });
  await ensure(member, `/apis/${RBAC}/v1/clusterrolebindings`, {
    ...role,
    kind: "ClusterRoleBinding",
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role.metadata.name },
    subjects: [{ ...IMPERSONATOR, name: "karmada-eu" }],
  });

  const spec = {
    syncMode: "Push",
    id: (await member.http("GET", "/api/v1/namespaces/kube-system")).body.metadata.uid,
    apiEndpoint: member.connection.server,
    secretRef: { namespace, name: "eu" },
    impersonatorSecretRef: { namespace, name: "eu-impersonator" },
  };
  const kind = { apiVersion: Clusters.apiVersion, kind: "Cluster" };
  const created = await hub.http("POST", CLUSTERS, {
    body: { ...kind, metadata: { name: "eu", creationTimestamp: null }, spec, status: {} },
  });
  const ownerReferences = [
    { ...kind, name: "eu", uid: created.body.metadata.uid, controller: true, blockOwnerDeletion: true },
  ];
  expect(
    (await hub.http("PATCH", `${secrets}/eu`, { body: { metadata: { ownerReferences } }, headers: MERGE })).status,
  ).toBe(200);

  for (const taints of [[{ key: "cluster.karmada.io/unschedulable", effect: "NoSchedule" }], null]) {
    const { body } = await hub.http("PATCH", `${CLUSTERS}/eu`, { body: { spec: { taints } }, headers: MERGE });
    expect(body.spec).toEqual({ ...spec, taints: taints ?? undefined });
  }
  const table = await hub.http("GET", `${CLUSTERS}?limit=500`, {
    headers: { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" },
  });
  expect(table.body.rows).toMatchObject([{ object: { metadata: { name: "eu" } } }]);
  expect((await hub.http("GET", "/apis")).text).toContain(Clusters.apiVersion);
  await allowImpersonation(member);
  for (const path of [`${PROXY}/api`, `${PROXY}/apis`, MAPS]) expect((await hub.http("GET", path)).status).toBe(200);
});
