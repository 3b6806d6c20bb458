import { apps, core, resourceType, startCluster } from "flotilla";
import { expect, test } from "vitest";
import { startOperator, WEBSITES, type Website } from "./operator.ts";

const Websites = resourceType<Website>({ ...WEBSITES, kind: "Website", namespaced: true });
const shop = { namespace: "default", name: "shop" };
const website = (image: string) => ({
  apiVersion: Websites.apiVersion,
  kind: "Website",
  metadata: shop,
  spec: { image },
});
const isReady = (ready: boolean) => (site: Website) =>
  site.status?.observedGeneration === site.metadata.generation && site.status?.ready === ready;

// Prepare a cluster once. Each test starts from a copy of it.
const prepared = await startCluster({ clock: "virtual", nodes: 2 });
await prepared.apply(new URL("crd.yaml", import.meta.url));
await prepared.apply(website("127.0.0.1:5000/web:1"));
const from = await prepared.snapshot();
await prepared.stop();

test("a Website gets its pods, and takes them along when it goes", async () => {
  await using cluster = await startCluster({ from });
  await using _operator = await startOperator(cluster.kubeconfigPath);
  await cluster.waitFor(Websites, shop, isReady(true));
  expect((await cluster.client.list(core.Pods)).items).toHaveLength(2);

  await cluster.client.delete(Websites, shop);
  await cluster.waitForDeletion(apps.Deployments, shop);
});

test("a Website is not ready until its new image can be pulled", async () => {
  await using cluster = await startCluster({ from });
  await using _operator = await startOperator(cluster.kubeconfigPath);
  await cluster.waitFor(Websites, shop, isReady(true));

  const outage = await cluster.faults.failImage("127.0.0.1:5000/web:2");
  await cluster.apply(website("127.0.0.1:5000/web:2"));
  await cluster.waitFor(Websites, shop, isReady(false));
  await cluster.clock.advance("15m");
  const { status } = await cluster.client.get(apps.Deployments, shop);
  expect(status?.conditions).toContainEqual(expect.objectContaining({ reason: "ProgressDeadlineExceeded" }));

  await outage.end();
  await cluster.clock.advance("6m");
  await cluster.waitFor(Websites, shop, isReady(true));
});
