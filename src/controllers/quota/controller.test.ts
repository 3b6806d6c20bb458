import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import {
  ConfigMaps,
  PersistentVolumeClaims,
  Pods,
  ResourceQuotas,
  ServiceAccounts,
  Services,
} from "../../api/types/core-v1.ts";
import { quotaController } from "./controller.ts";

const named = (name) => ({ namespace: "default", name });
const pod = (name, requests, spec) => ({
  metadata: named(name),
  spec: { containers: [{ name: "app", image: "app", resources: { requests } }], ...spec },
});

async function startWithQuota(spec) {
  const { client, clock } = await startTestCluster({ components: [quotaController] });
  await client.apply(ServiceAccounts, { metadata: named("default") }, { fieldManager: "test" });
  await client.create(ResourceQuotas, { metadata: named("budget"), spec });
  await clock.settle();
  const used = async () => {
    await clock.settle();
    return (await client.get(ResourceQuotas, named("budget"))).status.used;
  };
  return { client, clock, used };
}

test("racing creates never overdraw a quota, and a delete frees its share", async () => {
  const { client, used } = await startWithQuota({ hard: { configmaps: "5" } });
  const race = (prefix) =>
    Promise.allSettled(
      Array.from({ length: 30 }, (_, index) => client.create(ConfigMaps, { metadata: named(prefix + index) })),
    );
  const outcomes = await race("a");
  const created = outcomes.flatMap(({ value }) => value ?? []);
  expect(created).toHaveLength(5);
  expect(outcomes.find(({ reason }) => reason).reason.message).toContain(
    "exceeded quota: budget, requested: configmaps=1, used: configmaps=5, limited: configmaps=5",
  );

  await Promise.all([...created.slice(0, 3).map(({ metadata }) => client.delete(ConfigMaps, metadata)), race("b")]);
  await used();
  await race("c");
  expect((await client.list(ConfigMaps, { namespace: "default" })).items).toHaveLength(5);
  expect(await used()).toEqual({ configmaps: "5" });
});

test("pods are charged their requests until they finish, and must state them", async () => {
  const { client, used } = await startWithQuota({ hard: { cpu: "1", "requests.memory": "1Gi", "count/pods": "9" } });
  await expect(client.create(Pods, pod("a", { cpu: "1" }))).rejects.toThrow("must specify requests.memory for: app");
  await client.create(Pods, pod("a", { cpu: "1", memory: "1Gi" }), { dryRun: true });
  const first = await client.create(Pods, pod("a", { cpu: "600m", memory: "128Mi" }));
  expect(await used()).toEqual({ cpu: "600m", "requests.memory": "128Mi", "count/pods": "1" });
  await expect(client.create(Pods, pod("b", { cpu: "600m", memory: "1Mi" }))).rejects.toThrow("requested: cpu=600m");

  await client.update(Pods, { ...first, status: { ...first.status, phase: "Succeeded" } }, { subresource: "status" });
  expect(await used()).toEqual({ cpu: "0", "requests.memory": "0", "count/pods": "1" });
});

test("a pod that its node never lets go of stops being charged", async () => {
  const { client, clock, used } = await startWithQuota({ hard: { pods: "1" } });
  await client.create(Pods, pod("a", undefined, { nodeName: "lost" }));
  await client.delete(Pods, named("a"));
  expect(await used()).toEqual({ pods: "1" });
  await clock.advance(60_000);
  expect(await used()).toEqual({ pods: "0" });
});

test("a scope limits only the pods in it", async () => {
  const { client, used } = await startWithQuota({ hard: { pods: "1" }, scopes: ["BestEffort"] });
  await client.create(Pods, pod("a"));
  await client.create(Pods, pod("b", { cpu: "1" }));
  await expect(client.create(Pods, pod("c"))).rejects.toThrow("exceeded quota");
  expect(await used()).toEqual({ pods: "1" });
});

test("storage, node ports and any kind of object are counted, on update too", async () => {
  const storage = "fast.storageclass.storage.k8s.io/requests.storage";
  const leases = "count/leases.coordination.k8s.io";
  const { client, used } = await startWithQuota({
    hard: { [storage]: "2Gi", "services.nodeports": "0", [leases]: "1", "count/things.example.com": "1" },
  });
  const resources = { requests: { storage: "1Gi" } };
  await client.create(PersistentVolumeClaims, {
    metadata: named("a"),
    spec: { storageClassName: "fast", accessModes: ["ReadWriteOnce"], resources },
  });
  await client.create(Leases, { metadata: named("a") });
  await client.create(Services, { metadata: named("a"), spec: { ports: [{ port: 80 }] } });
  const exposing = client.patch(Services, named("a"), { type: "merge", body: { spec: { type: "NodePort" } } });
  await expect(exposing).rejects.toThrow("requested: services.nodeports=1");
  expect(await used()).toEqual({ [storage]: "1Gi", "services.nodeports": "0", [leases]: "1" });
});
