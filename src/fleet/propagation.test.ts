import { expect, test } from "vitest";
import { evenly, on, slowDeployment, startTestFleet, weighted } from "../../test/support/fleet.ts";
import { conditionsOf, eventsOf, named, podTemplate, workload } from "../../test/support/workloads.ts";
import { OverridePolicies, PropagationPolicies } from "../api/fleet/policy.ts";
import { DaemonSets, Deployments, StatefulSets } from "../api/types/apps-v1.ts";
import { Jobs } from "../api/types/batch-v1.ts";
import { ConfigMaps, Nodes, PersistentVolumeClaims, Pods, ServiceAccounts, Services } from "../api/types/core-v1.ts";
import { Roles } from "../api/types/rbac-v1.ts";
import { explainPlacement } from "../operations/fleet/why.ts";
import { isConditionTrue } from "../rules/conditions.ts";

const settings = named("settings");
const startPair = () => startTestFleet({ names: ["eu", "us"] });
const versions = (fleet) => fleet.copies(ConfigMaps, "settings", ({ data }) => data.version);
const edit = (fleet, version) => fleet.change(ConfigMaps, settings, { data: { version } });

async function addPolicy(fleet, name, placement, more) {
  const resourceSelectors = [{ apiVersion: "v1", kind: "ConfigMap", name: "settings" }];
  await fleet.hub.create(PropagationPolicies, {
    metadata: named(name),
    spec: { resourceSelectors, placement, ...more },
  });
  await fleet.clock.settle();
}

async function remove(fleet, type, name) {
  await fleet.hub.delete(type, named(name));
  await fleet.clock.settle();
}

test("a claim lasts until it is preempted or its policy goes, and a template without one says so", async () => {
  const fleet = await startPair();
  await fleet.propagate(ConfigMaps, { metadata: settings, data: { version: "1" } }, on("eu"));
  await addPolicy(fleet, "higher", on("eu", "us"), { priority: 5 });
  expect(await versions(fleet)).toEqual({ eu: "1" });
  await addPolicy(fleet, "preempting", on("us"), { priority: 2, preemption: "Always" });
  expect(await versions(fleet)).toEqual({ us: "1" });
  await remove(fleet, PropagationPolicies, "preempting");
  expect(await versions(fleet)).toEqual({ eu: "1", us: "1" });

  await remove(fleet, PropagationPolicies, "settings");
  await remove(fleet, PropagationPolicies, "higher");
  await edit(fleet, "2");
  expect(await versions(fleet)).toEqual({ eu: "1", us: "1" });
  expect((await fleet.hub.get(ConfigMaps, settings)).metadata.labels).toBeUndefined();
  expect(JSON.stringify(await eventsOf(fleet.hub, "settings"))).toContain("PolicyLost");
  const plaintext = [{ path: "/data/absent", operator: "remove" }];
  await fleet.hub.create(OverridePolicies, {
    metadata: named("bad"),
    spec: { overrideRules: [{ overriders: { plaintext } }] },
  });
  const { findings } = await explainPlacement(fleet.hub, await fleet.hub.get(ConfigMaps, settings));
  expect(JSON.stringify(findings)).toMatch(/eu: a copy; OverridePolicy default\/bad cannot.*claims it again/);
  await remove(fleet, OverridePolicies, "bad");
  await addPolicy(fleet, "again", on("eu"));
  expect(await versions(fleet)).toEqual({ eu: "2" });
});

test("a Lazy policy waits for the template's next edit, and any policy for its overrides", async () => {
  const fleet = await startPair();
  await fleet.hub.create(ConfigMaps, { metadata: settings, data: { version: "1" } });
  await addPolicy(fleet, "lazy", on("eu"), { activationPreference: "Lazy", dependentOverrides: ["needed"] });
  await edit(fleet, "2");
  expect(await versions(fleet)).toEqual({});
  await fleet.hub.create(OverridePolicies, { metadata: named("needed"), spec: {} });
  await fleet.clock.settle();
  await fleet.place("lazy", on("us"));
  expect(await versions(fleet)).toEqual({ eu: "2" });
  await edit(fleet, "3");
  expect(await versions(fleet)).toEqual({ us: "3" });
});

