import { expect, test } from "vitest";
import { causesOf, container, startPodApi } from "../../../../test/support/pod-api.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../../api/types/apps-v1.ts";
import { HorizontalPodAutoscalers as AutoscalersV1 } from "../../../api/types/autoscaling-v1.ts";
import { HorizontalPodAutoscalers as Autoscalers } from "../../../api/types/autoscaling-v2.ts";
import { CronJobs, Jobs } from "../../../api/types/batch-v1.ts";
import { ReplicationControllers } from "../../../api/types/core-v1.ts";
import { PodDisruptionBudgets } from "../../../api/types/policy-v1.ts";

const metadata = { name: "web", namespace: "default" };
const labels = { app: "web" };
const templateOf = (spec = {}) => ({ metadata: { labels }, spec: { containers: [container()], ...spec } });
const serving = { selector: { matchLabels: labels }, template: templateOf() };
const batch = { template: templateOf({ restartPolicy: "Never" }) };
const indexed = { completionMode: "Indexed", completions: 3 };

const BASE_SPECS = new Map([
  [ReplicationControllers, { template: templateOf() }],
  [ReplicaSets, serving],
  [Deployments, serving],
  [StatefulSets, serving],
  [DaemonSets, serving],
  [Jobs, batch],
  [CronJobs, { schedule: "@hourly", jobTemplate: { spec: batch } }],
  [Autoscalers, { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" }, maxReplicas: 3 }],
  [PodDisruptionBudgets, { minAvailable: 1 }],
]);

async function start() {
  const api = await startPodApi();
  const create = (type, spec = {}, options = {}) =>
    api.client.create(type, { metadata, spec: { ...BASE_SPECS.get(type), ...spec } }, options);
  return { ...api, create };
}

test("each kind gets its defaults", async () => {
  const { create } = await start();
  const defaults = [
    [ReplicationControllers, { replicas: 1, selector: labels }],
    [
      Deployments,
      { progressDeadlineSeconds: 600, strategy: { rollingUpdate: { maxSurge: "25%", maxUnavailable: "25%" } } },
    ],
    [StatefulSets, { podManagementPolicy: "OrderedReady", updateStrategy: { rollingUpdate: { partition: 0 } } }],
    [DaemonSets, { updateStrategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } }],
    [Jobs, { completions: 1, parallelism: 1, backoffLimit: 6, podReplacementPolicy: "TerminatingOrFailed" }],
    [CronJobs, { concurrencyPolicy: "Allow", successfulJobsHistoryLimit: 3 }],
    [Autoscalers, { minReplicas: 1, metrics: [{ resource: { name: "cpu", target: { averageUtilization: 80 } } }] }],
  ];
  for (const [type, spec] of defaults) expect.soft((await create(type)).spec, type.kind).toMatchObject(spec);
});

test("a faulty spec is refused with the cause that Kubernetes gives", async () => {
  const { create } = await start();
  const faults = [
    [ReplicaSets, { selector: { matchLabels: { app: "other" } } }, "spec.template.metadata.labels Invalid"],
    [ReplicaSets, { selector: {} }, "spec.selector Invalid"],
    [Deployments, batch, "spec.template.spec.restartPolicy NotSupported"],
    [
      Deployments,
      { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: "0%" } } },
      "spec.strategy.rollingUpdate.maxUnavailable Invalid",
    ],
    [
      DaemonSets,
      { updateStrategy: { rollingUpdate: { maxSurge: 1 } } },
      "spec.updateStrategy.rollingUpdate.maxSurge Invalid",
    ],
    [StatefulSets, { serviceName: "a.b" }, "spec.serviceName Invalid"],
    [Jobs, { template: templateOf() }, "spec.template.spec.restartPolicy Required"],
    [Jobs, { backoffLimitPerIndex: 1 }, "spec.backoffLimitPerIndex Invalid"],
    [
      Jobs,
      { ...indexed, successPolicy: { rules: [{ succeededIndexes: "2,1" }] } },
      "spec.successPolicy.rules[0].succeededIndexes Invalid",
    ],
    [
      Jobs,
      { podFailurePolicy: { rules: [{ action: "FailJob", onExitCodes: { operator: "In", values: [0] } }] } },
      "spec.podFailurePolicy.rules[0].onExitCodes.values[0] Invalid",
    ],
    [CronJobs, { schedule: "TZ=UTC * * * * *" }, "spec.schedule Invalid"],
    [CronJobs, { timeZone: "Mars/Olympus" }, "spec.timeZone Invalid"],
    [Autoscalers, { minReplicas: 4 }, "spec.maxReplicas Invalid"],
    [Autoscalers, { metrics: [{ type: "Pods" }] }, "spec.metrics[0].pods Required"],
    [PodDisruptionBudgets, { maxUnavailable: 1 }, "spec Invalid"],
  ];
  for (const [type, spec, cause] of faults)
    expect.soft(await causesOf(create(type, spec, { dryRun: true })), type.kind).toEqual([cause]);
});

