import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import {
  conditionOf,
  container,
  simulate,
  startRemoteAgent,
  startTestNode,
  statusOf,
} from "../../test/support/node.ts";
import { Leases } from "../api/types/coordination-v1.ts";
import { ConfigMaps, Nodes } from "../api/types/core-v1.ts";

const NODE = { name: "node-1" };

test("a node renews its lease every 10 seconds, and writes an unchanged status every 5 minutes", async () => {
  const { client, clock } = await startTestNode();
  const before = await client.get(Nodes, NODE);
  expect(before.metadata.labels).toMatchObject({
    "kubernetes.io/hostname": "node-1",
    "flotilla.dev/runtime": "simulated",
  });
  await clock.advance(299_000);
  const lease = await client.get(Leases, { namespace: "kube-node-lease", ...NODE });
  expect(clock.nowMs() - Date.parse(lease.spec.renewTime)).toBeLessThanOrEqual(10_000);
  expect((await client.get(Nodes, NODE)).metadata.resourceVersion).toBe(before.metadata.resourceVersion);
  await clock.advance(1000);
  const ready = conditionOf(await client.get(Nodes, NODE), "Ready");
  expect(Date.parse(ready.lastHeartbeatTime)).toBe(clock.nowMs());
  expect(ready.lastTransitionTime).toBe(conditionOf(before, "Ready").lastTransitionTime);
});

test("a node that acts out being down is marked Unknown, and puts itself and its pods right afterwards", async () => {
  const node = await startTestNode();
  const setDown = (down) =>
    node.client.patch(Nodes, NODE, { type: "merge", body: { metadata: { annotations: simulate({ down }) } } });
  const readiness = async () =>
    [await node.find("app"), await node.client.get(Nodes, NODE)].map((each) => conditionOf(each, "Ready").status);
  await node.run("app");
  await setDown("true");
  await node.clock.advance(70_000);
  expect(await readiness()).toEqual(["False", "Unknown"]);
  await setDown(null);
  expect(await readiness()).toEqual(["True", "True"]);
});

test("simulated pods carry on unchanged after a restart of the cluster", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded" };
  const first = await startTestNode(options);
  const before = await first.run("app", { initContainers: [container("setup")] });
  await first.run("task", { restartPolicy: "Never" }, simulate({ "run-time": "1m" }));
  await first.stop();

  const second = await startTestNode({ ...options, clock: first.clock });
  expect(await second.find("app")).toEqual(before);
  const taken = [before, await second.find("task")].map(({ status }) => status.podIP);
  expect(taken).not.toContain((await second.run("new")).status.podIP);
  expect((await second.after(60_000, "task")).status.phase).toBe("Succeeded");
});

test("until the network is ready, only pods on the host's network start, and none is rejected", async () => {
  const node = await startTestNode({ nodes: 0 });
  let isBroken = true;
  const network = {
    start: async () => {
      if (isBroken) throw new Error("no bridge");
    },
    stop: async () => {},
  };
  onTestFinished((await startRemoteAgent(node, "far", { podCidr: "240.9.0.0/24", network })).stop);
  expect(conditionOf(await node.client.get(Nodes, { name: "far" }), "Ready")).toMatchObject({
    status: "False",
    message: "network is not ready: no bridge",
  });
  expect((await node.run("host", { nodeName: "far", hostNetwork: true })).status).toMatchObject({
    phase: "Running",
    podIP: "240.9.0.1",
  });
  expect((await node.run("own", { nodeName: "far" })).status.phase).toBe("Pending");
  expect(await node.eventsOf("own")).toEqual(["NetworkNotReady: network is not ready: no bridge"]);
  isBroken = false;
  expect((await node.after(2000, "own")).status).toMatchObject({ phase: "Running", podIP: "240.9.0.2" });
});

test("an agent that restarts does not report NotReady while its network comes back", async () => {
  const node = await startTestNode({ nodes: 0 });
  await (await startRemoteAgent(node, "far", { podCidr: "240.9.0.0/24" })).stop();
  const network = { start: () => new Promise((resolve) => node.clock.after(1000, resolve)), stop: async () => {} };
  onTestFinished((await startRemoteAgent(node, "far", { network })).stop);
  const meanwhile = await node.client.get(Nodes, { name: "far" });
  await node.clock.advance(1000);
  expect(conditionOf(meanwhile, "Ready").status).toBe("True");
});

test("an agent on another machine watches the ConfigMaps of its own pods, and can evict a pod", async () => {
  const node = await startTestNode({ nodes: 0 });
  const { agent, stop } = await startRemoteAgent(node, "far", { podCidr: "240.9.0.0/24" });
  onTestFinished(stop);
  const containers = [container("main", { envFrom: [{ configMapRef: { name: "settings" } }] })];
  const pod = await node.run("app", { nodeName: "far", containers });
  expect(statusOf(pod).state.waiting.reason).toBe("CreateContainerConfigError");
  await node.client.create(ConfigMaps, { metadata: node.ref("settings") });
  expect((await node.find("app")).status.phase).toBe("Running");
  await agent.evict(pod.metadata.uid, "The node was low on resource: memory.", 1);
  expect((await node.find("app")).status).toMatchObject({ phase: "Failed", reason: "Evicted" });
});

test("a static pod follows its file, and its mirror comes back when deleted", async () => {
  const staticPodDir = await scratchDirectory();
  const file = join(staticPodDir, "web.yaml");
  const write = (image) => {
    const spec = { containers: [container("main", { image })] };
    return writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec }));
  };
  await write("127.0.0.1:5000/web:1");
  await writeFile(join(staticPodDir, "broken.yaml"), "kind: Nonsense");
  const node = await startTestNode({ nodeOptions: { staticPodDir } });
  const afterRescan = () => node.after(20_000, "web-node-1");
  const mirror = await afterRescan();
  expect(conditionOf(mirror, "Ready").status).toBe("True");
  expect(node.logs.map(({ message }) => message)).toEqual(["cannot use a static pod's file"]);

  const replaced = await node.remove("web-node-1");
  expect(replaced.metadata.uid).not.toBe(mirror.metadata.uid);
  expect(statusOf(replaced).containerID).toBe(statusOf(mirror).containerID);
  await write("127.0.0.1:5000/web:2");
  expect(statusOf(await afterRescan())).toMatchObject({ image: "127.0.0.1:5000/web:2", ready: true });
  await rm(file);
  expect(await afterRescan()).toBeUndefined();
});
