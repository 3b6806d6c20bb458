import { expect, test } from "vitest";
import { evenly, on, slowDeployment, startTestFleet, weighted } from "../../test/support/fleet.ts";
import { conditionsOf, named } from "../../test/support/workloads.ts";
import { Clusters } from "../api/fleet/cluster.ts";
import { ClusterTaintPolicies, OverridePolicies, PropagationPolicies } from "../api/fleet/policy.ts";
import { ResourceBindings, WorkloadRebalancers } from "../api/fleet/work.ts";
import { Deployments } from "../api/types/apps-v1.ts";
import { ConfigMaps, Namespaces, Nodes, PersistentVolumeClaims, Services } from "../api/types/core-v1.ts";
import { findCondition } from "../rules/conditions.ts";

const web = named("web");
const MAINTENANCE = { key: "example.com/maintenance", effect: "NoExecute" };

async function running(placement, options = {}, policy = {}) {
  const fleet = await startTestFleet(options);
  await fleet.propagate(Deployments, slowDeployment("web", 6), placement, policy);
  await fleet.clock.advance(7000);
  return fleet;
}

const cordon = (fleet, member) =>
  fleet.members[member].client.patch(
    Nodes,
    { name: "node-1" },
    { type: "merge", body: { spec: { unschedulable: true } } },
  );

test("no move, whatever its cause, takes a ready replica away before its replacement is ready", async () => {
  const fleet = await running(weighted({ eu: 5, us: 1 }));
  const fewestReady = await fleet.lowWaterMark();
  const workloads = [{ apiVersion: "apps/v1", kind: "Deployment", ...web }];
  const moves = [
    [() => fleet.place("web", weighted({ eu: 1, us: 5 })), { eu: 1, us: 5 }],
    [() => fleet.place("web", evenly("eu", "us", "ap")), { eu: 2, us: 2, ap: 2 }],
    [() => fleet.taint("eu", MAINTENANCE), { us: 3, ap: 3 }],
    [() => fleet.taint("eu"), { us: 3, ap: 3 }],
    [
      () => fleet.hub.create(WorkloadRebalancers, { metadata: { name: "r" }, spec: { workloads } }),
      { eu: 2, us: 2, ap: 2 },
    ],
    [() => fleet.hub.delete(Clusters, { name: "ap" }), { eu: 3, us: 3 }],
    [() => fleet.place("web", on("eu")), { eu: 6 }],
    [() => fleet.place("web", on("us")), { us: 6 }],
  ];
  for (const [move, outcome] of moves) {
    await move();
    await fleet.clock.settle();
    expect(conditionsOf(await fleet.hub.get(Deployments, web)).Available).toMatch(/^True/);
    await fleet.clock.advance(7000);
    expect(await fleet.replicas("web")).toEqual(outcome);
    expect(fewestReady()).toBe(6);
  }
  expect(await fleet.hub.find(Clusters, { name: "ap" })).toBeUndefined();
  expect(await fleet.hub.find(Namespaces, { name: "karmada-es-ap" })).toBeUndefined();
  expect((await fleet.binding("web-deployment")).spec.gracefulEvictionTasks).toBeUndefined();
});

test("replacements that never start hold a move back, but neither a plain scale-down nor the way back", async () => {
  const fleet = await running(evenly("eu"), { names: ["eu", "us"] });
  await cordon(fleet, "us");
  await fleet.place("web", evenly("us"));
  await fleet.clock.advance(20_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 6, us: 6 });
  await fleet.change(Deployments, web, { spec: { replicas: 4 } });
  expect(await fleet.replicas("web")).toEqual({ eu: 4, us: 4 });
  await fleet.place("web", evenly("eu"));
  expect(await fleet.replicas("web")).toEqual({ eu: 4 });
});

