import { expect, test } from "vitest";
import { startWithDefinition, widgetDefinition, widgets } from "../../../test/support/custom-resources.ts";
import { resourceType } from "../../api/resource-type.ts";
import { ConfigMaps, ResourceQuotas } from "../../api/types/core-v1.ts";

const Widgets = resourceType({ ...widgets(), namespaced: true });
const named = (name) => ({ namespace: "default", name });
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid }];
const start = () =>
  startWithDefinition(widgetDefinition(undefined, { scope: "Namespaced" }), { components: undefined });

test("garbage collection follows owners through custom resources", async () => {
  const { client, clock } = await start();
  const root = await client.create(ConfigMaps, { metadata: named("root") });
  const widget = await client.create(Widgets, { metadata: { ...named("middle"), ownerReferences: ownedBy(root) } });
  await client.create(ConfigMaps, { metadata: { ...named("leaf"), ownerReferences: ownedBy(widget) } });
  await clock.settle();
  expect(await client.find(ConfigMaps, named("leaf"))).toBeDefined();
  await client.delete(ConfigMaps, named("root"));
  await clock.settle();
  expect(await client.find(Widgets, named("middle"))).toBeUndefined();
  expect(await client.find(ConfigMaps, named("leaf"))).toBeUndefined();
});

test("a quota counts custom resources, and a deletion frees a place", async () => {
  const { client, clock } = await start();
  await client.create(Widgets, { metadata: named("a") });
  await client.create(ResourceQuotas, { metadata: named("q"), spec: { hard: { "count/widgets.example.com": "1" } } });
  await clock.settle();
  await expect(client.create(Widgets, { metadata: named("b") })).rejects.toThrow("exceeded quota");
  await client.delete(Widgets, named("a"));
  await clock.settle();
  await client.create(Widgets, { metadata: named("b") });
  expect((await client.get(ResourceQuotas, named("q"))).status.used).toEqual({ "count/widgets.example.com": "1" });
});
