import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { startHubAndMember } from "../../../test/support/fleet-api.ts";
import { Clusters } from "../../api/fleet/cluster.ts";
import { CORDON_TAINT } from "../../api/fleet/names.ts";
import { Namespaces, Secrets } from "../../api/types/core-v1.ts";
import { setCordon } from "./cordon.ts";
import { unjoinCluster } from "./unjoin.ts";

const EU = { name: "eu" };
const decoded = (text) => Buffer.from(text, "base64").toString();

test("join stores a token of its own, can be repeated, and is undone by unjoin", async () => {
  const { hub, member, join } = await startHubAndMember();
  await join("eu", { dryRun: true });
  await expect(join("Not A Name")).rejects.toMatchObject({ code: 422 });
  expect(await member.client.find(Namespaces, { name: "karmada-cluster" })).toBeUndefined();

  expect(await join("eu", { region: "west", labels: { env: "prod" } })).toMatchObject({ wasMember: false });
  await setCordon(hub.client, { ...EU, cordoned: true });
  expect(await join("eu")).toMatchObject({ wasMember: true });
  const cluster = await hub.client.get(Clusters, EU);
  expect(cluster).toMatchObject({
    metadata: { labels: { env: "prod" } },
    spec: { region: "west", taints: [{ key: CORDON_TAINT }] },
  });
  const { data, metadata } = await hub.client.get(Secrets, cluster.spec.secretRef);
  expect(Object.keys(data).sort()).toEqual(["caBundle", "token"]);
  expect(metadata.ownerReferences).toMatchObject([{ uid: cluster.metadata.uid }]);
  const asHub = () => member.http("GET", "/api/v1/secrets", { token: decoded(data.token) });
  expect((await asHub()).status).toBe(200);

  const other = await startTestCluster({ components: [], seed: 3 });
  await expect(join("us")).rejects.toThrow('already joined the fleet as "eu"');
  await expect(join("eu", {}, other.client)).rejects.toThrow("Another cluster has joined");
  await expect(join("eu-impersonator", {}, other.client)).rejects.toThrow("would share a Secret");
  await expect(join("hub", {}, hub.client)).rejects.toThrow("the hub itself");
  await expect(unjoinCluster(hub.client, { ...EU, member: other.client })).rejects.toThrow("another cluster");

  await unjoinCluster(hub.client, { ...EU, member: member.client, clock: hub.clock });
  expect(await hub.client.find(Clusters, EU)).toBeUndefined();
  expect((await asHub()).status).toBe(401);
});

test("cordon leaves other taints alone, even one that is added at the same time", async () => {
  const { hub, member, join } = await startHubAndMember();
  await join("eu");
  const set = (cordoned, dryRun) => setCordon(hub.client, { ...EU, cordoned, dryRun });
  const keys = async () => (await hub.client.get(Clusters, EU)).spec.taints?.map(({ key }) => key).sort();
  const addTaint = (key) =>
    hub.client.modify(Clusters, EU, (cluster) => ({
      ...cluster,
      spec: { ...cluster.spec, taints: [...(cluster.spec.taints ?? []), { key, effect: "NoSchedule" }] },
    }));

  expect(await set(true, true)).toMatchObject({ changed: true });
  expect(await keys()).toBeUndefined();
  await Promise.all([set(true), addTaint("a"), addTaint("b"), addTaint("c")]);
  expect(await keys()).toEqual(["a", "b", "c", CORDON_TAINT]);
  expect([await set(true), await set(false), await set(false)].map(({ changed }) => changed)).toEqual([
    false,
    true,
    false,
  ]);
  expect(await keys()).toEqual(["a", "b", "c"]);
  await expect(setCordon(hub.client, { name: "mars", cordoned: true })).rejects.toThrow("The fleet has: eu.");
  await expect(setCordon(member.client, { ...EU, cordoned: true })).rejects.toThrow("not the hub");
});