test("what a policy names beside a workload stays in a member until the pods have left it", async () => {
  const fleet = await running(evenly("eu", "us"));
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await fleet.hub.create(Services, { metadata: web, spec: { ports: [{ port: 80 }] } });
  // It is never bound, here or anywhere, which must not keep it from moving.
  await fleet.hub.create(PersistentVolumeClaims, { metadata: web, spec: { ...claim, storageClassName: "absent" } });
  const companions = [Services, PersistentVolumeClaims];
  const resourceSelectors = [Deployments, ...companions].map(({ apiVersion, kind }) => ({ apiVersion, kind }));
  await fleet.change(PropagationPolicies, web, { spec: { resourceSelectors } });
  async function expectCompanionsIn(...members) {
    for (const type of companions) expect(Object.keys(await fleet.copies(type, "web", Boolean))).toEqual(members);
  }

  await fleet.taint("eu", MAINTENANCE);
  await expectCompanionsIn("eu", "us");
  await fleet.taint("eu");
  await fleet.place("web", evenly("us"));
  await expectCompanionsIn("eu", "us");
  await fleet.clock.advance(7000);
  await expectCompanionsIn("us");
  await fleet.place("web", evenly("ap"));
  await expectCompanionsIn("us", "ap");
  await fleet.clock.advance(7000);
  await expectCompanionsIn("ap");
});

test("a workload that is evicted from its last affinity group goes back to an earlier one", async () => {
  const clusterAffinities = ["eu", "us"].map((name) => ({ affinityName: name, clusterNames: [name] }));
  const fleet = await running({ clusterAffinities }, { names: ["eu", "us"] });
  for (const [evicting, refuge] of [
    ["eu", "us"],
    ["us", "eu"],
  ]) {
    await fleet.taint(evicting, MAINTENANCE);
    await fleet.clock.advance(7000);
    await fleet.taint(evicting);
    expect(await fleet.replicas("web")).toEqual({ [refuge]: 6 });
  }
});

test("an assignment that is edited to leave replicas out is made again", async () => {
  const fleet = await running(evenly("eu"), { names: ["eu"] });
  await fleet.change(ResourceBindings, named("web-deployment"), { spec: { clusters: [{ name: "eu", replicas: 1 }] } });
  expect(await fleet.replicas("web")).toEqual({ eu: 6 });
});

test("purgeMode Directly lets go at once", async () => {
  const failover = { cluster: { purgeMode: "Directly" } };
  const fleet = await running(evenly("eu", "us"), { names: ["eu", "us"] }, { failover });
  await fleet.taint("eu", MAINTENANCE);
  expect(await fleet.replicas("web")).toEqual({ us: 6 });
});

test("a member that is killed stops counting as ready, and then its replicas fail over", async () => {
  const fleet = await running(evenly("eu", "us", "ap"));
  await fleet.members.eu.kill();
  await fleet.clock.advance(45_000);
  const { spec, status } = await fleet.hub.get(Clusters, { name: "eu" });
  expect(findCondition(status.conditions, "Ready")).toMatchObject({ status: "False", reason: "ClusterNotReachable" });
  expect(spec.taints).toMatchObject([{ key: "cluster.karmada.io/not-ready", effect: "NoSchedule" }]);
  expect((await fleet.hub.get(Deployments, web)).status.readyReplicas).toBe(4);
  expect(await fleet.replicas("web")).toEqual({ us: 2, ap: 2 });
  expect(fleet.logs).toMatchObject([{ level: "warn", fields: { cluster: "eu" } }]);

  await fleet.clock.advance(65_000);
  expect(await fleet.replicas("web")).toEqual({ us: 3, ap: 3 });
  const template = await fleet.hub.get(Deployments, web);
  expect(template.status).toMatchObject({ replicas: 6, readyReplicas: 6 });
  expect(conditionsOf(template).Available).toMatch(/^True/);

  await fleet.hub.delete(Clusters, { name: "eu" });
  await fleet.clock.advance(1000);
  expect(await fleet.hub.find(Clusters, { name: "eu" })).toBeUndefined();
  expect(await fleet.worksOf("web")).toHaveLength(2);
});

test("a member that was cut off loses, when it returns, what moved away or was deleted meanwhile", async () => {
  const fleet = await running(evenly("eu", "us"), { names: ["eu", "us"] });
  await fleet.propagate(ConfigMaps, { metadata: named("old") }, on("eu", "us"));
  const reconnect = fleet.members.eu.cutOff();
  await fleet.hub.delete(ConfigMaps, named("old"));
  await fleet.clock.advance(110_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 3, us: 6 });
  reconnect();
  await fleet.clock.advance(45_000);
  expect(await fleet.replicas("web")).toEqual({ us: 6 });
  expect(await fleet.copies(ConfigMaps, "old", Boolean)).toEqual({});
  expect([...(await fleet.worksOf("web")), ...(await fleet.worksOf("old"))]).toHaveLength(1);
  expect((await fleet.hub.get(Clusters, { name: "eu" })).spec.taints).toBeUndefined();
});

