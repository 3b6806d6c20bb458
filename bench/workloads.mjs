// The work that both sides are given. Each workload checks its outcome, then returns its figures.
import assert from "node:assert/strict";
import { connect } from "./api.mjs";
import { inParallel, median, seconds, until } from "./timing.mjs";

const APPLY = "application/apply-patch+yaml";

export const podSpec = () => ({
  containers: [
    {
      name: "web",
      image: "127.0.0.1:5000/web:1",
      ports: [{ name: "http", containerPort: 8080 }],
      env: Array.from({ length: 8 }, (_, i) => ({ name: `SETTING_${i}`, value: `value-${i}` })),
      resources: { requests: { cpu: "100m", memory: "64Mi" }, limits: { memory: "128Mi" } },
      readinessProbe: { httpGet: { path: "/", port: "http" } },
    },
  ],
});

export function deployment(name, replicas, spec = podSpec()) {
  const labels = { app: name };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

export async function namespace(api, name) {
  await api.send("POST", "/api/v1/namespaces", { apiVersion: "v1", kind: "Namespace", metadata: { name } });
  const root = `/api/v1/namespaces/${name}`;
  await until(
    "the default ServiceAccount",
    () => api.send("GET", `${root}/serviceaccounts/default`).catch(() => false),
    30,
  );
  return root;
}

/** Apart, so that the parsed pods are garbage afterwards: a client that holds them spends a list's time marking them. */
async function checkApplied(api, pods, count) {
  const { items } = await api.get(`${pods}?labelSelector=app%3Dweb,wave%3Dtwo`);
  assert.equal(items.length, count);
  assert.ok(items.every((item) => item.metadata.managedFields.some((entry) => entry.manager === "bench")));
}

/** Durable pod creates and server-side applies from 32 writers, then full lists. */
export async function writes({ api, scale }) {
  const pods = `${await namespace(api, "writes")}/pods`;
  const count = 3000 * scale;
  const pod = (i, labels, spec) => ({ apiVersion: "v1", kind: "Pod", metadata: { name: `p-${i}`, labels }, spec });
  const creating = await seconds(() =>
    inParallel(count, 32, (i) =>
      api.send("POST", pods, pod(i, { app: "web" }, { ...podSpec(), schedulerName: "none" })),
    ),
  );
  const applying = await seconds(() =>
    inParallel(count, 32, (i) =>
      api.send("PATCH", `${pods}/p-${i}?fieldManager=bench`, pod(i, { wave: "two" }), APPLY),
    ),
  );
  await checkApplied(api, pods, count);
  const lists = [];
  for (let i = 0; i < 7; i++) lists.push(await seconds(() => api.send("GET", pods)));
  return { creates: count / creating, applies: count / applying, listMs: median(lists) * 1000 };
}

/** 200 watchers each receive every one of a burst of writes. */
export async function fanOut({ api, config, scale }) {
  const maps = `${await namespace(api, "fan-out")}/configmaps`;
  const [count, watchers] = [500 * scale, 200];
  const from = (await api.get(maps)).metadata.resourceVersion;
  const connections = Array.from({ length: 10 }, () => connect(config));
  let delivered = 0;
  await inParallel(watchers, 10, (i) =>
    connections[i % 10].watch(`${maps}?labelSelector=bench`, from, () => delivered++),
  );
  const took = await seconds(async () => {
    await inParallel(count, 8, (i) =>
      api.send("POST", maps, {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: `c-${i}`, labels: { bench: "yes" } },
        data: { text: "x".repeat(1000) },
      }),
    );
    await until("every watcher to see every write", () => delivered >= count * watchers, 120 * scale);
  });
  assert.equal(delivered, count * watchers);
  for (const connection of connections) connection.close();
  return { watchEvents: delivered / took };
}

/** Deployments become ReplicaSets, pods and bindings: controllers, scheduler, API and store together. */
export async function converge({ api, scale }) {
  const [nodes, deployments, replicas, podsThatFit] = [100 * scale, 30 * scale, 100, 40];
  const stopHeartbeats = await addNodes(api, nodes);
  const pods = `${await namespace(api, "converge")}/pods`;
  const placed = new Map();
  const from = (await api.get(pods)).metadata.resourceVersion;
  await api.watch(`${pods}?fieldSelector=spec.nodeName!%3D`, from, (line) => {
    const { object } = JSON.parse(line);
    if (object.spec?.nodeName) placed.set(object.metadata.name, object.spec.nodeName);
  });
  const took = await seconds(async () => {
    await inParallel(deployments, 8, (i) =>
      api.send("POST", "/apis/apps/v1/namespaces/converge/deployments", deployment(`d-${i}`, replicas)),
    );
    await until("every pod to be bound", () => placed.size >= deployments * replicas, 120 * scale);
  });
  stopHeartbeats();
  const load = new Map();
  for (const node of placed.values()) load.set(node, (load.get(node) ?? 0) + 1);
  assert.equal(placed.size, deployments * replicas);
  assert.ok(Math.max(...load.values()) <= podsThatFit, "a node was given more than fits");
  return { podsPlaced: placed.size / took };
}

async function addNodes(api, count) {
  const room = { cpu: "4", memory: "16Gi", pods: "110" };
  const heartbeat = (i) =>
    api.send(
      "PATCH",
      `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/n-${i}?fieldManager=bench`,
      {
        apiVersion: "coordination.k8s.io/v1",
        kind: "Lease",
        metadata: { name: `n-${i}` },
        spec: {
          holderIdentity: `n-${i}`,
          leaseDurationSeconds: 40,
          renewTime: new Date().toISOString().replace("Z", "000Z"),
        },
      },
      APPLY,
    );
  await inParallel(count, 8, async (i) => {
    const now = new Date().toISOString().replace(/\.\d+/, "");
    await api.send("POST", "/api/v1/nodes", {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name: `n-${i}`, labels: { "kubernetes.io/hostname": `n-${i}` } },
      status: {
        capacity: room,
        allocatable: room,
        conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: now, lastTransitionTime: now }],
      },
    });
    await heartbeat(i);
  });
  const timer = setInterval(() => inParallel(count, 4, heartbeat).catch(() => {}), 10_000).unref();
  await until(
    "nodes to lose their taints",
    async () => (await api.get("/api/v1/nodes")).items.every((node) => !node.spec?.taints?.length),
    120,
    200,
  );
  return () => clearInterval(timer);
}