test("a dependency follows its user, even if made later, and leaves with it", async () => {
  const fleet = await startPair();
  const web = slowDeployment("web", 1, { container: { envFrom: [{ configMapRef: { name: "settings" } }] } });
  await fleet.propagate(Deployments, web, on("eu"), { propagateDeps: true });
  await fleet.hub.create(ConfigMaps, { metadata: settings, data: { version: "1" } });
  await fleet.clock.advance(20_000);
  await fleet.place("web", on("us"));
  expect(await versions(fleet)).toEqual({ eu: "1", us: "1" });
  await fleet.clock.advance(20_000);
  expect(await versions(fleet)).toEqual({ us: "1" });
  await remove(fleet, Deployments, "web");
  expect(await versions(fleet)).toEqual({});
  expect(await fleet.binding("settings-configmap")).toBeUndefined();
});

test("a dependency that an edit stops naming stays until the old pods have gone", async () => {
  const fleet = await startPair();
  const using = (name) => slowDeployment("web", 2, { container: { envFrom: [{ configMapRef: { name } }] } });
  for (const metadata of [settings, named("next")])
    await fleet.hub.create(ConfigMaps, { metadata, data: { version: "1" } });
  await fleet.propagate(Deployments, using("settings"), on("eu"), { propagateDeps: true });
  await fleet.clock.advance(20_000);
  await fleet.change(Deployments, named("web"), { spec: using("next").spec });
  await fleet.clock.advance(7000);
  expect(await versions(fleet)).toEqual({ eu: "1" });
  await fleet.clock.advance(60_000);
  expect(await versions(fleet)).toEqual({});
  expect(await fleet.copies(ConfigMaps, "next", Boolean)).toEqual({ eu: true });
});

test("a member keeps its own keys, while the hub's are repaired and withdrawn", async () => {
  const fleet = await startPair();
  const template = { metadata: { ...settings, labels: { old: "x" } }, data: { version: "1" } };
  await fleet.propagate(ConfigMaps, template, on("eu"), { preserveResourcesOnDeletion: true });
  const body = { metadata: { labels: { local: "x" } }, data: { version: "local" } };
  await fleet.members.eu.client.patch(ConfigMaps, settings, { type: "merge", body });
  await fleet.clock.settle();
  expect(await versions(fleet)).toEqual({ eu: "1" });
  await fleet.change(ConfigMaps, settings, { metadata: { labels: { old: null } } });
  const ownLabels = ({ metadata }) => Object.keys(metadata.labels).filter((key) => !key.includes("/"));
  expect(await fleet.copies(ConfigMaps, "settings", ownLabels)).toEqual({ eu: ["local"] });

  await fleet.place("settings", on("us"));
  await remove(fleet, ConfigMaps, "settings");
  const marks = ({ metadata }) => [metadata.labels, metadata.annotations];
  expect(await fleet.copies(ConfigMaps, "settings", marks)).toEqual({ us: [undefined, undefined] });
});

test("each kind is applied, takes an edit, and has its status summed on the template", async () => {
  const fleet = await startPair();
  const job = podTemplate("sums", { restartPolicy: "Never", simulate: { "run-time": "2s" } });
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const cases = [
    [StatefulSets, workload("db", { replicas: 3 }), evenly("eu", "us"), { readyReplicas: 3, updatedReplicas: 3 }],
    [DaemonSets, workload("agent"), on("eu", "us"), { desiredNumberScheduled: 2, numberReady: 2 }],
    [
      Jobs,
      { metadata: named("sums"), spec: { parallelism: 3, completions: 6, template: job } },
      weighted({ eu: 1, us: 2 }),
      { succeeded: 6 },
    ],
    [Pods, { metadata: named("lone"), spec: podTemplate("lone").spec }, on("eu"), { phase: "Running" }],
    [Services, { metadata: named("front"), spec: { type: "NodePort", ports: [{ port: 80 }] } }, on("eu", "us"), {}],
    [PersistentVolumeClaims, { metadata: named("data"), spec: claim }, on("eu"), { phase: "Pending" }],
    [ServiceAccounts, { metadata: named("runner") }, on("eu"), {}],
  ];
  for (const [type, template, placement] of cases) await fleet.propagate(type, template, placement);
  await fleet.clock.advance(20_000);
  for (const [type, { metadata }, , status] of cases) {
    await fleet.change(type, metadata, { metadata: { labels: { edited: "yes" } } });
    const labels = await fleet.copies(type, metadata.name, (copy) => copy.metadata.labels.edited);
    expect(labels.eu, type.kind).toBe("yes");
    expect((await fleet.hub.get(type, metadata)).status ?? {}).toMatchObject(status);
  }
  expect(isConditionTrue((await fleet.hub.get(Jobs, named("sums"))).status.conditions, "Complete")).toBe(true);
  expect((await fleet.hub.get(Pods, named("lone"))).spec.volumes).toBeUndefined();
  expect(fleet.logs).toEqual([]);
});

