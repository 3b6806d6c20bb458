import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import {
  attractedTo,
  claimNamed,
  HOST,
  mounting,
  near,
  nodeNamed,
  podNamed,
  repelledBy,
  spreadOver,
  storageClassNamed,
  volumeNamed,
  ZONE,
} from "../../test/support/scheduling.ts";
import {
  Events,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  ServiceAccounts,
} from "../api/types/core-v1.ts";
import { ClusterRoles } from "../api/types/rbac-v1.ts";
import { PriorityClasses } from "../api/types/scheduling-v1.ts";
import { StorageClasses } from "../api/types/storage-v1.ts";
import { randomBelow, seededRandom } from "../environment/random.ts";
import { findCondition } from "../rules/conditions.ts";
import { scheduler } from "./scheduler.ts";

const TYPES = [Nodes, Pods, PersistentVolumes, PersistentVolumeClaims, StorageClasses];
const SELECTED_NODE = "volume.kubernetes.io/selected-node";
const ref = (name) => ({ namespace: "default", name });
const scheduledCondition = (pod) => findCondition(pod.status.conditions, "PodScheduled");

/** A cluster with no other controller, so that pods stay as the scheduler leaves them. */
async function start(...objects) {
  const cluster = await startTestCluster({ components: [scheduler] });
  const { client, clock } = cluster;
  await client.apply(ServiceAccounts, { metadata: ref("default") }, { fieldManager: "test" });
  await client.create(PriorityClasses, { metadata: { name: "high" }, value: 100 });
  const create = async (object) => {
    const type = TYPES.find(({ kind }) => kind === object.kind);
    const created = await client.create(type, object);
    // Admission taints a new node as not ready, and a new volume is not yet Available.
    if (type === Nodes) await client.update(Nodes, { ...created, spec: object.spec });
    if (type === PersistentVolumes)
      await client.update(type, { ...created, status: object.status }, { subresource: "status" });
  };
  const settled = async (work) => {
    await work;
    await clock.settle();
  };
  const helpers = {
    add: (...more) => settled(Promise.all(more.map(create))),
    remove: (name) => settled(client.delete(Pods, ref(name), { gracePeriodSeconds: 0 })),
    patch: (type, name, body, how) => settled(client.patch(type, ref(name), { type: "merge", body }, how)),
    pod: (name) => client.get(Pods, ref(name)),
    pods: async () => (await client.list(Pods)).items,
    nodeOf: async (name) => (await client.get(Pods, ref(name))).spec.nodeName,
    events: async (reason) => (await client.list(Events)).items.filter((event) => event.reason === reason),
  };
  for (const object of objects) await helpers.add(object);
  return { ...cluster, ...helpers };
}

test("a pod waits with a reason, then is bound with an Event", async () => {
  const { add, pod, events } = await start(podNamed("web", { cpu: "5" }));
  expect(scheduledCondition(await pod("web"))).toMatchObject({
    status: "False",
    message: "no nodes available to schedule pods",
  });
  await add(nodeNamed("small"));
  expect(scheduledCondition(await pod("web"))).toMatchObject({
    reason: "Unschedulable",
    message: expect.stringMatching(/^0\/1 nodes are available: 1 Insufficient cpu\. preemption: /),
  });
  await add(nodeNamed("large", { resources: { cpu: "8" } }));
  expect(scheduledCondition(await pod("web")).status).toBe("True");
  expect(await events("Scheduled")).toMatchObject([
    { message: "Successfully assigned default/web to large", source: { component: "default-scheduler" } },
  ]);
});

const big = podNamed("big", { cpu: "4", app: "big" });
const tainted = nodeNamed("a", { taints: [{ key: "k", effect: "NoSchedule" }] });
const shy = { affinity: repelledBy(near("big", HOST)) };
const shyByTeam = {
  affinity: repelledBy(
    near("big", HOST, { namespaceSelector: { matchExpressions: [{ key: "safe", operator: "DoesNotExist" }] } }),
  ),
};

