import { expect, test } from "vitest";
import { evenly, on, slowDeployment, startTestFleet } from "../../../test/support/fleet.ts";
import { finished } from "../../../test/support/operations.ts";
import { whyOf } from "../../../test/support/staged.ts";
import { activePods, eventsOf, named, podTemplate } from "../../../test/support/workloads.ts";
import { Clusters } from "../../api/fleet/cluster.ts";
import { ClusterPropagationPolicies } from "../../api/fleet/policy.ts";
import { Deployments } from "../../api/types/apps-v1.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { ConfigMaps, Namespaces, Nodes, PersistentVolumeClaims, Secrets } from "../../api/types/core-v1.ts";
import { setCordon } from "./cordon.ts";
import { drainCluster } from "./drain.ts";

const TWO = ["eu", "us"];
const drain = ({ hub, clock }, options = {}) => drainCluster(hub, { cluster: "eu", clock, ...options });
const taintsOf = async ({ hub }) => (await hub.get(Clusters, { name: "eu" })).spec.taints?.map(({ key }) => key);
const linesOf = ({ workloads }) => workloads.map(({ action, workload, reason }) => `${action} ${workload}: ${reason}`);

test("a drain follows its plan, keeps every replica ready, takes configuration last, and outlives hub and command", async () => {
  const fleet = await startTestFleet({ store: "embedded" });
  const oneCopy = { clusterAffinities: TWO.map((name) => ({ affinityName: name, clusterNames: [name] })) };
  const container = { envFrom: [{ secretRef: { name: "keys" } }] };
  await fleet.hub.create(Secrets, { metadata: named("keys") });
  await fleet.propagate(ConfigMaps, { metadata: named("settings") }, on(...TWO));
  await fleet.propagate(Deployments, slowDeployment("web", 6), evenly("eu", "us", "ap"));
  // It is healthy nowhere, which must not hold the drain up.
  await fleet.propagate(Deployments, slowDeployment("wreck", 1, { simulate: { ready: "false" } }), on(...TWO));
  await fleet.propagate(Deployments, slowDeployment("solo", 1, { container }), oneCopy, { propagateDeps: true });
  const clusterTolerations = [{ key: "flotilla.dev/drained", operator: "Exists" }];
  await fleet.propagate(Deployments, slowDeployment("agent", 1), { ...on("eu"), clusterTolerations });
  await fleet.clock.advance(6000);
  const fewestReady = await fleet.lowWaterMark();

  expect(linesOf(await drain(fleet, { dryRun: true }))).toEqual([
    "stay deployment/agent in default: its policy tolerates the taint flotilla.dev/drained",
    "move secret/keys in default: it follows the workloads that need it",
    "remove configmap/settings in default: it is in us already",
    "move deployment/solo in default: 1 replica to us",
    "move deployment/web in default: 1 replica to ap, 1 replica to us",
    "remove deployment/wreck in default: it is in us already",
  ]);
  expect(await taintsOf(fleet)).toBeUndefined();

  const command = new AbortController();
  const interrupted = expect(drain(fleet, { signal: command.signal })).rejects.toThrow();
  await fleet.clock.advance(2000);
  command.abort();
  await interrupted;
  expect(await fleet.replicas("web")).toEqual({ eu: 2, us: 3, ap: 3 });
  expect(await fleet.copies(ConfigMaps, "settings", Boolean)).toEqual({ eu: true, us: true });
  expect(await whyOf(fleet, "cluster/eu")).toMatch(
    /4 objects to go.*deployment\/solo in default: us has 0 of 1 ready/s,
  );
  expect(await whyOf(fleet, "deployment/web")).toContain("eu is being drained, and still has its copy");
  await fleet.stopHub();
  await fleet.startHub();

  await finished(fleet.clock, drain(fleet));
  expect(await fleet.replicas("web")).toEqual({ us: 3, ap: 3 });
  expect(await fleet.replicas("solo")).toEqual({ us: 1 });
  expect(await fleet.copies(ConfigMaps, "settings", Boolean)).toEqual({ us: true });
  expect(await fleet.copies(Secrets, "keys", Boolean)).toEqual({ us: true });
  expect(await activePods(fleet.members.eu.client)).toHaveLength(1);
  expect(fewestReady()).toBe(8);
  expect(await eventsOf(fleet.hub, "eu")).toContain("DrainFinished: Drained eu");
  expect(await eventsOf(fleet.hub, "web")).toContain("EvictWorkloadFromCluster: Evicting from eu: ClusterDrained.");

  // This is what karmadactl's uncordon does.
  await fleet.taint("eu", { key: "flotilla.dev/drained", effect: "NoExecute" });
  expect(await taintsOf(fleet)).toBeUndefined();
  expect(await fleet.copies(ConfigMaps, "settings", Boolean)).toEqual({ eu: true, us: true });
});

