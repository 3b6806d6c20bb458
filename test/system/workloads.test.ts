import { setMaxListeners } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { formatTime } from "../../src/api/time.ts";
import {
  ControllerRevisions,
  DaemonSets,
  Deployments,
  ReplicaSets,
  StatefulSets,
} from "../../src/api/types/apps-v1.ts";
import { HorizontalPodAutoscalers } from "../../src/api/types/autoscaling-v2.ts";
import { CronJobs, Jobs } from "../../src/api/types/batch-v1.ts";
import { Nodes, Pods, ReplicationControllers } from "../../src/api/types/core-v1.ts";
import { PodDisruptionBudgets } from "../../src/api/types/policy-v1.ts";
import { Client } from "../../src/client/client.ts";
import { httpTransport } from "../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { runComponents } from "../../src/cluster/components.ts";
import { workloadControllers } from "../../src/controllers/workloads.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { createLogger, formatRecord } from "../../src/environment/log.ts";
import { systemRandom } from "../../src/environment/random.ts";
import { Informers } from "../../src/reconcile/informers.ts";
import { isPodActive, isPodReady } from "../../src/rules/pod-status.ts";
import { watchBounds } from "../support/rollout-bounds.ts";
import {
  changeSpec,
  conditionsOf,
  imageOf,
  listed,
  named,
  podTemplate,
  uidsOf,
  workload,
} from "../support/workloads.ts";
import { outputOf, startCommand } from "./support/command.ts";

// Flotilla's controllers take over from the real kube-controller-manager, on the real kube-apiserver, each under
// its standard role. The nodes are only objects, so the test reports on the pods itself.

const lifetime = new AbortController();
const { signal } = lifetime;
setMaxListeners(0, signal);
const logs = [];
const environment = {
  clock: systemClock,
  random: systemRandom,
  log: createLogger((record) => logs.push(record), "warn"),
};
/** Go and JavaScript escape these characters differently, and a revision's data is compared as text. */
const container = { command: ["sh", "-c", "true && echo > /dev/null"] };
const ROLLED = [
  { type: Deployments, name: "web", spec: { replicas: 4 }, pods: 4, most: 5, fewest: 3 },
  { type: StatefulSets, name: "db", spec: { replicas: 3 }, pods: 3, most: 3, fewest: 2 },
  { type: DaemonSets, name: "agent", spec: {}, pods: 2, most: 2, fewest: 1 },
];

let directory: string;
let client: Client;
let informers: Informers;
let running: Promise<void>;
let before: string[];

const run = (...command) =>
  outputOf(startCommand(command, { env: { KUBECONFIG: join(directory, "kubeconfig") } }), command.join(" "));
const controlPlane = (...args) => run(join(import.meta.dirname, "support/control-plane"), ...args);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
const podsOf = async (app) => (await client.list(Pods, { namespace: "default", labelSelector: `app=${app}` })).items;
const owned = async () =>
  uidsOf((await Promise.all([Pods, ReplicaSets, ControllerRevisions].map((type) => listed(client, type)))).flat());

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A pod ends with the exit code that its annotation lists for its index, or else becomes ready. */
function statusFor({ metadata: { annotations = {} } }) {
  const now = formatTime(Date.now());
  const codes = annotations["flotilla.dev/simulate-exit-code"]?.split(",");
  const code = codes?.[annotations["batch.kubernetes.io/job-completion-index"] ?? 0];
  if (!code) return { phase: "Running", conditions: [{ type: "Ready", status: "True", lastTransitionTime: now }] };
  const state = { terminated: { exitCode: Number(code), finishedAt: now } };
  const containerStatuses = [{ name: "main", image: "app", imageID: "", ready: false, restartCount: 0, state }];
  return { phase: code === "0" ? "Succeeded" : "Failed", containerStatuses };
}

function reportOnPods() {
  informers.of(Pods).onChange((pod, previous) => {
    if (!pod || previous) return;
    const change = { type: "merge", body: { status: statusFor(pod) } };
    client.patch(Pods, pod.metadata, change, { subresource: "status" }).catch((error) => {
      if (error.code !== 404 && !signal.aborted) throw error;
    });
  }, signal);
}

async function stop(program) {
  process.kill(Number(await readFile(join(directory, `${program}.pid`), "utf8")), "SIGKILL");
}

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "flotilla-workloads-"));
  const { connection } = await loadKubeconfig({
    kubeconfig: await controlPlane("up", directory, String(await freePort())),
  });
  const connect = (headers, name) =>
    new Client(httpTransport({ ...connection, headers }, { name, clock: systemClock, signal }));
  client = connect({}, "test");
  informers = new Informers({ ...environment, client, signal });
  await stop("kube-scheduler");
  reportOnPods();

  for (const name of ["a", "b"]) await client.create(Nodes, { metadata: { name } });
  for (const { type, name, spec } of ROLLED) {
    await client.create(type, workload(name, spec, { container, tolerations: [{ operator: "Exists" }] }));
    await run("kubectl", "rollout", "status", `${type.plural}/${name}`);
  }
  await stop("kube-controller-manager");
  before = await owned();
  const clientFor = (user, name) => connect({ "impersonate-user": user.name }, name);
  running = runComponents(workloadControllers, { ...environment, informers, signal, clientFor });
});

afterAll(async () => {
  lifetime.abort();
  await running;
  await controlPlane("down", directory);
  await rm(directory, { recursive: true, force: true });
  expect(logs.map(formatRecord)).toEqual([]);
});