async function tolerateEverything(cluster) {
  const { tolerations = [] } = (await cluster.pod("new")).spec;
  await cluster.patch(Pods, "new", { spec: { tolerations: [...tolerations, { operator: "Exists" }] } });
}

// biome-ignore format: one case to a line
test.each([
  ["a pod is deleted", [nodeNamed("a"), big], { cpu: "1" }, (c) => c.remove("big")],
  ["a pod finishes", [nodeNamed("a"), big], { cpu: "1" }, (c) => c.patch(Pods, "big", { status: { phase: "Succeeded" } }, { subresource: "status" })],
  ["a node grows", [nodeNamed("a")], { cpu: "5" }, (c) => c.patch(Nodes, "a", { status: { allocatable: { cpu: "5" } } }, { subresource: "status" })],
  ["a taint goes", [tainted], {}, (c) => c.patch(Nodes, "a", { spec: { taints: null } })],
  ["it gains a toleration", [tainted], {}, tolerateEverything],
  ["its gate goes", [nodeNamed("a")], { schedulingGates: [{ name: "wait" }] }, (c) => c.patch(Pods, "new", { spec: { schedulingGates: null } })],
  ["a partner arrives", [nodeNamed("a")], { affinity: attractedTo(near("big", HOST)) }, (c) => c.add(big)],
  ["a rival is relabelled", [nodeNamed("a"), big], shy, (c) => c.patch(Pods, "big", { metadata: { labels: null } })],
  ["a rival's namespace is relabelled", [nodeNamed("a"), big], shyByTeam, (c) => c.patch(Namespaces, "default", { metadata: { labels: { safe: "yes" } } })],
  ["a pod that refuses it goes", [nodeNamed("a"), podNamed("shy", shy)], { app: "big" }, (c) => c.remove("shy")],
  ["its claim is bound", [nodeNamed("a"), volumeNamed("v")], { volumes: mounting("x") }, (c) => c.add(claimNamed("x", { volumeName: "v" }))],
])("a waiting pod is placed as soon as %s", async (_, objects, spec, change) => {
  const cluster = await start(...objects, podNamed("new", spec));
  expect(await cluster.nodeOf("new")).toBeUndefined();
  await change(cluster);
  expect(await cluster.nodeOf("new")).toBe("a");
});

test("another scheduler's pods are left alone", async () => {
  const { pod } = await start(nodeNamed("a"), podNamed("theirs", { schedulerName: "other" }));
  expect(scheduledCondition(await pod("theirs"))).toBeUndefined();
});

test("freed room goes to the highest priority, then the oldest", async () => {
  const { add, remove, nodeOf, clock } = await start(nodeNamed("a"), big, podNamed("old", { cpu: "2" }));
  await clock.advance(2000);
  await add(podNamed("young", { cpu: "1900m" }));
  await add(podNamed("urgent", { cpu: "2", priorityClassName: "high" }));
  await remove("big");
  expect(await Promise.all(["urgent", "old", "young"].map(nodeOf))).toEqual(["a", "a", undefined]);
});

test("waiting pods are not touched by time, heartbeats or departures that free too little", async () => {
  const { add, remove, patch, clock, events } = await start(nodeNamed("a"), podNamed("x", { cpu: "3" }), podNamed("y"));
  await add(...Array.from({ length: 20 }, (_, index) => podNamed(`p${index}`, { cpu: "2" })));
  const attempts = async () => (await events("FailedScheduling")).reduce((sum, { count }) => sum + count, 0);
  expect(await attempts()).toBe(20);
  await patch(Nodes, "a", { status: { conditions: [{ type: "Ready", status: "True" }] } }, { subresource: "status" });
  await remove("y");
  await clock.advance(3_600_000);
  expect(await attempts()).toBe(20);
  await remove("x");
  expect(await events("Scheduled")).toHaveLength(4);
  expect(await attempts()).toBe(21);
});

test("all who wait together hear of a new reason", async () => {
  const { add, pods, clock } = await start(podNamed("x", { cpu: "5" }), podNamed("y", { cpu: "5" }));
  await add(nodeNamed("a"));
  await clock.advance(1000);
  for (const pod of await pods()) expect(scheduledCondition(pod).message).toContain("1 Insufficient cpu");
});

