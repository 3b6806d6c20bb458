import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { changeSpec, eventsOf, listed, named, podTemplate } from "../../../test/support/workloads.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";

function cronJob(name, spec, runTime) {
  const template = podTemplate(name, { restartPolicy: "Never", simulate: { "run-time": runTime } });
  return { metadata: named(name), spec: { schedule: "* * * * *", jobTemplate: { spec: { template } }, ...spec } };
}

async function runsOf(client, name) {
  const jobs = (await listed(client, Jobs)).filter(({ metadata }) => metadata.ownerReferences[0].name === name);
  return jobs.map(({ metadata }) => metadata.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"].slice(11));
}

test("runs in its time zone, keeps a short history, and makes up one run after a suspension", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  await client.create(
    CronJobs,
    cronJob("tick", { schedule: "* 9 * * *", timeZone: "Asia/Tokyo", successfulJobsHistoryLimit: 2 }, "5s"),
  );
  await clock.advance(190_000);
  expect([await runsOf(client, "tick"), (await listed(client, Pods)).length]).toEqual([
    ["09:02:00+09:00", "09:03:00+09:00"],
    2,
  ]);
  const { status } = await client.get(CronJobs, named("tick"));
  expect(status).toEqual({ lastScheduleTime: "2030-01-01T00:03:00Z", lastSuccessfulTime: "2030-01-01T00:03:05Z" });
  expect(await eventsOf(client, "tick")).toContainEqual(
    expect.stringMatching(/^SawCompletedJob: .* condition: Complete$/),
  );

  await changeSpec(client, CronJobs, "tick", { suspend: true });
  await clock.advance(180_000);
  await changeSpec(client, CronJobs, "tick", { suspend: false });
  await clock.advance(10_000);
  expect(await runsOf(client, "tick")).toEqual(["09:03:00+09:00", "09:06:00+09:00"]);
});

test("each concurrency policy meets a run that outlasts its minute", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  for (const concurrencyPolicy of ["Allow", "Forbid", "Replace"]) {
    await client.create(CronJobs, cronJob(concurrencyPolicy.toLowerCase(), { concurrencyPolicy }, "130s"));
  }
  await clock.advance(185_000);
  expect(await runsOf(client, "allow")).toEqual(["00:01:00Z", "00:02:00Z", "00:03:00Z"]);
  expect(await runsOf(client, "replace")).toEqual(["00:03:00Z"]);
  expect(await runsOf(client, "forbid")).toEqual(["00:01:00Z"]);
  await clock.advance(10_000);
  expect(await runsOf(client, "forbid")).toEqual(["00:01:00Z", "00:03:00Z"]);
});
