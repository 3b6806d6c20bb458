import { expect, test, vi } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { accountToken, startDashboard, target } from "../../test/support/dashboard.ts";
import { evenly, startTestFleet } from "../../test/support/fleet.ts";
import { changeTemplate, named, workload } from "../../test/support/workloads.ts";
import { Clusters } from "../api/fleet/cluster.ts";
import { RolloutPolicies } from "../api/fleet/rollout.ts";
import { DaemonSets, Deployments, StatefulSets } from "../api/types/apps-v1.ts";
import { Events, Nodes, ServiceAccounts } from "../api/types/core-v1.ts";
import { buildModel } from "./browser/data/model.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
const web = target("Deployment", "web");
const rowsOf = (feed, type) => [...feed.rows.values()].filter((row) => row.type === type);

async function start(options = { nodes: 1 }) {
  const cluster = await startTestCluster(options);
  const dashboard = await startDashboard(cluster);
  await dashboard.signIn();
  return { ...cluster, ...dashboard };
}

test("the feed follows each kind of workload through a rollout, and forgets what is deleted", async () => {
  const { client, clock, follow } = await start();
  const kinds = { web: Deployments, db: StatefulSets, agent: DaemonSets };
  for (const [name, type] of Object.entries(kinds)) await client.create(type, workload(name));
  await clock.advance(5000);
  const feed = await follow();
  const seen = () =>
    buildModel([{ cluster: "", resource: "all", state: { type: "live" }, rows: feed.rows }]).workloads.map(
      ({ name, pods, oldPods, revisions }) =>
        `${name}: ${pods.map(({ state }) => state).sort()}; ${oldPods.size} old; revisions ${revisions.map(({ number }) => number)}`,
    );
  await eventually(() =>
    expect(seen()).toEqual(["agent", "db", "web"].map((name) => `${name}: ready; 0 old; revisions 1`)),
  );

  const broken = { image: "app:2", simulate: { "pull-failure": "true" } };
  await changeTemplate(client, Deployments, "web", broken);
  for (const name of ["db", "agent"]) {
    const updateStrategy = { type: "OnDelete", rollingUpdate: null };
    await client.patch(kinds[name], named(name), { type: "merge", body: { spec: { updateStrategy } } });
    await changeTemplate(client, kinds[name], name, broken);
  }
  await clock.advance(5000);
  await eventually(() =>
    expect(seen()).toEqual([
      "agent: ready; 1 old; revisions 2,1",
      "db: ready; 1 old; revisions 2,1",
      "web: failing,ready; 1 old; revisions 2,1",
    ]),
  );

  for (const [name, type] of Object.entries(kinds)) await client.delete(type, named(name));
  await clock.advance(5000);
  await eventually(() => expect([...feed.rows.values()].filter(({ type }) => type !== "event")).toHaveLength(1));
});

test("the feed reads every page of a list, and keeps only the newest events", async () => {
  const { client, follow } = await start({ components: [] });
  const involvedObject = { kind: "Pod", ...named("web") };
  for (let second = 0; second < 1010; second++) {
    const lastTimestamp = new Date(Date.UTC(2030, 0, 1, 0, 0, second)).toISOString();
    await client.create(Events, { metadata: named(`e${second}`), involvedObject, lastTimestamp });
  }
  const feed = await follow();
  await eventually(() => expect(feed.states.events).toEqual({ type: "live" }));
  const names = rowsOf(feed, "event").map(({ name }) => name);
  expect(names.length).toBeLessThan(1000);
  expect(names).toEqual(expect.arrayContaining(["e1009", "e999", "e510"]));
});

