import { expect, test } from "vitest";
import { grant } from "../../../../test/support/access.ts";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { ConfigMaps } from "../../../api/types/core-v1.ts";
import { issueCertificate } from "../../../pki/credentials.ts";

const REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const ann = { commonName: "ann", organizations: ["team"], usage: "client" };

async function start() {
  const cluster = await startTestCluster({ components: [] });
  const { http, credentials } = cluster;
  return {
    ...cluster,
    /** The user that the server sees, or else the status code. */
    async whoAmI(options) {
      const { status, body } = await http("POST", REVIEWS, { body: {}, ...options });
      return status === 201 ? body.status.userInfo : status;
    },
    async connectionAs(order, ca = credentials.ca) {
      const { certificate, key } = await issueCertificate(ca, order);
      return { ...cluster.connection, clientCertificate: certificate, clientKey: key };
    },
  };
}

test("only a current client certificate from the cluster's authority names a user", async () => {
  const { whoAmI, connectionAs, credentials } = await start();
  expect(await whoAmI({ connection: await connectionAs(ann) })).toMatchObject({
    username: "ann",
    groups: ["team", "system:authenticated"],
  });
  const refused = [
    await connectionAs(ann, credentials.frontProxyCa),
    await connectionAs({ ...ann, usage: "server" }),
    await connectionAs({ ...ann, lifetimeMs: -2000 }),
    await connectionAs({ ...ann, commonName: "" }),
  ];
  for (const connection of refused) expect(await whoAmI({ connection })).toBe(401);
});

test("a token goes in a header or a WebSocket subprotocol, and a bad one is not anonymous", async () => {
  const { http, whoAmI } = await start();
  const accounts = "/api/v1/namespaces/default/serviceaccounts";
  await http("POST", accounts, { body: { metadata: { name: "robot" } } });
  const { token } = (await http("POST", `${accounts}/robot/token`, { body: { spec: {} } })).body.status;
  const robot = { username: "system:serviceaccount:default:robot" };
  const bearer = `base64url.bearer.authorization.k8s.io.${Buffer.from(token).toString("base64url")}`;
  const offering = (protocols) => ({ token: "", headers: { "sec-websocket-protocol": protocols } });

  expect(await whoAmI({ token })).toMatchObject(robot);
  expect(await whoAmI(offering(`${bearer}, v5.channel.k8s.io`))).toMatchObject(robot);
  expect(await whoAmI(offering(bearer))).toBe(401);
  expect((await http("GET", "/version", { token: "wrong" })).status).toBe(401);
  expect((await http("GET", "/version", { token: "" })).status).toBe(200);
  expect((await http("GET", accounts, { token: "" })).body.message).toMatch(/User "system:anonymous" cannot list/);
});

test("each part of an impersonated identity needs its own permission", async () => {
  const { client, whoAmI, connectionAs } = await start();
  const may = (resource, name) => ({
    verbs: ["impersonate"],
    apiGroups: ["*"],
    resources: [resource],
    resourceNames: [name],
  });
  await grant(client, "ann", [
    may("users", "bob"),
    may("groups", "ops"),
    may("uids", "7"),
    may("userextras/a.io/b", "x"),
  ]);
  await grant(client, "ann", [may("serviceaccounts", "robot")], "default");
  const connection = await connectionAs(ann);
  const as = (headers) => whoAmI({ connection, headers });
  const bob = {
    "impersonate-user": "bob",
    "impersonate-group": "ops",
    "impersonate-uid": "7",
    "impersonate-extra-a.io%2Fb": "x",
  };

  expect(await as(bob)).toEqual({
    username: "bob",
    uid: "7",
    groups: ["ops", "system:authenticated"],
    extra: { "a.io/b": ["x"] },
  });
  for (const header of Object.keys(bob)) expect(await as({ ...bob, [header]: "other" }), header).toBe(403);
  expect(await as({ ...bob, "impersonate-group": ["ops", "system:masters"] })).toBe(403);
  expect(await as({ "impersonate-group": "ops" })).toBe(400);
  expect((await as({ "impersonate-user": "system:serviceaccount:default:robot" })).groups).toContain(
    "system:serviceaccounts:default",
  );
  expect(await as({ "impersonate-user": "system:serviceaccount:kube-system:robot" })).toBe(403);
  expect(await whoAmI({ token: "", headers: { "impersonate-user": "bob" } })).toBe(403);
});

test("aggregated API servers are told which authorities to trust", async () => {
  const { client, credentials } = await start();
  const { data } = await client.get(ConfigMaps, {
    namespace: "kube-system",
    name: "extension-apiserver-authentication",
  });
  expect(data["client-ca-file"]).toBe(credentials.ca.certificate);
  expect(data["requestheader-client-ca-file"]).toBe(credentials.frontProxyCa.certificate);
});