test("many different pods rest between tries, and are all placed in the end", async () => {
  const { add, pods, clock } = await start();
  await add(...Array.from({ length: 30 }, (_, index) => podNamed(`p${index}`, { cpu: `${index + 1}m` })));
  await add(nodeNamed("a"));
  expect((await pods()).filter(({ spec }) => spec.nodeName)).toHaveLength(0);
  await clock.advance(100);
  expect((await pods()).filter(({ spec }) => spec.nodeName)).toHaveLength(30);
});

test("a preemptor marks and deletes its victim once, and keeps the room until it has gone", async () => {
  const { add, remove, pod, nodeOf, events } = await start(nodeNamed("a"), podNamed("x", { cpu: "3" }));
  await add(podNamed("urgent", { cpu: "4", priorityClassName: "high" }));
  await add(podNamed("opportunist", { cpu: "1" }));
  const victim = await pod("x");
  expect(victim.metadata.deletionTimestamp).toBeDefined();
  expect(findCondition(victim.status.conditions, "DisruptionTarget").reason).toBe("PreemptionByScheduler");
  expect((await pod("urgent")).status.nominatedNodeName).toBe("a");
  expect(await events("Preempted")).toMatchObject([{ count: 1 }]);
  await remove("x");
  expect([await nodeOf("urgent"), await nodeOf("opportunist")]).toEqual(["a", undefined]);
});

test("a failed binding gives its room back and is tried again", async () => {
  const { client, clock, add, pod, nodeOf } = await start(nodeNamed("a"));
  const role = await client.get(ClusterRoles, { name: "system:kube-scheduler" });
  const setRules = (rules) => client.modify(ClusterRoles, role.metadata, (current) => ({ ...current, rules }));
  await setRules(role.rules.filter(({ resources }) => !resources.includes("pods/binding")));
  await add(podNamed("unlucky", { cpu: "3" }), podNamed("patient", { cpu: "1" }));
  expect(scheduledCondition(await pod("unlucky")).reason).toBe("SchedulerError");
  await setRules(role.rules);
  await add(podNamed("lucky", { cpu: "3" }));
  await clock.advance(1000);
  expect(await Promise.all(["lucky", "patient", "unlucky"].map(nodeOf))).toEqual(["a", "a", undefined]);
});

test("two pods never take the same volume, and each is bound only after its claim", async () => {
  const manual = storageClassNamed("late", { provisioner: "kubernetes.io/no-provisioner" });
  const storage = [manual, volumeNamed("v", { on: "b" }), claimNamed("x"), claimNamed("y")];
  const { client, add, patch, pod, nodeOf } = await start(nodeNamed("a"), nodeNamed("b"), ...storage);
  await add(podNamed("x", { volumes: mounting("x") }), podNamed("y", { volumes: mounting("y") }));
  expect((await client.get(PersistentVolumes, { name: "v" })).spec.claimRef.name).toBe("x");
  expect(await nodeOf("x")).toBeUndefined();
  await patch(PersistentVolumeClaims, "x", claimNamed("x", { volumeName: "v" }));
  expect(await nodeOf("x")).toBe("b");
  expect(scheduledCondition(await pod("y")).message).toContain("didn't find available persistent volumes");
});

test("a claim is provisioned for the chosen node, and afresh if the provisioner gives up", async () => {
  const { client, clock, add, patch, nodeOf } = await start(nodeNamed("a"), storageClassNamed("late"), claimNamed("x"));
  const selected = async () => (await client.get(PersistentVolumeClaims, ref("x"))).metadata.annotations[SELECTED_NODE];
  await add(podNamed("db", { volumes: mounting("x") }));
  expect(await selected()).toBe("a");
  await add(nodeNamed("b"));
  await patch(Nodes, "a", { spec: { unschedulable: true } });
  await patch(PersistentVolumeClaims, "x", { metadata: { annotations: { [SELECTED_NODE]: null } } });
  await clock.advance(1000);
  expect(await selected()).toBe("b");
  await add(volumeNamed("v", { on: "b" }));
  await patch(PersistentVolumeClaims, "x", claimNamed("x", { volumeName: "v" }));
  expect(await nodeOf("db")).toBe("b");
});

