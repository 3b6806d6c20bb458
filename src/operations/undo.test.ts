import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { changeSpec, changeTemplate, named, workload } from "../../test/support/workloads.ts";
import { OverridePolicies, PropagationPolicies } from "../api/fleet/policy.ts";
import { DaemonSets, Deployments, StatefulSets } from "../api/types/apps-v1.ts";
import { launchFleet } from "../cluster/hub.ts";
import { stderrLogger } from "../environment/log.ts";
import { seededRandom } from "../environment/random.ts";
import { VirtualClock } from "../environment/virtual-clock.ts";
import { undo } from "./undo.ts";

const templateOf = async (client, type) => (await client.get(type, named("web"))).spec.template;

test("it puts back exactly the earlier template of each kind, and refuses what it cannot do", async () => {
  const { client, clock } = await startTestCluster();
  for (const type of [StatefulSets, DaemonSets, Deployments]) {
    const target = `${type.kind}/web`;
    const first = (await client.create(type, workload("web"))).spec.template;
    await clock.settle();
    await changeTemplate(client, type, "web", { image: "app:2", nodeSelector: { disk: "fast" } });
    await clock.settle();
    await expect(undo(client, { target, toRevision: 7 })).rejects.toThrow("it has no revision 7");
    await undo(client, { target, toRevision: 1 });
    expect(await templateOf(client, type)).toEqual(first);
  }
  await changeSpec(client, Deployments, "web", { paused: true });
  await expect(undo(client, { target: "deployment/web", toRevision: 2 })).rejects.toThrow("it is paused");
});

test("on a hub it takes a member's history, unless an override has rewritten it", async () => {
  const clock = new VirtualClock();
  const dataDir = await scratchDirectory();
  const fleet = await launchFleet({
    environment: { clock, random: seededRandom(1), log: stderrLogger("error") },
    dataDir,
    bind: "127.0.0.1",
    port: 0,
    store: { type: "memory" },
    nodes: { count: 1, runtime: "simulated", dataDir },
    members: ["eu", "us"],
  });
  onTestFinished(() => fleet.stop());
  const hub = fleet.hub.client;
  const resourceSelectors = [{ apiVersion: "apps/v1", kind: "Deployment" }];
  const overriders = { imageOverrider: [{ component: "Repository", operator: "replace", value: "mirror" }] };
  const overrideRules = [{ targetCluster: { clusterNames: ["us"] }, overriders }];
  await hub.create(OverridePolicies, { metadata: named("web"), spec: { resourceSelectors, overrideRules } });
  await hub.create(PropagationPolicies, { metadata: named("web"), spec: { resourceSelectors, placement: {} } });
  const first = (await hub.create(Deployments, workload("web"))).spec.template;
  await clock.advance(5000);
  await changeTemplate(hub, Deployments, "web", { image: "app:2" });
  await clock.advance(5000);

  const options = { target: "deployment/web", toRevision: 1 };
  await expect(undo(hub, { ...options, historyFrom: "us" })).rejects.toThrow("in us differs from the hub's");
  await undo(hub, { ...options, historyFrom: "eu" });
  expect(await templateOf(hub, Deployments)).toEqual(first);
});
