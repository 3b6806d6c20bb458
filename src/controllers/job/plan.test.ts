import { expect, test } from "vitest";
import {
  cached,
  cachedPod,
  conditionsOf,
  NOW_MS,
  secondsAgo,
  statusIn,
  stepsOf,
  workload,
  writesOf,
} from "../../../test/support/workloads.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { plan } from "./plan.ts";

const PREFIX = "batch.kubernetes.io/job-";

/** A pod that exited `ago` seconds ago with that code, or else is running. */
function podFor(job, name, { exit, ago = 1000, index, failures, tracked = true, deleted, restarts = 0, conditions }) {
  const annotations = {
    [`${PREFIX}completion-index`]: index?.toString(),
    [`${PREFIX}index-failure-count`]: failures?.toString(),
  };
  const state = exit === undefined ? {} : { terminated: { exitCode: exit, finishedAt: secondsAgo(ago) } };
  const ending = exit === 0 ? "Succeeded" : "Failed";
  return cachedPod(job, name, {
    phase: exit === undefined ? "Running" : ending,
    metadata: {
      annotations,
      finalizers: tracked ? [`${PREFIX}tracking`] : [],
      deletionTimestamp: deleted && secondsAgo(0),
    },
    status: { containerStatuses: [{ name: "main", state, restartCount: restarts }], ...(conditions && { conditions }) },
  });
}

function planFor({ restartPolicy = "Never", ...spec }, pods = {}, status = {}, lostAtMs = []) {
  const manifest = workload("job", { completions: 1, parallelism: 1, ...spec }, { restartPolicy });
  const job = cached(Jobs, { ...manifest, status: { startTime: secondsAgo(100), ...status } });
  const owned = Object.entries(pods).map(([name, state]) => podFor(job, name, state));
  return plan({ job, pods: { owned, orphans: [] }, lostAtMs }, NOW_MS);
}

const creations = (actions) =>
  writesOf(actions)
    .filter((write) => write.startsWith("create"))
    .map((write) => write.slice(11));
const indexed = (spec) => ({ completionMode: "Indexed", completions: 4, parallelism: 4, ...spec });
const onExit = (action, operator, ...values) => ({
  podFailurePolicy: { rules: [{ action, onExitCodes: { operator, values } }] },
});

test.each([
  ["fills its parallelism", { completions: 5, parallelism: 3 }, { a: {} }, {}, ["job-", "job-"]],
  ["starts no more than remain", { completions: 5, parallelism: 3 }, {}, { succeeded: 4 }, ["job-"]],
  ["counts a success that is not stored yet", { completions: 2, parallelism: 2 }, { a: { exit: 0 }, b: {} }, {}, []],
  ["starts no worker after a success", { completions: undefined, parallelism: 3 }, { a: {} }, { succeeded: 1 }, []],
  ["starts nothing while suspended", { suspend: true }, {}, {}, []],
  ["replaces a terminating pod", {}, { a: { deleted: true } }, {}, ["job-"]],
  ["can wait for it to stop instead", { podReplacementPolicy: "Failed" }, { a: { deleted: true } }, {}, []],
  [
    "takes the lowest free indexes",
    indexed({ parallelism: 2 }),
    { a: { index: 2 } },
    { completedIndexes: "0" },
    ["job-1-"],
  ],
  ["skips failed indexes", indexed({ backoffLimitPerIndex: 0 }), {}, { failedIndexes: "0-2" }, ["job-3-"]],
  ["is left to another manager", { managedBy: "example.com/queue" }, {}, {}, []],
])("a Job %s", (_, spec, pods, status, want) => {
  expect(creations(planFor(spec, pods, status))).toEqual(want);
});

const disrupted = { exit: 137, conditions: [{ type: "DisruptionTarget", status: "True" }] };
const ignoreDisruption = { podFailurePolicy: { rules: [{ action: "Ignore", onPodConditions: disrupted.conditions }] } };
const successRule = (rule) => indexed({ successPolicy: { rules: [rule] } });
const failing = (reason) => ({ FailureTarget: `True ${reason}` });
const succeeding = (reason) => ({ SuccessCriteriaMet: `True ${reason}` });