const ZONES = ["a", "b", "c"];
const KINDS = {
  plain: {},
  urgent: { priorityClassName: "high" },
  pinned: { nodeSelector: { [ZONE]: "a" } },
  listener: { container: { ports: [{ containerPort: 80, hostPort: 80 }] } },
  loner: { affinity: repelledBy(near("loner", HOST), near("plain", HOST)) },
  follower: { affinity: attractedTo(near("listener", ZONE)) },
  spread: { topologySpreadConstraints: spreadOver("spread", ZONE) },
};

/** The rules again, worked out from scratch: whether the pod may join these pods on this node. */
function mayJoin(pod, nodeName, placed) {
  const appOf = ({ metadata }) => metadata.labels.app;
  const millicoresOf = ({ spec }) => Number.parseInt(spec.containers[0].resources.requests.cpu, 10);
  const here = placed.filter(({ spec }) => spec.nodeName === nodeName);
  const has = (app) => here.some((other) => appOf(other) === app);
  const inZone = (zone, app) => placed.filter((other) => other.spec.nodeName[0] === zone && appOf(other) === app);
  const spreadIn = (zone) => inZone(zone, "spread").filter(({ metadata }) => !metadata.deletionTimestamp).length;
  const rules = {
    plain: !has("loner"),
    urgent: true,
    pinned: nodeName[0] === "a",
    listener: !has("listener"),
    loner: !has("loner") && !has("plain"),
    follower: inZone(nodeName[0], "listener").length > 0,
    spread: spreadIn(nodeName[0]) === Math.min(...ZONES.map(spreadIn)),
  };
  return (
    rules[appOf(pod)] && here.length < 4 && [pod, ...here].reduce((sum, each) => sum + millicoresOf(each), 0) <= 2000
  );
}

test.each([1, 2, 3, 4, 5])("churn breaks no rule and strands no pod that fits (seed %i)", async (seed) => {
  const random = seededRandom(seed);
  const pick = (items) => items[randomBelow(random, items.length)];
  const nodeNames = ["a1", "a2", "b1", "b2", "c1"];
  const nodes = nodeNames.map((name) => nodeNamed(name, { zone: name[0], resources: { cpu: "2", pods: "4" } }));
  const { client, clock, signal, add, remove, pods } = await start(...nodes);
  const placed = new Map();
  const broken = [];
  let bindings = 0;
  const follow = ({ type, object: pod }) => {
    const { name } = pod.metadata;
    if (type !== "DELETED" && pod.spec.nodeName && !placed.has(name)) {
      bindings++;
      if (!mayJoin(pod, pod.spec.nodeName, [...placed.values()])) broken.push(name);
    }
    if (type === "DELETED") placed.delete(name);
    else if (pod.spec.nodeName) placed.set(name, pod);
  };
  void client.watch(Pods, {}, follow, signal);
  const victims = () => [...placed.values()].filter(({ metadata }) => metadata.deletionTimestamp);

  for (let round = 0; round < 12; round++) {
    const apps = Array.from({ length: 5 }, () => pick(Object.keys(KINDS)));
    await add(
      ...apps.map((app, n) =>
        podNamed(`${app}-${round}-${n}`, { app, cpu: pick(["200m", "500m", "900m"]), ...KINDS[app] }),
      ),
    );
    for (let count = 0; count < 3; count++) await remove(pick(await pods()).metadata.name);
    while (victims().length > 0) await remove(victims()[0].metadata.name);
    await clock.advance(1000);
    if (victims().length > 0) continue;
    const fitsSomewhere = (pod) => nodeNames.some((name) => mayJoin(pod, name, [...placed.values()]));
    const stranded = (await pods()).filter((pod) => !pod.spec.nodeName && fitsSomewhere(pod));
    expect(stranded.map(({ metadata }) => metadata.name)).toEqual([]);
  }
  expect(broken).toEqual([]);
  expect(bindings).toBeGreaterThan(20);
});
