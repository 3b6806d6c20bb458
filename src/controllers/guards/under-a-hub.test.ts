import { expect, test } from "vitest";
import { on, slowDeployment, startTestFleet } from "../../../test/support/fleet.ts";
import { activePods, changeTemplate, eventsOf, imageOf, named } from "../../../test/support/workloads.ts";
import { Deployments } from "../../api/types/apps-v1.ts";

test("a hub that keeps applying a bad template does not make its member retry it", async () => {
  const fleet = await startTestFleet({ names: ["eu"] });
  const { client } = fleet.members.eu;
  const { metadata, spec } = slowDeployment("web", 2);
  const annotations = { "flotilla.dev/auto-rollback": "true" };
  await fleet.propagate(Deployments, { metadata: { ...metadata, annotations }, spec }, on("eu"));
  await fleet.clock.advance(6000);
  const fewestReady = await fleet.lowWaterMark();

  await changeTemplate(fleet.hub, Deployments, "web", { image: "app:2", simulate: { "pull-failure": "true" } });
  await fleet.clock.advance(10_000);
  const settled = await client.get(Deployments, named("web"));
  await fleet.clock.advance(60_000);
  expect((await client.get(Deployments, named("web"))).metadata.generation).toBe(settled.metadata.generation);
  expect((await activePods(client)).map(imageOf)).toEqual(["app:1", "app:1"]);
  expect((await eventsOf(client, "web")).filter((line) => line.startsWith("RolledBack"))).toHaveLength(1);
  expect(fewestReady()).toBe(2);
});

test("a hub leaves a drain's extra replica alone, but not once the share changes", async () => {
  const fleet = await startTestFleet({ names: ["eu"] });
  await fleet.propagate(Deployments, slowDeployment("web", 1), on("eu"));
  const surge = JSON.stringify({ replicas: 2, surges: [{ node: "node-1", drain: "1", pods: ["web-a"] }] });
  const body = { metadata: { annotations: { "flotilla.dev/drain-surge": surge } }, spec: { replicas: 2 } };
  await fleet.members.eu.client.patch(Deployments, named("web"), { type: "merge", body });
  await fleet.clock.advance(10_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 2 });
  await fleet.change(Deployments, named("web"), { spec: { replicas: 4 } });
  expect(await fleet.replicas("web")).toEqual({ eu: 4 });
});
