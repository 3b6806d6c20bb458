import { createPublicKey } from "node:crypto";
import { jwtVerify } from "jose";
import { expect, test } from "vitest";
import { outcomeOf, podOn } from "../../../../test/support/access.ts";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { formatTime } from "../../../api/time.ts";
import { TokenRequests, TokenReviews } from "../../../api/types/authentication-v1.ts";
import { Nodes, Pods, Secrets, ServiceAccounts } from "../../../api/types/core-v1.ts";

const account = { namespace: "default", name: "robot" };
const MINUTE_MS = 60_000;

async function start() {
  const cluster = await startTestCluster({ components: [] });
  const { client } = cluster;
  await client.create(ServiceAccounts, { metadata: account });
  const issue = async (spec) => {
    const call = { verb: "create", subresource: "token", body: { metadata: {}, spec } };
    return (await client.subresource(ServiceAccounts, account, TokenRequests, call)).status.token;
  };
  const review = async (token, audiences) =>
    (await client.create(TokenReviews, { metadata: {}, spec: { token, audiences } })).status;
  return { ...cluster, issue, review };
}

test("a token is good for its audience, until it expires or its account is replaced", async () => {
  const { client, clock, issue, review } = await start();
  const [short, long] = [await issue({ expirationSeconds: 600 }), await issue({})];
  const forVault = await issue({ audiences: ["vault"] });
  expect((await review(short)).user).toMatchObject({
    username: "system:serviceaccount:default:robot",
    groups: ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"],
  });
  expect((await review(forVault, ["other", "vault"])).audiences).toEqual(["vault"]);
  expect((await review(forVault)).error).toMatch(/invalid for the target audiences/);
  expect((await review(`${long}x`)).error).toBe("invalid bearer token");
  expect(await outcomeOf(issue({ expirationSeconds: 599 }))).toMatch(/^422/);

  await clock.advance(12 * MINUTE_MS);
  expect((await review(short)).error).toMatch(/has expired/);
  expect((await review(long)).authenticated).toBe(true);
  await client.delete(ServiceAccounts, account);
  await client.create(ServiceAccounts, { metadata: account });
  expect((await review(long)).error).toMatch(/has been invalidated/);
});

test("a bound token ends with its object", async () => {
  const { client, issue, review } = await start();
  const objects = [
    [Pods, podOn("a", "a", { serviceAccountName: account.name })],
    [Secrets, { metadata: { namespace: "default", name: "a" } }],
    [Nodes, { metadata: { name: "a" } }],
  ];
  for (const [type, object] of objects) {
    const boundObjectRef = { apiVersion: "v1", kind: type.kind, name: "a" };
    expect(await outcomeOf(issue({ boundObjectRef }))).toMatch(/^404/);
    await client.create(type, object);
    expect(await outcomeOf(issue({ boundObjectRef: { ...boundObjectRef, uid: "old" } }))).toMatch(/^409/);
    const token = await issue({ boundObjectRef });
    expect((await review(token)).authenticated).toBe(true);
    await client.delete(type, object.metadata, { gracePeriodSeconds: 0 });
    await client.create(type, object);
    expect((await review(token)).error).toMatch(/has been invalidated/);
  }
});

test("an outside service can verify a token with the published key", async () => {
  const { client, clock, issue } = await start();
  const { issuer, jwks_uri } = await client.getJson("/.well-known/openid-configuration");
  const { keys } = await client.getJson(new URL(jwks_uri).pathname);
  expect(keys[0]).not.toHaveProperty("d");
  const key = createPublicKey({ key: keys[0], format: "jwk" });
  const expected = { issuer, audience: "vault", currentDate: new Date(clock.nowMs()) };
  const { payload, protectedHeader } = await jwtVerify(await issue({ audiences: ["vault"] }), key, expected);
  expect([payload.sub, protectedHeader.kid]).toEqual(["system:serviceaccount:default:robot", keys[0].kid]);
});

test("a bootstrap token works only as its Secret says", async () => {
  const { client, clock, review } = await start();
  const metadata = { namespace: "kube-system", name: "bootstrap-token-abc123" };
  const token = "abc123.0123456789abcdef";
  const stringData = {
    "token-id": "abc123",
    "token-secret": "0123456789abcdef",
    "usage-bootstrap-authentication": "true",
    "auth-extra-groups": "system:bootstrappers:workers",
    expiration: formatTime(clock.nowMs() + MINUTE_MS),
  };
  const set = (changes) =>
    client.patch(Secrets, metadata, { type: "merge", body: { stringData: { ...stringData, ...changes } } });
  await client.create(Secrets, { metadata, type: "bootstrap.kubernetes.io/token", stringData });
  expect((await review(token)).user).toEqual({
    username: "system:bootstrap:abc123",
    groups: ["system:bootstrappers", "system:bootstrappers:workers", "system:authenticated"],
  });
  const spoilers = [
    { "token-secret": "fedcba9876543210" },
    { "token-id": "def456" },
    { "usage-bootstrap-authentication": "false" },
    { "auth-extra-groups": "system:masters" },
    { expiration: "soon" },
  ];
  for (const spoiler of spoilers) {
    await set(spoiler);
    expect((await review(token)).authenticated, JSON.stringify(spoiler)).toBeUndefined();
  }
  await set({});
  expect((await review(token)).authenticated).toBe(true);
  await clock.advance(MINUTE_MS);
  expect((await review(token)).authenticated).toBeUndefined();
});
