import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { activePods, changeSpec, conditionsOf, eventsOf, named, workload } from "../../../test/support/workloads.ts";
import { Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { Pods } from "../../api/types/core-v1.ts";

const container = { resources: { requests: { cpu: "100m" } } };
const cpu = { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 50 } } };

function autoscaler(name, spec, kind = "Deployment") {
  const scaleTargetRef = { apiVersion: "apps/v1", kind, name: "web" };
  return { metadata: named(name), spec: { scaleTargetRef, maxReplicas: 10, metrics: [cpu], ...spec } };
}

test("follows the load up at once, and down after five minutes", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  /** Shares the load among however many pods there are. */
  async function replicasUnder(millicores, seconds) {
    for (let elapsed = 0; elapsed < seconds; elapsed += 15) {
      const pods = await activePods(client);
      const body = {
        metadata: { annotations: { "flotilla.dev/simulate-cpu": `${Math.floor(millicores / pods.length)}m` } },
      };
      for (const { metadata } of pods) await client.patch(Pods, metadata, { type: "merge", body });
      await clock.advance(15_000);
    }
    return (await client.get(Deployments, named("web"))).spec.replicas;
  }
  await client.create(Deployments, workload("web", {}, { container }));
  await client.create(HorizontalPodAutoscalers, autoscaler("web", {}));
  expect(await replicasUnder(50, 45)).toBe(1);
  expect(await replicasUnder(300, 15)).toBe(4);
  expect(await replicasUnder(300, 90)).toBe(6);
  const { status } = await client.get(HorizontalPodAutoscalers, named("web"));
  expect(status).toMatchObject({
    currentReplicas: 6,
    currentMetrics: [{ resource: { current: { averageUtilization: 50, averageValue: "50m" } } }],
  });
  expect(await replicasUnder(90, 285)).toBe(6);
  expect(await replicasUnder(90, 15)).toBe(2);
  expect((await eventsOf(client, "web")).filter((event) => event.startsWith("SuccessfulRescale"))).toEqual([
    "SuccessfulRescale: New size: 4; reason: cpu resource utilization (percentage of request) above target",
    "SuccessfulRescale: New size: 6; reason: cpu resource utilization (percentage of request) above target",
    "SuccessfulRescale: New size: 2; reason: All metrics below target",
  ]);
});

test("grows a StatefulSet on one container's memory, at its policy's pace", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const target = { type: "AverageValue", averageValue: "100Mi" };
  const metrics = [{ type: "ContainerResource", containerResource: { name: "memory", container: "main", target } }];
  const behavior = { scaleUp: { policies: [{ type: "Pods", value: 1, periodSeconds: 60 }] } };
  await client.create(StatefulSets, workload("web", {}, { simulate: { memory: "1Gi" } }));
  await clock.advance(1000);
  await client.create(HorizontalPodAutoscalers, autoscaler("web", { metrics, behavior }, "StatefulSet"));
  await clock.advance(140_000);
  expect(await activePods(client)).toHaveLength(4);
  expect(conditionsOf(await client.get(HorizontalPodAutoscalers, named("web"))).ScalingLimited).toBe(
    "True ScaleUpLimit",
  );
});

test("says why it cannot act", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  async function conditionsAfter(change) {
    await change;
    await clock.advance(31_000);
    return conditionsOf(await client.get(HorizontalPodAutoscalers, named("web")));
  }
  const create = (name) => client.create(HorizontalPodAutoscalers, autoscaler(name, {}));
  expect(await conditionsAfter(create("web"))).toEqual({ AbleToScale: "False FailedGetScale" });
  expect((await conditionsAfter(client.create(Deployments, workload("web")))).ScalingActive).toBe(
    "False FailedGetResourceMetric",
  );
  expect(await eventsOf(client, "web")).toContainEqual(
    expect.stringContaining("missing request for cpu in container main"),
  );
  expect((await conditionsAfter(create("rival"))).ScalingActive).toBe("False AmbiguousSelector");
  expect((await conditionsAfter(changeSpec(client, Deployments, "web", { replicas: 0 }))).ScalingActive).toBe(
    "False ScalingDisabled",
  );
});