test.each([
  ["goes on at its back-off limit", { backoffLimit: 1 }, { a: { exit: 1 } }, {}, {}],
  ["fails beyond it", { backoffLimit: 1 }, { a: { exit: 1 } }, { failed: 1 }, failing("BackoffLimitExceeded")],
  [
    "counts restarts",
    { backoffLimit: 2, restartPolicy: "OnFailure" },
    { a: { restarts: 2 } },
    {},
    failing("BackoffLimitExceeded"),
  ],
  ["runs once with a limit of zero", { backoffLimit: 0, restartPolicy: "OnFailure" }, { a: {} }, {}, {}],
  ["fails at its deadline", { activeDeadlineSeconds: 100 }, { a: {} }, {}, failing("DeadlineExceeded")],
  [
    "has no deadline while suspended",
    { activeDeadlineSeconds: 1, suspend: true },
    {},
    {},
    { Suspended: "True JobSuspended" },
  ],
  ["fails on a listed code", onExit("FailJob", "In", 42), { a: { exit: 42 } }, {}, failing("PodFailurePolicy")],
  ["retries on another", onExit("FailJob", "In", 42), { a: { exit: 1 } }, {}, {}],
  ["fails on an unlisted code", onExit("FailJob", "NotIn", 42), { a: { exit: 1 } }, {}, failing("PodFailurePolicy")],
  ["ignores a disruption", { backoffLimit: 0, ...ignoreDisruption }, { a: disrupted }, {}, {}],
  [
    "stops at too many failed indexes",
    indexed({ backoffLimitPerIndex: 0, maxFailedIndexes: 1 }),
    { a: { index: 1, exit: 1 } },
    { failedIndexes: "0" },
    failing("MaxFailedIndexesExceeded"),
  ],
  [
    "fails when every index is over",
    indexed({ backoffLimitPerIndex: 0 }),
    { a: { index: 3, exit: 1 } },
    { completedIndexes: "0-2" },
    failing("FailedIndexes"),
  ],
  [
    "succeeds with its leader",
    successRule({ succeededIndexes: "0" }),
    { a: { index: 0, exit: 0 }, b: { index: 1 } },
    {},
    succeeding("SuccessPolicy"),
  ],
  [
    "counts only the rule's indexes",
    successRule({ succeededIndexes: "0-2", succeededCount: 2 }),
    {},
    { completedIndexes: "2,3" },
    {},
  ],
  [
    "succeeds with enough of any",
    successRule({ succeededCount: 2 }),
    { a: { index: 0 } },
    { completedIndexes: "2,3" },
    succeeding("SuccessPolicy"),
  ],
  ["waits for the last worker", { completions: undefined }, { a: {} }, { succeeded: 1 }, {}],
  [
    "completes once all is counted",
    {},
    { a: { exit: 0, tracked: false } },
    { succeeded: 1 },
    { ...succeeding("CompletionsReached"), Complete: "True CompletionsReached" },
  ],
  [
    "is not Failed while a pod terminates",
    { backoffLimit: 0 },
    { a: { deleted: true, tracked: false } },
    { failed: 1 },
    failing("BackoffLimitExceeded"),
  ],
])("a Job %s", (_, spec, pods, status, want) => {
  expect(conditionsOf({ status: statusIn(planFor(spec, pods, status)) })).toEqual(want);
});

test("a pod is listed, then let go, then counted", () => {
  const first = planFor({ completions: 2 }, { a: { exit: 0 }, b: {} });
  expect(statusIn(first)).toMatchObject({ succeeded: 0, uncountedTerminatedPods: { succeeded: ["uid-a"] } });
  expect(stepsOf(first).map(({ type }) => type)).toEqual(["update", "patch"]);

  const afterCrash = planFor({ completions: 2 }, { a: { exit: 0 }, b: {} }, statusIn(first));
  expect([statusIn(afterCrash), writesOf(afterCrash)]).toEqual([undefined, ["patch Pod a"]]);

  const last = statusIn(planFor({ completions: 2 }, { b: {} }, statusIn(first)));
  expect([last.succeeded, last.uncountedTerminatedPods]).toEqual([1, {}]);
});

test.each([
  ["10 seconds after one failure", { a: { exit: 1, ago: 0 } }, [], 10],
  ["40 seconds after three", { a: { exit: 1, ago: 5 }, b: { exit: 1 }, c: { exit: 1 } }, [], 35],
  ["10 seconds again after a success", { a: { exit: 1, ago: 0 }, b: { exit: 0, ago: 50 }, c: { exit: 1 } }, [], 10],
  ["after a pod was deleted", {}, [NOW_MS], 10],
  ["at most 10 minutes", {}, Array(8).fill(NOW_MS), 600],
])("a Job backs off %s", (_, pods, lostAtMs, seconds) => {
  const actions = planFor({ completions: 3 }, pods, {}, lostAtMs);
  expect([creations(actions), actions.at(-1).atMs]).toEqual([[], NOW_MS + seconds * 1000]);
});

test("an index backs off alone, and its failed pod is kept to pass on the count", () => {
  const spec = indexed({ completions: 2, backoffLimitPerIndex: 3 });
  expect(writesOf(planFor(spec, { a: { index: 0, exit: 1, failures: 1, ago: 19 } }))).toEqual(["create Pod job-1-"]);
  const retry = stepsOf(planFor(spec, { a: { index: 0, exit: 1, failures: 1, ago: 20 }, b: { index: 1 } })).at(-1);
  expect(retry.object.metadata.annotations[`${PREFIX}index-failure-count`]).toBe("2");
});

test("pods with a repeated or impossible index are let go before they are deleted", () => {
  const actions = planFor(indexed(), { a: { index: 0 }, b: { index: 0 }, c: { index: 9 }, d: { index: 1 } });
  expect(writesOf(actions).sort()).toEqual(["patch Pod a", "patch Pod c"]);
  expect(writesOf(stepsOf(actions).at(-1).onDone())).toEqual(["delete Pod a"]);
});