test("it scales, cordons, uncordons, explains, and reads events and logs", async () => {
  const { client, clock, call } = await start();
  await client.create(Deployments, workload("web"));
  await client.create(StatefulSets, workload("db"));
  await clock.advance(5000);
  const node = target("Node", (await client.list(Nodes)).items[0].metadata.name, "");

  expect((await call("act", { type: "cordon", target: node })).message).toBe(`Cordoned node/${node.name}.`);
  const scaled = await call("act", { type: "scale", target: web, replicas: 2 });
  expect(scaled.message).toBe("Scaled deployment/web from 1 to 2.");
  await clock.advance(5000);
  expect((await call("why", { target: web })).text).toContain("unschedulable");
  await call("act", { type: "uncordon", target: node });
  await clock.advance(15_000);
  expect((await client.get(Deployments, named("web"))).status.readyReplicas).toBe(2);
  expect((await call("why", { target: web })).findings).toEqual([]);
  expect((await call("events", { target: web })).events[0].message).toMatch(/from 1 to 2/);

  const log = await call("log", { target: target("Pod", "db-0"), container: "main" });
  expect(log.text).toContain("simulated");
  expect(log.headers).toMatchObject({
    "content-type": "application/octet-stream",
    "x-content-type-options": "nosniff",
  });
});

test("a user sees and does only what RBAC allows, for as long as the credential is good", async () => {
  const cluster = await startTestCluster();
  const { client, connection } = cluster;
  await client.create(Deployments, workload("web"));
  const rules = [
    { apiGroups: ["apps"], resources: ["deployments", "deployments/scale"], verbs: ["get", "list", "watch"] },
  ];
  const token = await accountToken(client, "viewer", rules, "default");
  const { call, signIn, follow } = await startDashboard(cluster, {
    connection: { server: connection.server, caCertificate: connection.caCertificate, token },
  });
  await signIn();

  const [everywhere, own] = [await follow(), await follow("default")];
  await eventually(() => {
    expect(everywhere.states.deployments).toMatchObject({ type: "refused" });
    expect(own.states).toMatchObject({ deployments: { type: "live" }, pods: { type: "refused" } });
  });
  expect([[...everywhere.rows.keys()], [...own.rows.keys()]]).toEqual([[], ["/Deployment/default/web"]]);
  const refusal = await call("act", { type: "scale", target: web, replicas: 9 });
  expect(refusal).toMatchObject({ status: 403, message: expect.stringContaining("default:viewer") });

  await client.delete(ServiceAccounts, named("viewer"));
  expect((await call("why", { target: web })).status).toBe(401);
});

test("on a hub an approval answers only the question that was shown, and members come and go", async () => {
  const fleet = await startTestFleet({ names: ["eu", "us"] });
  const { hub, clock } = fleet;
  const resourceSelectors = [{ apiVersion: "apps/v1", kind: "Deployment" }];
  const stages = ["eu", "us"].map((name) => ({ name, clusters: { clusterNames: [name] }, approval: true }));
  await hub.create(RolloutPolicies, { metadata: named("web"), spec: { resourceSelectors, stages } });
  await fleet.propagate(Deployments, workload("web", { replicas: 2 }), evenly("eu", "us"));
  await clock.advance(5000);
  await changeTemplate(hub, Deployments, "web", { image: "app:2" });
  await clock.advance(5000);
  const { call, signIn, follow } = await startDashboard(fleet);
  await signIn();
  const feed = await follow();
  const course = () => rowsOf(feed, "staged")[0]?.stages.map(({ state }) => state);
  await eventually(() => expect(course()).toEqual(["approval", "waiting"]));

  const [{ revision, halt }] = rowsOf(feed, "staged");
  const approval = { type: "approve", target: web, revision, halt };
  expect((await call("act", approval)).message).toBe("Approved stage eu of deployment/web.");
  await clock.advance(5000);
  await eventually(() => expect(course()).toEqual(["done", "approval"]));
  expect(await call("act", approval)).toMatchObject({ status: 422, message: expect.stringContaining("has moved on") });

  const placesOfPods = () => rowsOf(feed, "pod").map(({ cluster }) => cluster);
  await eventually(() => expect(placesOfPods().sort()).toEqual(["eu", "us"]));
  await hub.delete(Clusters, { name: "us" });
  await clock.advance(5000);
  await eventually(() => {
    expect(feed.states["us/pods"]).toEqual({ type: "gone" });
    expect(rowsOf(feed, "cluster").map(({ name }) => name)).toEqual(["eu"]);
  });
});
