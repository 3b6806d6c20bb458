import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import {
  activePods,
  changeTemplate,
  conditionsOf,
  named,
  podTemplate,
  workload,
} from "../../../test/support/workloads.ts";
import { Deployments } from "../../api/types/apps-v1.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { Evictions, PodDisruptionBudgets } from "../../api/types/policy-v1.ts";

const budget = { metadata: named("web"), spec: { selector: { matchLabels: { app: "web" } }, maxUnavailable: 1 } };

test("allows one eviction at a time, and measures against the Deployment during a rollout", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const status = async () => (await client.get(PodDisruptionBudgets, named("web"))).status;
  const evict = ({ metadata: { name } }) =>
    client.subresource(Pods, named(name), Evictions, {
      verb: "create",
      subresource: "eviction",
      body: { metadata: named(name) },
    });
  const container = { readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 10 } };
  await client.create(Deployments, workload("web", { replicas: 3 }, { container }));
  await client.create(PodDisruptionBudgets, budget);
  await clock.advance(25_000);
  expect(await status()).toMatchObject({
    expectedPods: 3,
    desiredHealthy: 2,
    disruptionsAllowed: 1,
    observedGeneration: 1,
  });

  const [first, second] = await activePods(client);
  await evict(first);
  await clock.advance(1000);
  await expect(evict(second)).rejects.toMatchObject({ code: 429 });
  await clock.advance(25_000);
  expect([(await status()).disruptionsAllowed, (await status()).disruptedPods]).toEqual([1, undefined]);

  await changeTemplate(client, Deployments, "web", { image: "app:2", container });
  await clock.advance(1000);
  expect([(await activePods(client)).length, (await status()).expectedPods]).toEqual([4, 3]);
});

test("allows nothing when the pods' owner has no size", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  await client.create(Jobs, {
    metadata: named("web"),
    spec: { template: podTemplate("web", { restartPolicy: "Never" }) },
  });
  await client.create(PodDisruptionBudgets, budget);
  await clock.settle();
  const found = await client.get(PodDisruptionBudgets, named("web"));
  expect([conditionsOf(found), found.status.disruptionsAllowed]).toEqual([
    { DisruptionAllowed: "False SyncFailed" },
    0,
  ]);
});
