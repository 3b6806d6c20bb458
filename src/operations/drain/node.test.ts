import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { replicated } from "../../../test/support/operations.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  eventsOf,
  listed,
  named,
  podTemplate,
  uidsOf,
  workload,
} from "../../../test/support/workloads.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Nodes, PersistentVolumeClaims, Pods, ResourceQuotas } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";
import { Client } from "../../client/client.ts";
import { why } from "../why/why.ts";
import { drainNode } from "./node.ts";

const slowToStart = (seconds) => ({
  container: { readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: seconds } },
});
const cordon = (client, name, unschedulable) =>
  client.patch(Nodes, { name }, { type: "merge", body: { spec: { unschedulable } } });
const budget = (spec) => ({ metadata: named("web"), spec: { selector: { matchLabels: { app: "web" } }, ...spec } });
const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
const autoscaler = { metadata: named("web"), spec: { scaleTargetRef, minReplicas: 1, maxReplicas: 1 } };
const nodesOf = async (client) => (await activePods(client)).map(({ spec }) => spec.nodeName).sort();
const replicasOf = async (client) => (await client.get(Deployments, named("web"))).spec.replicas;

/** A cluster of two nodes, with everything on the first. */
async function start(objects, startMs = 3000) {
  const cluster = await startTestCluster({ nodes: 2 });
  const { client, clock } = cluster;
  await cordon(client, "node-2", true);
  for (const [type, object] of objects) await client.create(type, object);
  await clock.advance(startMs);
  await cordon(client, "node-2", false);
  await clock.settle();
  return cluster;
}

/** Starts a drain. `end()` moves the clock until it is over, and gives its result or its error. */
function startDrain({ client, clock }, options = {}) {
  const said = [];
  let outcome: unknown;
  const settle = (value) => (outcome = value);
  drainNode(options.client ?? client, {
    node: "node-1",
    clock,
    onProgress: (line) => said.push(line),
    ...options,
  }).then(settle, settle);
  async function end() {
    await clock.settle();
    while (outcome === undefined) await clock.advance(1000);
    return outcome;
  }
  return { said, end };
}

test.each([Deployments, ReplicaSets, DeploymentConfigs])(
  "a one-replica $kind stays up, even under a budget that needs that replica",
  async (type) => {
    const manifest =
      type === DeploymentConfigs
        ? replicated("web", 1, slowToStart(2), { minReadySeconds: 2 })
        : workload("web", { replicas: 1, minReadySeconds: 2 }, slowToStart(2));
    const cluster = await start(
      [
        [type, manifest],
        [PodDisruptionBudgets, budget({ minAvailable: 1 })],
      ],
      4000,
    );
    const { client } = cluster;
    const before = await client.get(type, named("web"));
    const bounds = await watchBounds(cluster, "app=web", { minReadySeconds: 2 });
    expect((await startDrain(cluster).end()).pods).toMatchObject([{ action: "replace" }]);
    expect(bounds).toMatchObject({ fewestAvailable: 1, mostPods: 2 });
    expect(await nodesOf(client)).toEqual(["node-2"]);
    const after = await client.get(type, named("web"));
    expect([after.spec, after.metadata.annotations]).toEqual([before.spec, before.metadata.annotations]);
    expect((await client.get(Nodes, { name: "node-1" })).spec.unschedulable).toBe(true);
    expect(await eventsOf(client, "node-1")).toContain("DrainFinished: Drained node-1");
    expect((await eventsOf(client, "web")).join("\n")).toContain("DrainSurge: Scaled");
  },
);

test("it names the pods that it cannot replace first before it changes anything", async () => {
  const shy = {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: "kubernetes.io/os", labelSelector: { matchLabels: { app: "shy" } } },
      ],
    },
  };
  const cluster = await start([
    [StatefulSets, workload("db")],
    [DaemonSets, workload("agent")],
    [Deployments, workload("pinned", {}, { nodeSelector: { "kubernetes.io/hostname": "node-1" } })],
    [Deployments, workload("shy", {}, { affinity: shy })],
    [Deployments, workload("single", { strategy: { type: "Recreate" } })],
    [Jobs, { metadata: named("job"), spec: { template: podTemplate("job", { restartPolicy: "Never" }) } }],
    [Pods, { metadata: named("bare"), spec: podTemplate("bare").spec }],
  ]);
  const { client } = cluster;
  const before = uidsOf(await activePods(client));
  const plan = await startDrain(cluster, { dryRun: true }).end();
  expect(plan.pods.map(({ pod, action, reason }) => `${pod} ${action}: ${reason}`)).toEqual(
    [
      /agent-\S+ stay/,
      /bare interrupt: .*no controller/,
      /db-0 interrupt: .*StatefulSet/,
      /job-\S+ interrupt: .*Job/,
      /pinned-\S+ interrupt: no other node has room.*selector/,
      /shy-\S+ interrupt: .*anti-affinity/,
      /single-\S+ interrupt: .*Recreate/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect((await startDrain(cluster, { strict: true }).end()).message).toContain(
    "default/db-0 cannot be replaced first",
  );
  expect(uidsOf(await activePods(client))).toEqual(before);
  expect((await client.get(Nodes, { name: "node-1" })).spec.unschedulable).toBeUndefined();

  const { said, end } = startDrain(cluster);
  expect(await end()).toEqual(plan);
  expect(said.indexOf("Cordoned node-1")).toBe(6);
  const left = (await listed(client, Pods)).filter(({ spec }) => spec.nodeName === "node-1");
  expect(left.map(({ metadata }) => metadata.labels.app)).toEqual(["agent"]);
});