test("taking over replaces no pod, ReplicaSet or revision", async () => {
  for (const { type, name } of ROLLED) {
    await changeSpec(client, type, name, { revisionHistoryLimit: 5 });
    await run("kubectl", "rollout", "status", `${type.plural}/${name}`);
  }
  expect(await owned()).toEqual(before);
});

test.each(ROLLED)("$type.kind rolls forth and back within its bounds", async ({ type, name, pods, most, fewest }) => {
  const ref = `${type.plural}/${name}`;
  const seen = await watchBounds({ client, clock: systemClock, signal }, `app=${name}`);
  for (const [command, image] of [
    [["set", "image", ref, "main=127.0.0.1:5000/app:2"], "app:2"],
    [["rollout", "undo", ref], "app:1"],
    [["rollout", "undo", ref], "app:2"],
  ]) {
    await run("kubectl", ...command);
    await run("kubectl", "rollout", "status", ref, "--timeout=30s");
    await eventually(async () =>
      expect((await podsOf(name)).filter(isPodReady).map(imageOf)).toEqual(Array(pods).fill(image)),
    );
  }
  expect((await run("kubectl", "rollout", "history", ref)).match(/^\d+/gm)).toEqual(["3", "4"]);
  expect(await run("kubectl", "rollout", "undo", ref, "--to-revision=4")).toContain("skipped rollback");
  expect(seen).toMatchObject({ mostPods: most, fewestAvailable: fewest });
});

const indexed = { completionMode: "Indexed", completions: 3, parallelism: 3 };
const failOn42 = {
  podFailurePolicy: { rules: [{ action: "FailJob", onExitCodes: { operator: "In", values: [42] } }] },
};

test.each([
  ["many", { completions: 30, parallelism: 7 }, "0", { Complete: "True CompletionsReached" }, { succeeded: 30 }],
  ["empty", { completions: 0, suspend: true }, "0", { Complete: "True CompletionsReached" }, {}],
  ["hopeless", { backoffLimit: 0 }, "1", { Failed: "True BackoffLimitExceeded" }, { failed: 1 }],
  ["late", { activeDeadlineSeconds: 2 }, "", { Failed: "True DeadlineExceeded" }, { failed: 1 }],
  ["fatal", { ...indexed, ...failOn42 }, ",,42", { Failed: "True PodFailurePolicy" }, { failed: 3 }],
  [
    "partial",
    { ...indexed, backoffLimitPerIndex: 0 },
    "0,1,0",
    { Failed: "True FailedIndexes" },
    { completedIndexes: "0,2", failedIndexes: "1" },
  ],
  [
    "led",
    { ...indexed, successPolicy: { rules: [{ succeededIndexes: "0" }] } },
    "0",
    { Complete: "True SuccessPolicy" },
    { succeeded: 1 },
  ],
])("the status of the %s Job is accepted", async (name, spec, codes, conditions, status) => {
  const template = podTemplate(name, { restartPolicy: "Never", simulate: { "exit-code": codes } });
  await client.create(Jobs, { metadata: named(name), spec: { ...spec, template } });
  await eventually(async () => expect(conditionsOf(await client.get(Jobs, named(name)))).toMatchObject(conditions));
  expect((await client.get(Jobs, named(name))).status).toMatchObject(status);
  expect((await podsOf(name)).filter((pod) => isPodActive(pod) || pod.metadata.finalizers)).toEqual([]);
});

test("a Job can be suspended and resumed", async () => {
  await client.create(Jobs, {
    metadata: named("nap"),
    spec: { template: podTemplate("nap", { restartPolicy: "Never" }) },
  });
  for (const [suspend, ready] of [
    [false, 1],
    [true, 0],
    [false, 1],
  ]) {
    await changeSpec(client, Jobs, "nap", { suspend });
    await eventually(async () => expect((await client.get(Jobs, named("nap"))).status.ready).toBe(ready));
  }
  const job = await client.get(Jobs, named("nap"));
  expect([conditionsOf(job), job.status.failed]).toEqual([{ Suspended: "False JobResumed" }, undefined]);
});

test("a CronJob runs", async () => {
  const template = podTemplate("tick", { restartPolicy: "Never", simulate: { "exit-code": "0" } });
  await client.create(CronJobs, {
    metadata: named("tick"),
    spec: { schedule: "@every 1s", jobTemplate: { spec: { template } } },
  });
  await eventually(async () =>
    expect((await client.get(CronJobs, named("tick"))).status.lastSuccessfulTime).toBeDefined(),
  );
});

test("an autoscaler sizes a ReplicationController, and a budget follows it", async () => {
  await client.create(ReplicationControllers, { metadata: named("old"), spec: { template: podTemplate("old") } });
  const budget = { selector: { matchLabels: { app: "old" } }, minAvailable: "50%" };
  await client.create(PodDisruptionBudgets, { metadata: named("old"), spec: budget });
  const scaleTargetRef = { apiVersion: "v1", kind: "ReplicationController", name: "old" };
  await client.create(HorizontalPodAutoscalers, {
    metadata: named("old"),
    spec: { scaleTargetRef, minReplicas: 5, maxReplicas: 9 },
  });
  const want = { expectedPods: 5, currentHealthy: 5, disruptionsAllowed: 2 };
  await eventually(async () =>
    expect((await client.get(PodDisruptionBudgets, named("old"))).status).toMatchObject(want),
  );
  await changeSpec(client, HorizontalPodAutoscalers, "old", { maxReplicas: 10 });
  const conditions = async () => conditionsOf(await client.get(HorizontalPodAutoscalers, named("old")));
  await eventually(async () => expect((await conditions()).ScalingActive).toBe("False FailedGetResourceMetric"));
});
