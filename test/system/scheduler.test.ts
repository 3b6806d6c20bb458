import { expect, test } from "vitest";
import {
  Events,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  ServiceAccounts,
} from "../../src/api/types/core-v1.ts";
import { PriorityClasses } from "../../src/api/types/scheduling-v1.ts";
import { StorageClasses } from "../../src/api/types/storage-v1.ts";
import { findCondition } from "../../src/rules/conditions.ts";
import { scheduler } from "../../src/scheduler/scheduler.ts";
import {
  claimNamed,
  mounting,
  nodeNamed,
  podNamed,
  spreadOver,
  storageClassNamed,
  volumeNamed,
  ZONE,
} from "../support/scheduling.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 100 });
const ref = (name) => ({ namespace: "default", name });

test("the scheduler places, refuses, preempts and binds volumes through the real kube-apiserver", async () => {
  const { client, logs } = await startRealApiServer([scheduler]);
  const pod = (name) => client.get(Pods, ref(name));
  const nodeOf = async (name) => (await pod(name)).spec.nodeName;
  await eventually(() => client.create(ServiceAccounts, { metadata: ref("default") })).toBeDefined();
  await client.create(PriorityClasses, { metadata: { name: "high" }, value: 100 });
  for (const name of ["a", "b"]) {
    const node = await client.create(Nodes, nodeNamed(name, { zone: name }));
    await client.update(Nodes, { ...node, spec: {} });
  }

  const replica = { app: "web", cpu: "100m", topologySpreadConstraints: spreadOver("web", ZONE) };
  await Promise.all(Array.from({ length: 84 }, (_, index) => client.create(Pods, podNamed(`web-${index}`, replica))));
  const outcomes = async () => {
    const counts = {};
    for (const { spec, status } of (await client.list(Pods)).items) {
      const outcome = spec.nodeName ?? findCondition(status.conditions, "PodScheduled")?.reason;
      counts[outcome] = (counts[outcome] ?? 0) + 1;
    }
    return counts;
  };
  await eventually(outcomes).toEqual({ a: 40, b: 40, Unschedulable: 4 });

  await client.create(Pods, podNamed("urgent", { cpu: "100m", priorityClassName: "high" }));
  const victims = async () => (await client.list(Pods)).items.filter(({ metadata }) => metadata.deletionTimestamp);
  await eventually(victims).toHaveLength(1);
  const [victim] = await victims();
  expect(findCondition(victim.status.conditions, "DisruptionTarget").reason).toBe("PreemptionByScheduler");
  await eventually(async () => (await pod("urgent")).status.nominatedNodeName).toBe(victim.spec.nodeName);
  await client.delete(Pods, victim.metadata, { gracePeriodSeconds: 0 });
  await eventually(() => nodeOf("urgent")).toBe(victim.spec.nodeName);

  await client.create(StorageClasses, storageClassNamed("late", { provisioner: "kubernetes.io/no-provisioner" }));
  const volume = await client.create(PersistentVolumes, volumeNamed("disk", { on: "b" }));
  await client.update(PersistentVolumes, { ...volume, status: { phase: "Available" } }, { subresource: "status" });
  await client.create(PersistentVolumeClaims, claimNamed("data"));
  await client.create(Pods, podNamed("db", { volumes: mounting("data") }));
  await eventually(async () => (await client.get(PersistentVolumes, volume.metadata)).spec.claimRef?.name).toBe("data");
  await client.patch(PersistentVolumeClaims, ref("data"), {
    type: "merge",
    body: claimNamed("data", { volumeName: "disk" }),
  });
  await eventually(() => nodeOf("db")).toBe("b");

  const reasons = async () =>
    new Set((await client.list(Events, { namespace: "default" })).items.map(({ reason }) => reason));
  await eventually(reasons).toEqual(new Set(["Scheduled", "FailedScheduling", "Preempted"]));
  expect(logs).toEqual([]);
});