const quota = (pods) => [ResourceQuotas, { metadata: named("cap"), spec: { hard: { pods } } }];
const cpus = (cpu) => ({ container: { resources: { requests: { cpu } } } });
const spread = {
  maxSkew: 1,
  topologyKey: "kubernetes.io/hostname",
  whenUnsatisfiable: "DoNotSchedule",
  labelSelector: { matchLabels: { app: "web" } },
};
const sharedClaim = {
  metadata: named("files"),
  spec: { accessModes: ["ReadWriteMany"], resources: { requests: { storage: "1Gi" } } },
};
const mounting = { volumes: [{ name: "files", persistentVolumeClaim: { claimName: "files" } }] };

test.each([
  { name: "a quota", objects: [quota("1"), [Deployments, workload("web")]], want: [/ResourceQuota cap .* pods/] },
  {
    name: "a spread constraint",
    objects: [
      [Deployments, workload("web", { replicas: 2 }, { topologySpreadConstraints: [{ ...spread, minDomains: 3 }] })],
    ],
    want: [/topology spread/],
  },
  {
    name: "a shared volume on the node",
    objects: [
      [PersistentVolumeClaims, sharedClaim],
      [Deployments, workload("web", {}, mounting)],
    ],
    want: [/PersistentVolume's node affinity/],
  },
  {
    name: "a lone replica's need",
    objects: [
      [Deployments, workload("api", { replicas: 2 }, cpus("10"))],
      [Deployments, workload("web", {}, cpus("10"))],
    ],
    latecomers: [[Pods, { metadata: named("big"), spec: podTemplate("big", cpus("10")).spec }]],
    want: [/api gets an extra/, /Insufficient cpu/, /web gets an extra/],
  },
])("its estimate of room allows for $name", async ({ objects, latecomers = [], want }) => {
  const cluster = await start(objects);
  for (const [type, object] of latecomers) await cluster.client.create(type, object);
  await cluster.clock.settle();
  const { pods } = await startDrain(cluster, { dryRun: true }).end();
  expect(pods.map(({ reason }) => reason)).toEqual(want.map((pattern) => expect.stringMatching(pattern)));
});

test("a quota with room for one more pod lets them be replaced in turn", async () => {
  const cluster = await start([quota("4"), [Deployments, workload("web", { replicas: 3 }, slowToStart(2))]]);
  const bounds = await watchBounds(cluster, "app=web");
  expect((await startDrain(cluster).end()).pods).toMatchObject(Array(3).fill({ action: "replace" }));
  expect(bounds).toMatchObject({ fewestAvailable: 3, mostPods: 4 });
  expect(await nodesOf(cluster.client)).toEqual(["node-2", "node-2", "node-2"]);
  expect(await replicasOf(cluster.client)).toBe(3);
});

test("a budget lets a StatefulSet's pods go one at a time", async () => {
  const cluster = await start(
    [
      [StatefulSets, workload("web", { replicas: 3 }, slowToStart(2))],
      [PodDisruptionBudgets, budget({ maxUnavailable: 1 })],
    ],
    10_000,
  );
  const bounds = await watchBounds(cluster, "app=web");
  await startDrain(cluster).end();
  expect(bounds.fewestAvailable).toBe(2);
  expect(await nodesOf(cluster.client)).toEqual(["node-2", "node-2", "node-2"]);
});

test.each([
  {
    name: "a replacement is never ready",
    startSeconds: 20,
    budgets: [],
    cause: /replacement of deployment\/web[\s\S]*has not passed its probes/,
  },
  {
    name: "a budget allows nothing",
    startSeconds: 0,
    budgets: [budget({ maxUnavailable: 0 })],
    cause: /disruption budget web needs/,
  },
])("when $name, it times out and leaves the workload as it was", async ({ startSeconds, budgets, cause }) => {
  const objects = [
    [Deployments, workload("web", {}, slowToStart(startSeconds))],
    ...budgets.map((each) => [PodDisruptionBudgets, each]),
  ];
  const cluster = await start(objects, 21_000);
  const bounds = await watchBounds(cluster, "app=web");
  expect((await startDrain(cluster, { timeoutMs: 5000 }).end()).message).toMatch(cause);
  expect(await replicasOf(cluster.client)).toBe(1);
  expect(bounds.fewestAvailable).toBe(1);
});

test("an autoscaler at its limit does not take the replacement away, and gets its limits back", async () => {
  const cluster = await start(
    [
      [Deployments, workload("web", {}, slowToStart(20))],
      [HorizontalPodAutoscalers, autoscaler],
    ],
    21_000,
  );
  const { client, clock } = cluster;
  const bounds = await watchBounds(cluster, "app=web");
  const drain = startDrain(cluster);
  await clock.advance(18_000);
  const { findings } = await why(client, { target: "deployment/web", clock });
  expect(findings).toContainEqual({ text: expect.stringContaining("The drain of node-1 has added 1 replica") });
  await drain.end();
  expect(drain.said.filter((line) => line.startsWith("Scaled"))).toHaveLength(1);
  expect(bounds.fewestAvailable).toBe(1);
  expect((await client.get(HorizontalPodAutoscalers, named("web"))).spec).toMatchObject(autoscaler.spec);
  expect(await nodesOf(client)).toEqual(["node-2"]);
});

test("a pod that is ready but not yet available is replaced first too", async () => {
  const cluster = await start([[Deployments, workload("web", { minReadySeconds: 5 }, slowToStart(2))]]);
  const bounds = await watchBounds(cluster, "app=web");
  await startDrain(cluster).end();
  expect(bounds.fewestAvailable).toBe(1);
  expect(await nodesOf(cluster.client)).toEqual(["node-2"]);
});

test("a count that its user sets during the drain is the one that is left", async () => {
  const cluster = await start([[Deployments, workload("web", {}, slowToStart(2))]]);
  const bounds = await watchBounds(cluster, "app=web");
  const drain = startDrain(cluster);
  await cluster.clock.advance(1000);
  await changeSpec(cluster.client, Deployments, "web", { replicas: 3 });
  await drain.end();
  expect(bounds.fewestAvailable).toBe(1);
  expect(await nodesOf(cluster.client)).toEqual(["node-2", "node-2", "node-2"]);
});

test("two nodes that share a Deployment can be drained together", async () => {
  const cluster = await startTestCluster({ nodes: 3 });
  const { client, clock } = cluster;
  await client.create(Deployments, workload("web", { replicas: 3 }, slowToStart(2)));
  await clock.advance(3000);
  expect(await nodesOf(client)).toEqual(["node-1", "node-2", "node-3"]);
  const bounds = await watchBounds(cluster, "app=web");
  const drains = [startDrain(cluster), startDrain(cluster, { node: "node-2" })];
  for (const { end } of drains) expect(await end()).not.toBeInstanceOf(Error);
  expect(bounds.fewestAvailable).toBe(3);
  expect(await replicasOf(client)).toBe(3);
  expect(await nodesOf(client)).toEqual(["node-3", "node-3", "node-3"]);
});

/** The real client, cut off for good once it has made this many writes other than Events. */
function killedAfter(writes, client, lifetime) {
  let left = writes;
  const guarded =
    (method) =>
    async (...args) => {
      lifetime.signal.throwIfAborted();
      const answer = await client[method](...args);
      if (--left === 0) lifetime.abort(new Error("killed"));
      lifetime.signal.throwIfAborted();
      return answer;
    };
  const overrides = {
    update: guarded("update"),
    patch: guarded("patch"),
    subresource: guarded("subresource"),
    modify: Client.prototype.modify,
  };
  return new Proxy(client, { get: (target, key) => overrides[key] ?? target[key].bind(target) });
}

test("killed after any one of its writes, it is put right by running it again", async () => {
  const twoPods = { ...autoscaler, spec: { ...autoscaler.spec, minReplicas: 2, maxReplicas: 2 } };
  const cluster = await start([
    [Deployments, workload("web", { replicas: 2 }, slowToStart(1))],
    [HorizontalPodAutoscalers, twoPods],
  ]);
  const { client, clock } = cluster;
  const bounds = await watchBounds(cluster, "app=web");
  let kills = 0;
  for (let [node, other] = ["node-1", "node-2"]; ; [node, other] = [other, node]) {
    const lifetime = new AbortController();
    const killed = killedAfter(kills + 1, client, lifetime);
    if (!((await startDrain(cluster, { node, client: killed, signal: lifetime.signal }).end()) instanceof Error)) break;
    kills++;
    expect(await startDrain(cluster, { node }).end()).toMatchObject({ node });
    expect([await replicasOf(client), ...(await nodesOf(client))]).toEqual([2, other, other]);
    const objects = await Promise.all([
      client.get(Deployments, named("web")),
      client.get(HorizontalPodAutoscalers, named("web")),
      client.get(Nodes, { name: node }),
    ]);
    expect(objects[1].spec).toMatchObject(twoPods.spec);
    expect(JSON.stringify(objects.map(({ metadata }) => metadata.annotations))).not.toContain("flotilla.dev/drain");
    await cordon(client, node, false);
    await clock.advance(2000);
  }
  // Cordon, scale up, hold the autoscaler, two evictions, release it, scale back, and unmark the node.
  expect(kills).toBe(8);
  expect(bounds.fewestAvailable).toBe(2);
});
