import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { ConfigMaps, Namespaces, Pods, Secrets, Services } from "../../api/types/core-v1.ts";

const metadata = { namespace: "team" };
const clusterWide = { metadata: { namespace: undefined } };

test("a namespace that nothing holds is emptied and gone with no time passing", async () => {
  const { client, create, find, remove } = await startHousekeeping();
  await create(Namespaces, "team", clusterWide);
  await create(Services, "web", { metadata, spec: { selector: { app: "web" }, ports: [{ port: 80 }] } });
  await create(Secrets, "bystander");
  await remove(Namespaces, "team");
  expect(await find(Namespaces, "team")).toBeUndefined();
  expect((await client.list(Services, metadata)).items).toEqual([]);
  expect(await find(Secrets, "bystander")).toBeDefined();
});

test("a namespace says what holds it, and goes as soon as that does", async () => {
  const { client, clock, create, find, remove } = await startHousekeeping();
  await create(Namespaces, "team", clusterWide);
  await create(ConfigMaps, "slow", { metadata: { ...metadata, finalizers: ["example.com/hold"] } });
  await remove(Namespaces, "team");
  await clock.advance(300_000);
  const { conditions } = (await find(Namespaces, "team")).status;
  expect(conditions.filter(({ status }) => status === "True").map(({ message }) => message)).toEqual([
    "Some resources are remaining: configmaps. has 1 resource instances",
    "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances",
  ]);
  await client.patch(
    ConfigMaps,
    { ...metadata, name: "slow" },
    { type: "merge", body: { metadata: { finalizers: null } } },
  );
  await clock.settle();
  expect(await find(Namespaces, "team")).toBeUndefined();
});

test("pods go before anything else", async () => {
  const { client, create, find, remove, clock } = await startHousekeeping();
  await create(Namespaces, "team", clusterWide);
  await create(Secrets, "key", { metadata });
  await create(Pods, "web", { metadata, spec: { nodeName: "a", containers: [{ name: "main", image: "app" }] } });
  await remove(Namespaces, "team");
  expect((await client.list(Secrets, metadata)).items).toHaveLength(1);
  await client.delete(Pods, { ...metadata, name: "web" }, { gracePeriodSeconds: 0 });
  await clock.settle();
  expect(await find(Namespaces, "team")).toBeUndefined();
});
