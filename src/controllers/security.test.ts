import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { formatTime } from "../api/time.ts";
import { TokenReviews } from "../api/types/authentication-v1.ts";
import { ConfigMaps, Namespaces, Secrets, ServiceAccounts } from "../api/types/core-v1.ts";
import { ClusterRoles } from "../api/types/rbac-v1.ts";

const merge = (body) => ({ type: "merge", body });

test("every namespace gets its default account and the root CA, and gets them back", async () => {
  const { client, clock } = await startTestCluster();
  const account = { namespace: "team", name: "default" };
  const rootCa = { namespace: "team", name: "kube-root-ca.crt" };
  await client.create(Namespaces, { metadata: { name: "team" } });
  await clock.settle();
  const { metadata } = await client.get(ServiceAccounts, account);
  const { data } = await client.get(ConfigMaps, rootCa);
  expect(data["ca.crt"]).toMatch(/^-----BEGIN CERTIFICATE/);

  await client.delete(ServiceAccounts, account);
  await client.patch(ConfigMaps, rootCa, merge({ data: { "ca.crt": "other", more: "x" } }));
  await clock.settle();
  expect((await client.get(ServiceAccounts, account)).metadata.uid).not.toBe(metadata.uid);
  expect((await client.get(ConfigMaps, rootCa)).data).toEqual(data);
});

test("a token Secret is filled with a working token, and goes with its account", async () => {
  const { client, clock } = await startTestCluster();
  const ref = (name) => ({ namespace: "default", name });
  const createSecret = (name, account) => {
    const annotations = { "kubernetes.io/service-account.name": account };
    return client.create(Secrets, {
      metadata: { ...ref(name), annotations },
      type: "kubernetes.io/service-account-token",
    });
  };
  const userOf = async (token) =>
    (await client.create(TokenReviews, { metadata: {}, spec: { token } })).status.user.username;
  await client.create(ServiceAccounts, { metadata: ref("robot") });
  await Promise.all([createSecret("first", "robot"), createSecret("second", "robot"), createSecret("stray", "nobody")]);
  await clock.settle();
  const { data } = await client.get(Secrets, ref("first"));
  expect(Object.keys(data).sort()).toEqual(["ca.crt", "namespace", "token"]);
  expect(await userOf(atob(data.token))).toBe("system:serviceaccount:default:robot");
  expect(await client.find(Secrets, ref("stray"))).toBeUndefined();

  await client.delete(Secrets, ref("first"));
  expect(await userOf(atob(data.token))).toBeUndefined();
  await client.delete(ServiceAccounts, ref("robot"));
  await clock.settle();
  expect(await client.find(Secrets, ref("second"))).toBeUndefined();
});

test("a bootstrap token's Secret is deleted as it expires", async () => {
  const { client, clock } = await startTestCluster();
  const metadata = { namespace: "kube-system", name: "bootstrap-token-abc123" };
  const stringData = { expiration: formatTime(clock.nowMs() + 60_000) };
  await client.create(Secrets, { metadata, type: "bootstrap.kubernetes.io/token", stringData });
  await clock.advance(59_000);
  expect(await client.find(Secrets, metadata)).toBeDefined();
  await clock.advance(1000);
  expect(await client.find(Secrets, metadata)).toBeUndefined();
});

test("a labelled role's rules reach the roles that aggregate it, and leave with it even from a cycle", async () => {
  const { client, clock } = await startTestCluster();
  const rule = { verbs: ["get"], apiGroups: ["example.com"], resources: ["widgets"] };
  const names = ["view", "edit", "admin", "ping", "pong"];
  const holders = async () => {
    await clock.settle();
    const roles = await Promise.all(names.map((name) => client.get(ClusterRoles, { name })));
    return roles
      .filter(({ rules }) => rules?.some((each) => each.resources?.includes("widgets")))
      .map(({ metadata }) => metadata.name);
  };
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { game: "on" } }] };
  for (const name of ["ping", "pong"])
    await client.create(ClusterRoles, { metadata: { name, labels: { game: "on" } }, aggregationRule });
  const labels = { "rbac.authorization.k8s.io/aggregate-to-edit": "true", game: "on" };
  await client.create(ClusterRoles, { metadata: { name: "widgets", labels }, rules: [rule] });
  expect(await holders()).toEqual(["edit", "admin", "ping", "pong"]);
  await client.delete(ClusterRoles, { name: "widgets" });
  expect(await holders()).toEqual([]);
});
