import { expect, test } from "vitest";
import { causesOf, container, podOf, startPodApi } from "../../../../test/support/pod-api.ts";
import { Bindings, Pods } from "../../../api/types/core-v1.ts";
import { Evictions, PodDisruptionBudgets } from "../../../api/types/policy-v1.ts";

const STATUS = { subresource: "status" };

function post(client, { metadata }, subresource, type, fields = {}) {
  const body = { metadata: { name: metadata.name }, ...fields };
  return client.subresource(Pods, metadata, type, { verb: "create", subresource, body });
}

test("a pod is bound once, and only a bound pod is deleted gracefully", async () => {
  const { client } = await startPodApi();
  const pod = await client.create(Pods, podOf());
  const unbound = await client.create(Pods, podOf({}, { name: "unbound" }));
  await post(client, pod, "binding", Bindings, { target: { name: "one" } });
  await expect(post(client, pod, "binding", Bindings, { target: { name: "two" } })).rejects.toMatchObject({
    code: 409,
  });

  for (const { metadata } of [pod, unbound]) await client.delete(Pods, metadata);
  expect((await client.list(Pods)).items).toMatchObject([
    {
      metadata: { deletionGracePeriodSeconds: 30 },
      spec: { nodeName: "one" },
      status: { conditions: [{ type: "PodScheduled", status: "True" }] },
    },
  ]);
});

test("a status may not change the QoS class or revive a container that has ended for good", async () => {
  const { client, merge } = await startPodApi();
  const pod = await client.create(Pods, podOf({ restartPolicy: "Never" }));
  const write = (status) => causesOf(merge(Pods, pod, { status }, STATUS));
  const inState = (state) => ({ containerStatuses: [{ name: "app", state }] });
  expect(await write(inState({ terminated: { exitCode: 1 } }))).toEqual([]);
  expect(await write(inState({ running: {} }))).toEqual(["status.containerStatuses[0].state Forbidden"]);
  expect(await write({ qosClass: "Guaranteed" })).toEqual(["status.qosClass Invalid"]);
});

test("ephemeral containers can be added, but not removed", async () => {
  const { client, merge } = await startPodApi();
  const pod = await client.create(Pods, podOf());
  const write = (spec) => merge(Pods, pod, { spec }, { subresource: "ephemeralcontainers" });
  const { spec } = await write({ ephemeralContainers: [container({ name: "debug" })], hostname: "ignored" });
  expect([spec.ephemeralContainers[0].name, spec.hostname]).toEqual(["debug", undefined]);
  expect(await causesOf(write({ ephemeralContainers: null }))).toEqual(["spec.ephemeralContainers Forbidden"]);
});

test("a resize changes CPU and memory within the pod's QoS class", async () => {
  const { client, merge } = await startPodApi();
  const sized = (resources) => ({ containers: [container({ resources })] });
  const pod = await client.create(Pods, podOf(sized({ requests: { cpu: "1" } })));
  const resize = (resources) => merge(Pods, pod, { spec: sized(resources) }, { subresource: "resize" });
  expect(await resize({ requests: { cpu: "2" } })).toMatchObject({
    metadata: { generation: 2 },
    spec: sized({ requests: { cpu: "2" } }),
  });
  expect(await causesOf(resize({ limits: { cpu: "2", memory: "1Gi" } }))).toEqual(["spec Invalid"]);
  expect(await causesOf(resize({ requests: { cpu: "2", "ephemeral-storage": "1Gi" } }))).toEqual(["spec Forbidden"]);
});

async function startWithBudget(spec, status) {
  const { client, merge } = await startPodApi();
  const budget = await client.create(PodDisruptionBudgets, {
    metadata: { name: "web", namespace: "default" },
    spec: { selector: {}, ...spec },
  });
  await merge(PodDisruptionBudgets, budget, { status: { observedGeneration: 1, ...status } }, STATUS);
  return {
    client,
    budget,
    async addPod(name, phase = "Running", ready = "True") {
      const pod = await client.create(Pods, podOf({ nodeName: "one" }, { name }));
      return merge(Pods, pod, { status: { phase, conditions: [{ type: "Ready", status: ready }] } }, STATUS);
    },
    evict: (pod, fields) =>
      post(client, pod, "eviction", Evictions, fields).then(
        () => 201,
        (error) => error.code,
      ),
  };
}

test("racing evictions take no more than the budget allows", async () => {
  const { client, budget, addPod, evict } = await startWithBudget({}, { disruptionsAllowed: 2 });
  const pods = await Promise.all(["a", "b", "c", "d", "e"].map((name) => addPod(name)));
  expect(await evict(pods[0], { deleteOptions: { dryRun: ["All"] } })).toBe(201);
  expect((await Promise.all(pods.map((pod) => evict(pod)))).sort()).toEqual([201, 201, 429, 429, 429]);

  const evicted = (await client.list(Pods)).items.filter(({ metadata }) => metadata.deletionTimestamp);
  const { status } = await client.get(PodDisruptionBudgets, budget.metadata);
  expect(Object.keys(status.disruptedPods).sort()).toEqual(evicted.map(({ metadata }) => metadata.name));
  expect(evicted.map((pod) => pod.status.conditions.at(-1).type)).toEqual(["DisruptionTarget", "DisruptionTarget"]);
});

test.each([
  { name: "a pending pod", phase: "Pending", want: 201 },
  { name: "an unready pod of a healthy application", status: { currentHealthy: 2 }, want: 201 },
  { name: "an unready pod of an unhealthy application", want: 429 },
  { name: "an unready pod under AlwaysAllow", spec: { unhealthyPodEvictionPolicy: "AlwaysAllow" }, want: 201 },
  { name: "a pod whose budget is out of date", status: { disruptionsAllowed: 1, observedGeneration: 0 }, want: 429 },
])("evicting $name answers $want", async ({ spec, status, phase, want }) => {
  const { addPod, evict } = await startWithBudget(spec, { desiredHealthy: 2, currentHealthy: 1, ...status });
  expect(await evict(await addPod("web", phase, "False"))).toBe(want);
});
