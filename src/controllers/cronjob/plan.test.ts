import { expect, test } from "vitest";
import { cached, NOW_MS, named, secondsAgo, statusIn, stepsOf, writesOf } from "../../../test/support/workloads.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import { plan } from "./plan.ts";

const THIS_HOUR = `tick-${NOW_MS / 60_000}`;
const CREATE = `create Job ${THIS_HOUR}`;

/** An hourly CronJob, `lateSeconds` after the hour. `jobs` maps names to how they ended, oldest first. */
function planFor(spec, { jobs = {}, active = [], lastHoursAgo = 1, lateSeconds = 0 } = {}) {
  const cronJob = cached(CronJobs, {
    metadata: named("tick"),
    spec: { schedule: "@hourly", jobTemplate: { spec: {} }, ...spec },
    status: {
      lastScheduleTime: secondsAgo(lastHoursAgo * 3600),
      active: active.map((name) => ({ name, uid: `uid-${name}` })),
    },
  });
  const owned = Object.entries(jobs).map(([name, type], position) => {
    const time = secondsAgo(1000 - position);
    const status = { startTime: time, completionTime: time, conditions: [{ type, status: "True" }] };
    return cached(Jobs, { metadata: named(name), status }, cronJob);
  });
  return plan({ cronJob, jobs: owned, isNameTaken: (name) => name in jobs }, NOW_MS + lateSeconds * 1000);
}

const busy = { jobs: { earlier: "Running" }, active: ["earlier"] };
const limits = { successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0 };

test.each([
  ["waits for its time", {}, { lateSeconds: -1 }, [], []],
  ["starts on time", {}, {}, [CREATE], []],
  ["does not start a run twice", {}, { lastHoursAgo: 0, lateSeconds: 5 }, [], []],
  ["starts only the latest missed run", {}, { lastHoursAgo: 100, lateSeconds: 600 }, [CREATE], []],
  ["warns after more than 100", {}, { lastHoursAgo: 101 }, [CREATE], ["TooManyMissedTimes"]],
  ["starts at its deadline", { startingDeadlineSeconds: 30 }, { lateSeconds: 30.5 }, [CREATE], []],
  ["skips a run past it", { startingDeadlineSeconds: 30 }, { lateSeconds: 31 }, [], ["MissSchedule"]],
  ["allows overlap", {}, busy, [CREATE], []],
  ["forbids overlap", { concurrencyPolicy: "Forbid" }, busy, [], ["JobAlreadyActive"]],
  ["is not held up by a Job made by hand", { concurrencyPolicy: "Forbid" }, { jobs: busy.jobs }, [CREATE], []],
  ["replaces a running Job", { concurrencyPolicy: "Replace" }, busy, ["delete Job earlier", CREATE], []],
  [
    "prunes while suspended",
    { suspend: true, ...limits },
    { jobs: { a: "Complete", b: "Failed", c: "Complete", d: "Running" } },
    ["delete Job a", "delete Job b"],
    [],
  ],
  ["reports a date that never comes", { schedule: "0 0 31 4 *" }, {}, [], ["InvalidSchedule"]],
  ["reports an unknown zone", { timeZone: "Mars/Olympus" }, {}, [], ["UnparseableSchedule"]],
])("a CronJob %s", (_, spec, state, writes, reasons) => {
  const actions = planFor(spec, state);
  expect([writesOf(actions), stepsOf(actions).flatMap(({ note }) => note?.reason ?? [])]).toEqual([writes, reasons]);
});

test("a Job that was created just before a crash is recorded, not replaced", () => {
  const actions = planFor({ concurrencyPolicy: "Replace" }, { jobs: { [THIS_HOUR]: "Running" } });
  expect(writesOf(actions)).toEqual([]);
  expect(statusIn(actions)).toMatchObject({ lastScheduleTime: secondsAgo(0), active: [{ name: THIS_HOUR }] });
});