test("what is fixed cannot change, and a status must add up", async () => {
  const { create, merge } = await start();
  for (const type of [Deployments, StatefulSets]) await create(type);
  await create(Jobs, { ...indexed, suspend: true });
  const writes = [
    [
      Deployments,
      { spec: { selector: { matchExpressions: [{ key: "app", operator: "Exists" }] } } },
      ["spec.selector Invalid"],
    ],
    [Deployments, { status: { replicas: 1, readyReplicas: 2 } }, ["status.readyReplicas Invalid"]],
    [StatefulSets, { spec: { serviceName: "other" } }, ["spec Forbidden"]],
    [Jobs, { spec: { template: { spec: { nodeSelector: { zone: "a" } } } } }, []],
    [Jobs, { spec: { template: { spec: { hostname: "other" } } } }, ["spec.template Invalid"]],
    [Jobs, { spec: { completions: 5 } }, ["spec.completions Invalid"]],
    [Jobs, { spec: { completions: 5, parallelism: 5 } }, []],
    [Jobs, { status: { completedIndexes: "0-5" } }, ["status.completedIndexes Invalid"]],
    [
      Jobs,
      { status: { startTime: "2030-01-01T00:00:00Z", conditions: [{ type: "Failed", status: "True" }] } },
      ["status.conditions Invalid"],
    ],
  ];
  for (const [type, body, want] of writes) {
    const options = { subresource: body.status && "status" };
    expect.soft(await causesOf(merge(type, { metadata }, body, options)), JSON.stringify(body)).toEqual(want);
  }
});

test("a Deployment's annotations raise its generation, and a DaemonSet counts its templates", async () => {
  const { create, merge } = await start();
  const deployment = await create(Deployments);
  expect((await merge(Deployments, deployment, { metadata: { labels } })).metadata.generation).toBe(1);
  expect((await merge(Deployments, deployment, { metadata: { annotations: labels } })).metadata.generation).toBe(2);

  const set = await create(DaemonSets);
  await merge(DaemonSets, set, { spec: { minReadySeconds: 1 } });
  const changed = await merge(DaemonSets, set, { spec: { template: { spec: { hostname: "other" } } } });
  expect(changed.metadata).toMatchObject({
    generation: 3,
    annotations: { "deprecated.daemonset.template.generation": "2" },
  });
});

test("a Job selects its pods by its uid, and a copy of it is refused", async () => {
  const { client, create } = await start();
  const job = await create(Jobs);
  expect(job.spec.selector).toEqual({ matchLabels: { "batch.kubernetes.io/controller-uid": job.metadata.uid } });
  expect(job.metadata.labels).toMatchObject({ ...labels, "job-name": "web" });
  const copy = client.create(Jobs, { metadata: { ...metadata, name: "copy" }, spec: job.spec });
  expect(await causesOf(copy)).toContain("spec.selector Invalid");
});

test("an autoscaler's policies may be left out, but not empty", async () => {
  const { create } = await start();
  const causes = await causesOf(create(Autoscalers, { behavior: { scaleUp: { policies: [] }, scaleDown: {} } }));
  expect(causes).toEqual(["spec.behavior.scaleUp.policies Required"]);
});

test("an autoscaler loses nothing when an old client rewrites it", async () => {
  const { client, create, merge } = await start();
  const average = { type: "AverageValue", averageValue: "5" };
  const metrics = [
    { type: "External", external: { metric: { name: "queue", selector: { matchLabels: labels } }, target: average } },
    { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 50 } } },
  ];
  await create(Autoscalers, { metrics, behavior: { scaleDown: { selectPolicy: "Disabled" } } });
  const currentMetrics = [
    { type: "Resource", resource: { name: "cpu", current: { averageUtilization: 20, averageValue: "1" } } },
  ];
  const status = { currentMetrics, conditions: [{ type: "AbleToScale", status: "True" }] };
  const before = await merge(Autoscalers, { metadata }, { status }, { subresource: "status" });

  const old = await client.get(AutoscalersV1, metadata);
  expect([old.spec.targetCPUUtilizationPercentage, old.status.currentCPUUtilizationPercentage]).toEqual([50, 20]);
  await client.update(AutoscalersV1, { ...old, spec: { ...old.spec, maxReplicas: 9 } });
  const after = await client.get(Autoscalers, metadata);
  expect([after.spec, after.status, after.metadata.annotations]).toEqual([
    { ...before.spec, maxReplicas: 9 },
    before.status,
    undefined,
  ]);
});
