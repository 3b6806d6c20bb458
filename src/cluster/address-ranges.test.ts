import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { putServices, service } from "../../test/support/services.ts";
import { Nodes, Services } from "../api/types/core-v1.ts";
import { claimAddressRanges } from "./address-ranges.ts";

/** A store that has no ranges yet, as a cluster's is at its first start. */
async function newStore() {
  const { store } = await startTestCluster({ components: [] });
  const key = { collection: "addressranges.flotilla.dev", key: "cluster" };
  await store.commit([{ ...key, expected: store.latest(key.collection, key.key), object: undefined }]);
  return store;
}

test("running clusters get different ranges, and each keeps its own", async () => {
  const request = { dataDir: await scratchDirectory(), runtime: "process", count: 1 };
  const [one, other] = [await newStore(), await newStore()];
  const first = await claimAddressRanges(one, request);
  const second = await claimAddressRanges(other, request);
  onTestFinished(first.release);
  expect(first.podCidr).toMatch(/^127\./);
  expect(second.serviceCidr).not.toBe(first.serviceCidr);
  expect(second.podCidr).not.toBe(first.podCidr);

  await expect(claimAddressRanges(other, request)).rejects.toThrow(
    "another cluster on this machine is using its addresses",
  );
  second.release();
  const again = await claimAddressRanges(other, { ...request, dataDir: "/moved" });
  again.release();
  expect(again.serviceCidr).toBe(second.serviceCidr);
});

test("a data directory refuses another runtime, but opens without nodes", async () => {
  const place = { dataDir: await scratchDirectory(), store: "embedded" };
  const apiAddress = async (cluster) => {
    const { spec } = await cluster.client.get(Services, { namespace: "default", name: "kubernetes" });
    await cluster.stop();
    return spec.clusterIP;
  };
  const before = await apiAddress(await startTestCluster({ ...place, nodes: 1, nodeOptions: { runtime: "process" } }));
  await expect(startTestCluster({ ...place, nodes: 1 })).rejects.toThrow("Pass --runtime process");
  expect(await apiAddress(await startTestCluster(place))).toBe(before);
});

test("nodes that join get blocks of their own, and simulated ones attract no load balancer", async () => {
  const cluster = await startTestCluster({ nodes: 1 });
  const { client, clock } = cluster;
  const { status } = await client.get(Nodes, { name: "node-1" });
  const join = (name) => client.create(Nodes, { metadata: { name }, status });
  const blocks = async () => (await client.list(Nodes)).items.map(({ spec }) => spec.podCIDR);
  await Promise.all([join("a"), join("b"), client.create(Nodes, { metadata: { name: "object" } })]);
  await clock.settle();
  expect(await blocks()).toEqual(["240.127.255.0/24", "240.127.254.0/24", "240.0.0.0/24", undefined]);

  await client.delete(Nodes, { name: "a" });
  await join("c");
  const [web] = await putServices(cluster, service("web", { type: "LoadBalancer" }));
  expect((await client.get(Nodes, { name: "c" })).spec.podCIDR).toBe("240.127.255.0/24");
  expect((await client.get(Services, web.metadata)).status.loadBalancer).toEqual({});
});
