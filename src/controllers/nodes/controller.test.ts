import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { formatMicroTime } from "../../api/time.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import { Nodes, Pods } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";

const taintsOf = (node) =>
  (node.spec.taints ?? []).map(({ key, effect }) => `${key.split("/").at(-1)}:${effect}`).sort();
const readyOf = ({ status }) => findCondition(status.conditions, "Ready").status;

test("taints follow a node's conditions at once, and leave the user's alone", async () => {
  const { addNode, find, merge, report } = await startHousekeeping();
  await addNode("a", { labels: { "kubernetes.io/os": "linux" } });
  expect(taintsOf(await find(Nodes, "a"))).toEqual([]);
  await merge(Nodes, "a", { spec: { unschedulable: true, taints: [{ key: "mine", effect: "NoSchedule" }] } });
  await report("a", { DiskPressure: "True" });
  expect(taintsOf(await find(Nodes, "a"))).toEqual([
    "disk-pressure:NoSchedule",
    "mine:NoSchedule",
    "unschedulable:NoSchedule",
  ]);
  await merge(Nodes, "a", { spec: { unschedulable: false } });
  await report("a");
  expect(taintsOf(await find(Nodes, "a"))).toEqual(["mine:NoSchedule"]);
  expect((await find(Nodes, "a")).metadata.labels["beta.kubernetes.io/os"]).toBe("linux");
});

test("a silent node turns Unknown after 50 s and loses its pods 300 s later", async () => {
  const { addNode, addPod, find, pass, report } = await startHousekeeping();
  await addNode("a");
  await addNode("b");
  await addPod("web");
  await pass(49, ["b"]);
  expect(readyOf(await find(Nodes, "a"))).toBe("True");
  await pass(1.5, ["b"]);
  expect(taintsOf(await find(Nodes, "a"))).toEqual(["unreachable:NoExecute", "unreachable:NoSchedule"]);
  expect(readyOf(await find(Pods, "web"))).toBe("False");
  await pass(299, ["b"]);
  expect((await find(Pods, "web")).metadata.deletionTimestamp).toBeUndefined();
  await pass(1, ["b"]);
  const { metadata, status } = await find(Pods, "web");
  expect(metadata.deletionTimestamp).toBeDefined();
  expect(findCondition(status.conditions, "DisruptionTarget").reason).toBe("DeletionByTaintManager");
  await report("a", { Ready: "False" });
  expect(taintsOf(await find(Nodes, "a"))).toEqual(["not-ready:NoExecute", "not-ready:NoSchedule"]);
  await report("a");
  expect(taintsOf(await find(Nodes, "a"))).toEqual([]);
});

test("a Lease alone keeps a node Ready", async () => {
  const { addNode, client, clock, find } = await startHousekeeping();
  await addNode("a");
  for (let beat = 0; beat < 4; beat++) {
    await clock.advance(40_000);
    const lease = {
      metadata: { namespace: "kube-node-lease", name: "a" },
      spec: { renewTime: formatMicroTime(clock.nowMs()) },
    };
    await client.apply(Leases, lease, { fieldManager: "test" });
  }
  expect(readyOf(await find(Nodes, "a"))).toBe("True");
});

test("after a stall, grace periods and tolerations start again", async () => {
  const { addNode, addPod, clock, find, merge } = await startHousekeeping();
  await addNode("a");
  await addPod("web", {
    tolerations: [{ key: "leave", operator: "Exists", effect: "NoExecute", tolerationSeconds: 20 }],
  });
  await merge(Nodes, "a", { spec: { taints: [{ key: "leave", effect: "NoExecute" }] } });
  clock.jump(3_600_000);
  await clock.advance(19_000);
  expect((await find(Pods, "web")).metadata.deletionTimestamp).toBeUndefined();
  await clock.advance(30_000);
  expect((await find(Pods, "web")).metadata.deletionTimestamp).toBeDefined();
  expect(readyOf(await find(Nodes, "a"))).toBe("True");
  await clock.advance(1000);
  expect(readyOf(await find(Nodes, "a"))).toBe("Unknown");
});

test("no pod is evicted while every node is silent", async () => {
  const { addNode, addPod, find, pass } = await startHousekeeping();
  await addNode("a");
  await addPod("web");
  await pass(20);
  await addNode("b");
  await pass(600);
  expect(taintsOf(await find(Nodes, "a"))).toEqual(["unreachable:NoSchedule"]);
  expect((await find(Pods, "web")).metadata.deletionTimestamp).toBeUndefined();
});
