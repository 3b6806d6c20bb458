import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { conditionsOf, named, podTemplate } from "../../../test/support/workloads.ts";
import { controllerReference } from "../../api/object.ts";
import { resourceType } from "../../api/resource-type.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";

const Herds = resourceType({ group: "example.com", version: "v1", kind: "Herd", plural: "herds", namespaced: true });
const version = {
  name: "v1",
  served: true,
  storage: true,
  schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
  subresources: { scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size" } },
};

test("autoscalers and budgets work with a custom kind, even if named at a version that is gone", async () => {
  const { client, clock } = await startTestCluster();
  await client.create(CustomResourceDefinitions, {
    metadata: { name: "herds.example.com" },
    spec: { group: Herds.group, scope: "Namespaced", names: { plural: "herds", kind: "Herd" }, versions: [version] },
  });
  await clock.advance(1000);
  const herd = await client.create(Herds, { metadata: named("herd"), spec: { size: 9 } });
  const scaleTargetRef = { apiVersion: "example.com/v1beta1", kind: "Herd", name: "herd" };
  await client.create(HorizontalPodAutoscalers, { metadata: named("herd"), spec: { scaleTargetRef, maxReplicas: 4 } });
  await clock.advance(16_000);
  expect((await client.get(Herds, named("herd"))).spec.size).toBe(4);
  expect(conditionsOf(await client.get(HorizontalPodAutoscalers, named("herd"))).ScalingActive).toBe(
    "False InvalidSelector",
  );

  const { metadata, spec } = podTemplate("herd");
  await client.create(Pods, {
    metadata: { ...metadata, ...named("one"), ownerReferences: [controllerReference(herd)] },
    spec,
  });
  await client.create(PodDisruptionBudgets, { metadata: named("herd"), spec: { selector: {}, maxUnavailable: 1 } });
  await clock.settle();
  expect((await client.get(PodDisruptionBudgets, named("herd"))).status).toMatchObject({
    expectedPods: 4,
    desiredHealthy: 3,
  });
});