test("a drain is refused up front, naming all that stands in its way", async () => {
  const fleet = await startTestFleet({ names: TWO });
  // A node has 32 CPUs. us runs 20 of them, and has room for one of these but not both.
  const container = { resources: { requests: { cpu: "10" } } };
  for (const name of ["big-1", "big-2"]) {
    await fleet.propagate(Deployments, slowDeployment(name, 2, { container }), evenly(...TWO));
  }
  await fleet.propagate(Deployments, slowDeployment("pinned", 1), on("eu"));
  const failover = { cluster: { purgeMode: "Directly" } };
  await fleet.propagate(Deployments, slowDeployment("direct", 2), evenly(...TWO), { failover });
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await fleet.propagate(PersistentVolumeClaims, { metadata: named("data"), spec: claim }, on(...TWO));
  await fleet.clock.advance(2000);

  const refusal = (options) => drain(fleet, options).catch(({ message }) => message.split("\n  "));
  expect(await refusal({ strict: true })).toEqual([
    "Cannot drain eu, so nothing was changed.",
    "deployment/big-2 in default has nowhere to go: 1 replica would go to us, which has room for 0",
    expect.stringMatching(/^deployment\/pinned in default has nowhere to go: us: /),
    expect.stringMatching(/^persistentvolumeclaim\/data in default would be deleted/),
    expect.stringMatching(/^deployment\/direct in default cannot be replaced first: .*Directly/),
  ]);
  expect(await refusal({ deleteVolumeData: true, dryRun: true })).toHaveLength(3);
  expect(await taintsOf(fleet)).toBeUndefined();
  expect(await eventsOf(fleet.hub, "eu")).toContainEqual(expect.stringMatching(/^DrainRefused: .*big-2/));
  await expect(drain(fleet, { cluster: "mars" })).rejects.toThrow("The fleet has: eu, us.");
});

test("what is never replaced is never removed, and an uncordon ends the drain", async () => {
  const fleet = await startTestFleet({ names: TWO });
  const body = { spec: { unschedulable: true } };
  await fleet.members.us.client.patch(Nodes, { name: "node-1" }, { type: "merge", body });
  await fleet.propagate(Deployments, slowDeployment("web", 2), evenly(...TWO));
  await fleet.propagate(Deployments, slowDeployment("whole", 1), on(...TWO));
  await fleet.clock.advance(6000);
  const fewestReady = await fleet.lowWaterMark();

  await expect(finished(fleet.clock, drain(fleet, { timeoutMs: 3000 }))).rejects.toThrow(
    /Timed out.*deployment\/web in default: us has 0 of 2 ready/s,
  );
  // Past the ten minutes after which another eviction gives up.
  fleet.clock.jump(700_000);
  await fleet.clock.advance(2000);
  const ended = expect(drain(fleet)).rejects.toThrow("eu was uncordoned");
  await fleet.clock.settle();
  await setCordon(fleet.hub, { name: "eu", cordoned: false });
  await ended;
  expect(await taintsOf(fleet)).toBeUndefined();
  expect(fewestReady()).toBe(2);
});

test("a finished Job is not run again, a running one is named, and a Namespace keeps what it holds", async () => {
  const fleet = await startTestFleet({ names: TWO });
  const oneCopy = { clusterAffinities: TWO.map((name) => ({ affinityName: name, clusterNames: [name] })) };
  const job = (name, simulate) => ({
    metadata: named(name),
    spec: { template: podTemplate(name, { simulate, restartPolicy: "Never" }) },
  });
  await fleet.propagate(Jobs, job("done", { "exit-code": "0" }), oneCopy);
  await fleet.propagate(Jobs, job("busy", {}), oneCopy);
  const shop = { name: "shop", labels: { "namespace.karmada.io/skip-auto-propagation": "true" } };
  const resourceSelectors = [{ apiVersion: "v1", kind: "Namespace", name: "shop" }];
  await fleet.hub.create(Namespaces, { metadata: shop });
  await fleet.hub.create(ClusterPropagationPolicies, { metadata: { name: "shop" }, spec: { resourceSelectors } });
  await fleet.clock.advance(3000);

  const warnings = [];
  const result = await finished(fleet.clock, drain(fleet, { onWarning: (line) => warnings.push(line) }));
  await fleet.clock.advance(2000);
  expect(result.workloads.map(({ action }) => action)).toEqual(["interrupt", "stay", "stay"]);
  expect(warnings).toEqual([expect.stringMatching(/^job\/busy in default cannot be replaced first/)]);
  expect(await fleet.copies(Jobs, "done", Boolean)).toEqual({ eu: true });
  expect(await fleet.copies(Jobs, "busy", Boolean)).toEqual({ us: true });
  expect((await fleet.members.eu.client.get(Namespaces, { name: "shop" })).status.phase).toBe("Active");
});
