import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { simulate } from "../../../test/support/operations.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  conditionsOf,
  eventsOf,
  listed,
  named,
  podTemplate,
} from "../../../test/support/workloads.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { Evictions } from "../../api/types/policy-v1.ts";

const succeeds = { "run-time": "5s" };
const fails = { "run-time": "1s", "exit-code": "3" };

async function runJob({ restartPolicy = "Never", ...spec }, behaviour = {}) {
  const cluster = await startTestCluster({ nodes: 1 });
  const { client, clock } = cluster;
  const seen = await watchBounds(cluster, "app=job");
  await client.create(Jobs, {
    metadata: named("job"),
    spec: { ...spec, template: podTemplate("job", { restartPolicy, simulate: behaviour }) },
  });
  await clock.settle();
  async function after(seconds) {
    await clock.advance(seconds * 1000);
    return client.find(Jobs, named("job"));
  }
  return { ...cluster, seen, after };
}

test("runs its completions within its parallelism, and expires with its pods", async () => {
  const { client, seen, after } = await runJob(
    { completions: 7, parallelism: 3, ttlSecondsAfterFinished: 60 },
    succeeds,
  );
  expect((await after(6)).status).toMatchObject({ succeeded: 3, active: 3, ready: 3 });
  const job = await after(10);
  expect(conditionsOf(job)).toEqual({
    SuccessCriteriaMet: "True CompletionsReached",
    Complete: "True CompletionsReached",
  });
  expect(job.status).toMatchObject({ succeeded: 7, completionTime: "2030-01-01T00:00:15Z" });
  expect((await listed(client, Pods)).map(({ metadata }) => metadata.finalizers)).toEqual(Array(7).fill(undefined));
  expect([seen.mostPods, await eventsOf(client, "job")]).toEqual([
    3,
    expect.arrayContaining(["Completed: Job completed"]),
  ]);
  expect(await after(58)).toBeDefined();
  expect([await after(2), await listed(client, Pods)]).toEqual([undefined, []]);
});

test("retries after 10 and 20 seconds, then gives up", async () => {
  const { client, after } = await runJob({ backoffLimit: 2 }, fails);
  const job = await after(40);
  const startedAt = (await listed(client, Pods)).map(({ metadata }) => metadata.creationTimestamp.slice(17, 19)).sort();
  expect([startedAt, job.status.failed, conditionsOf(job).Failed]).toEqual([
    ["00", "11", "32"],
    3,
    "True BackoffLimitExceeded",
  ]);
});

test("stops a pod whose container has restarted too often", async () => {
  const { client, after } = await runJob({ backoffLimit: 2, restartPolicy: "OnFailure" }, fails);
  expect([conditionsOf(await after(40)).Failed, await activePods(client)]).toEqual(["True BackoffLimitExceeded", []]);
});

test("gives each index its identity and its own retries", async () => {
  const { client, after } = await runJob(
    { completionMode: "Indexed", completions: 2, parallelism: 2, backoffLimitPerIndex: 1 },
    fails,
  );
  const [, second] = await activePods(client);
  expect([second.metadata.generateName, second.spec.hostname]).toEqual(["job-1-", "job-1"]);
  expect(second.spec.containers[0].env.map(({ name }) => name)).toEqual(["JOB_COMPLETION_INDEX"]);
  const job = await after(20);
  expect([job.status.failedIndexes, job.status.failed, conditionsOf(job).Failed]).toEqual([
    "0,1",
    4,
    "True FailedIndexes",
  ]);
});

test("a success policy stops the other indexes, and the Job is complete once they have gone", async () => {
  const successPolicy = { rules: [{ succeededIndexes: "0,2-3", succeededCount: 2 }] };
  const spec = { completionMode: "Indexed", completions: 4, parallelism: 4, successPolicy };
  const { client, after } = await runJob(spec, { "stop-time": "3s" });
  const pods = await activePods(client);
  for (const pod of [pods[0], pods[1]]) await simulate(client, pod, "exit-code", "0");
  expect(conditionsOf(await after(1))).toEqual({});
  await simulate(client, pods[3], "exit-code", "0");
  expect(conditionsOf(await after(1))).toEqual({ SuccessCriteriaMet: "True SuccessPolicy" });
  const job = await after(3);
  expect(conditionsOf(job).Complete).toBe("True SuccessPolicy");
  expect([job.status.completedIndexes, job.status.failed]).toEqual(["0,1,3", undefined]);
});

test("a failure policy forgives an eviction, and fails the Job on an exit code", async () => {
  const rules = [
    { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget" }] },
    { action: "FailJob", onExitCodes: { operator: "NotIn", values: [1] } },
  ];
  const { client, after } = await runJob({ podFailurePolicy: { rules } }, { "stop-time": "2s" });
  const [{ metadata }] = await activePods(client);
  const eviction = { verb: "create", subresource: "eviction", body: { metadata: named(metadata.name) } };
  await client.subresource(Pods, metadata, Evictions, eviction);
  const { status } = await after(15);
  expect([status.active, status.failed]).toEqual([1, undefined]);
  await simulate(client, (await activePods(client))[0], "exit-code", "42");
  expect(conditionsOf(await after(1)).Failed).toBe("True PodFailurePolicy");
});

test("suspension costs no failures and restarts the deadline", async () => {
  const { client, after } = await runJob({ parallelism: 2, activeDeadlineSeconds: 30 });
  await after(20);
  await changeSpec(client, Jobs, "job", { suspend: true });
  const suspended = await after(40);
  expect([conditionsOf(suspended), suspended.status.failed, await activePods(client)]).toEqual([
    { Suspended: "True JobSuspended" },
    undefined,
    [],
  ]);
  await changeSpec(client, Jobs, "job", { suspend: false });
  expect((await after(29)).status.active).toBe(2);
  const late = await after(2);
  expect([conditionsOf(late).Failed, late.status.failed]).toEqual(["True DeadlineExceeded", 2]);
});

test("counts a deleted pod once, and lets its pods go when it is orphaning them", async () => {
  const { client, after } = await runJob({});
  await client.delete(Pods, (await activePods(client))[0].metadata, { gracePeriodSeconds: 0 });
  expect([(await after(9)).status.failed, await listed(client, Pods)]).toEqual([1, []]);
  expect((await after(2)).status).toMatchObject({ failed: 1, active: 1 });
  await client.delete(Jobs, named("job"), { propagationPolicy: "Orphan" });
  await after(1);
  expect((await activePods(client)).map(({ metadata }) => metadata.finalizers)).toEqual([undefined]);
});

test("frees its pods when it is deleted while they run", async () => {
  const { client, after } = await runJob({ parallelism: 2 });
  expect(await activePods(client)).toHaveLength(2);
  await client.delete(Jobs, named("job"), { propagationPolicy: "Background" });
  await after(2);
  expect(await listed(client, Pods)).toEqual([]);
});