test("a Deployment is complete at the count that an override gives it, and requests what it only limits", async () => {
  const fleet = await startPair();
  const plaintext = [{ path: "/spec/replicas", operator: "replace", value: 1 }];
  await fleet.hub.create(OverridePolicies, {
    metadata: named("few"),
    spec: { overrideRules: [{ overriders: { plaintext } }] },
  });
  const resources = { limits: { cpu: "200m", memory: "64Mi" }, requests: { cpu: "100m" } };
  await fleet.propagate(Deployments, workload("web", { replicas: 4 }, { container: { resources } }), on("eu", "us"));
  expect(conditionsOf(await fleet.hub.get(Deployments, named("web")))).toEqual({
    Available: expect.stringMatching(/^True/),
    Progressing: expect.stringContaining("NewReplicaSetAvailable"),
  });
  const { replicaRequirements } = (await fleet.binding("web-deployment")).spec;
  expect(replicaRequirements.resourceRequest).toEqual({ cpu: "100m", memory: "64Mi" });
});

test("a divided Job runs all its completions and no more, however it is paused, widened or moved", async () => {
  const fleet = await startTestFleet();
  const sums = named("sums");
  const template = podTemplate("sums", { restartPolicy: "Never", simulate: { "run-time": "2s" } });
  const shares = () => fleet.copies(Jobs, "sums", ({ spec }) => spec.completions);
  const status = async () => (await fleet.hub.get(Jobs, sums)).status;
  const job = { metadata: sums, spec: { parallelism: 0, completions: 4, template } };
  await fleet.members.eu.client.patch(
    Nodes,
    { name: "node-1" },
    { type: "merge", body: { spec: { unschedulable: true } } },
  );
  await fleet.propagate(Jobs, job, evenly("eu", "us"));
  await fleet.change(Jobs, sums, { spec: { parallelism: 3 } });
  expect(await shares()).toEqual({ eu: 2, us: 2 });

  // The one member that is left has done its own share by the time that the other is dropped.
  await fleet.clock.advance(7000);
  await fleet.place("sums", evenly("us"));
  expect(await shares()).toEqual({ us: 4 });
  expect((await status()).conditions).toBeUndefined();
  await fleet.clock.advance(9000);
  expect(await status()).toMatchObject({ succeeded: 4, completionTime: expect.any(String) });

  await fleet.place("sums", evenly("ap"));
  expect(await shares()).toEqual({ ap: 0 });
});

test("of two templates that want the same binding, the first keeps it and the second is told", async () => {
  const fleet = await startTestFleet({ names: ["eu"] });
  const resourceSelectors = [{ apiVersion: Roles.apiVersion, kind: Roles.kind }];
  await fleet.hub.create(PropagationPolicies, { metadata: named("roles"), spec: { resourceSelectors } });
  for (const name of ["team:reader", "team.reader"]) {
    await fleet.hub.create(Roles, { metadata: named(name) });
    await fleet.clock.settle();
  }
  expect(await fleet.copies(Roles, "team:reader", Boolean)).toEqual({ eu: true });
  expect(JSON.stringify(await eventsOf(fleet.hub, "team.reader"))).toContain("Rename one");
});