test("nothing fails over while most members look down, nor just after they return or the hub wakes", async () => {
  const fleet = await running(evenly("eu", "us", "ap"));
  const [, reconnectUs] = [fleet.members.eu.cutOff(), fleet.members.us.cutOff()];
  await fleet.clock.advance(110_000);
  reconnectUs();
  await fleet.clock.advance(45_000);
  fleet.clock.jump(3_600_000);
  await fleet.clock.advance(45_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 2, us: 2, ap: 2 });
  await fleet.clock.advance(20_000);
  expect(await fleet.replicas("web")).toMatchObject({ us: 3, ap: 3 });
});

test("a hub that restarts in the middle of a move finishes it", async () => {
  const fleet = await running(evenly("eu"), { names: ["eu", "us"], store: "embedded" });
  const fewestReady = await fleet.lowWaterMark();
  await fleet.place("web", evenly("us"));
  await fleet.stopHub();
  await fleet.startHub();
  expect(await fleet.replicas("web")).toEqual({ eu: 6, us: 6 });
  await fleet.stopHub();
  await fleet.clock.advance(7000);
  await fleet.startHub();
  expect(await fleet.replicas("web")).toEqual({ us: 6 });
  expect(await fleet.worksOf("web")).toHaveLength(1);
  expect(fewestReady()).toBe(6);
});

test("a member that hangs delays no other, and a ClusterTaintPolicy taints it", async () => {
  const fleet = await startTestFleet({ names: ["eu", "us"] });
  const addOnConditions = [{ conditionType: "Ready", operator: "NotIn", statusValues: ["True"] }];
  await fleet.hub.create(ClusterTaintPolicies, {
    metadata: { name: "down" },
    spec: { addOnConditions, taints: [MAINTENANCE] },
  });
  fleet.members.eu.hang();
  const names = Array.from({ length: 20 }, (_, index) => `settings-${index}`);
  for (const name of names) await fleet.propagate(ConfigMaps, { metadata: named(name) }, on("eu", "us"));
  for (const name of names) expect(await fleet.copies(ConfigMaps, name, Boolean)).toEqual({ us: true });
  await fleet.clock.advance(50_000);
  expect((await fleet.hub.get(Clusters, { name: "eu" })).spec.taints).toContainEqual(
    expect.objectContaining(MAINTENANCE),
  );
});

test("replicas that find no node for a minute go where there is room", async () => {
  const fleet = await startTestFleet({ names: ["eu", "us"] });
  await cordon(fleet, "eu");
  const weightPreference = { dynamicWeight: "AvailableReplicas" };
  await fleet.propagate(Deployments, slowDeployment("web", 6), { replicaScheduling: { weightPreference } });
  await fleet.clock.advance(55_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 3, us: 3 });
  await fleet.clock.advance(15_000);
  expect(await fleet.replicas("web")).toEqual({ us: 6 });
});

test("an application that stays unhealthy in one member fails over to another", async () => {
  const fleet = await startTestFleet({ names: ["eu", "us"] });
  const plaintext = [
    { path: "/spec/template/metadata/annotations", operator: "add", value: { "flotilla.dev/simulate-ready": "false" } },
  ];
  const overrideRules = [{ targetCluster: { clusterNames: ["eu"] }, overriders: { plaintext } }];
  await fleet.hub.create(OverridePolicies, { metadata: named("broken"), spec: { overrideRules } });
  const failover = { application: { decisionConditions: { tolerationSeconds: 20 } } };
  await fleet.propagate(Deployments, slowDeployment("web", 6), evenly("eu", "us"), { failover, propagateDeps: true });
  await fleet.clock.advance(21_000);
  const { gracefulEvictionTasks } = (await fleet.binding("web-deployment")).spec;
  expect(gracefulEvictionTasks).toMatchObject([{ fromCluster: "eu", replicas: 3, reason: "ApplicationFailure" }]);
  await fleet.clock.advance(7000);
  expect(await fleet.replicas("web")).toEqual({ us: 6 });
});
