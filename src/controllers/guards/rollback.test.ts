import { describe, expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../test/support/cluster.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  eventsOf,
  imageOf,
  listed,
  named,
  podTemplate,
  uidsOf,
  workload,
} from "../../../test/support/workloads.ts";
import { DaemonSets, Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { Pods, PodTemplates } from "../../api/types/core-v1.ts";
import { isPodReady } from "../../rules/pod-status.ts";

const GUARDED = { "flotilla.dev/auto-rollback": "true" };
const UNPULLABLE = { image: "app:2", simulate: { "pull-failure": "true" } };
const NEVER_READY = { image: "app:2", simulate: { ready: "false" } };
const PROBED = { readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 2 } };

async function start(type, { spec = {}, template = {}, annotations = GUARDED, ...options } = {}) {
  const cluster = await startTestCluster({ nodes: 2, ...options });
  const manifest = workload("web", { ...(type === DaemonSets ? {} : { replicas: 2 }), ...spec }, template);
  await cluster.client.create(type, { ...manifest, metadata: { ...manifest.metadata, annotations } });
  await cluster.clock.advance(5000);
  return cluster;
}

const annotate = (client, type, annotations) =>
  client.patch(type, named("web"), { type: "merge", body: { metadata: { annotations } } });
const serving = async (client) => (await activePods(client)).map((pod) => (isPodReady(pod) ? imageOf(pod) : "unready"));
const said = async (client, reason) => (await eventsOf(client, "web")).filter((line) => line.startsWith(`${reason}:`));

describe.each([
  { type: Deployments, fewest: 2, deadline: { spec: { progressDeadlineSeconds: 20 } } },
  { type: StatefulSets, fewest: 1 },
  { type: DaemonSets, fewest: 1 },
])("a $type.kind", ({ type, fewest, deadline }) => {
  const initContainers = [{ name: "migrate", image: "127.0.0.1:5000/app:2" }];
  test.each([
    { name: "an image that cannot be pulled", bad: UNPULLABLE, why: /cannot pull its image \S+app:2/ },
    {
      name: "a crash loop",
      bad: { image: "app:2", container: PROBED, simulate: { "exit-code": "3" } },
      why: /keeps crashing.*exit code 3/,
    },
    {
      name: "a crashing init container",
      bad: { initContainers, simulate: { "exit-code.migrate": "1" } },
      why: /init container migrate/,
    },
  ])("goes back at once from $name, with no history kept", async ({ bad, why }) => {
    const cluster = await start(type, { spec: { revisionHistoryLimit: 0 } });
    const { client, clock } = cluster;
    const before = await client.get(type, named("web"));
    const bounds = await watchBounds(cluster, "app=web");
    await changeTemplate(client, type, "web", bad);
    await clock.advance(5000);
    expect((await client.get(type, named("web"))).spec).toEqual(before.spec);
    expect(await serving(client)).toEqual(["app:1", "app:1"]);
    expect(await said(client, "RolledBack")).toEqual([expect.stringMatching(why)]);
    expect(bounds.fewestAvailable).toBe(fewest);
  });

  test("goes back at its deadline, and no sooner", async () => {
    const annotations = { ...GUARDED, "flotilla.dev/progress-deadline-seconds": "20" };
    const { client, clock } = await start(type, deadline ?? { annotations });
    await changeTemplate(client, type, "web", NEVER_READY);
    await clock.advance(19_000);
    expect(await said(client, "RolledBack")).toEqual([]);
    await clock.advance(5000);
    expect(await said(client, "RolledBack")).toEqual([expect.stringContaining("progress deadline")]);
    expect(await serving(client)).toEqual(["app:1", "app:1"]);
  });

  test("can opt in with the very change that fails", async () => {
    const { client, clock } = await start(type, { annotations: {} });
    expect(await listed(client, PodTemplates)).toEqual([]);
    const body = { metadata: { annotations: GUARDED }, spec: { template: podTemplate("web", UNPULLABLE) } };
    await client.patch(type, named("web"), { type: "merge", body });
    await clock.advance(5000);
    expect(await serving(client)).toEqual(["app:1", "app:1"]);
  });
});

test("a bad template that is applied again changes nothing, until its user asks for a retry", async () => {
  const { client, clock, http, signal } = await start(Deployments);
  const apply = (spec, annotations) => {
    const manifest = workload("web", spec, UNPULLABLE);
    const body = { apiVersion: "apps/v1", kind: "Deployment", ...manifest, metadata: { name: "web", annotations } };
    const path = "/apis/apps/v1/namespaces/default/deployments/web?fieldManager=gitops&force=true";
    return http("PATCH", path, { body, headers: { "content-type": "application/apply-patch+yaml" } });
  };
  await apply({ replicas: 2 }, GUARDED);
  await clock.advance(5000);
  const bounds = await watchBounds({ client, clock, signal }, "app=web");
  const first = await apply({ replicas: 2 }, GUARDED);
  await clock.advance(5000);
  const second = await apply({ replicas: 2 }, GUARDED);
  expect(String(second.headers.warning)).toMatch(/rolled back, because .*cannot pull.*flotilla.dev\/retry-rollout/);
  expect(second.body.metadata.resourceVersion).toBe(first.body.metadata.resourceVersion);
  expect(bounds.changes).toBe(0);
  await clock.settle();
  expect(await said(client, "TemplateHeldBack")).toEqual([expect.stringContaining("cannot pull")]);

  await apply({ replicas: 3 }, GUARDED);
  await clock.advance(5000);
  expect(await serving(client)).toEqual(["app:1", "app:1", "app:1"]);

  await apply({ replicas: 3 }, { ...GUARDED, "flotilla.dev/retry-rollout": "1" });
  await clock.advance(5000);
  expect(await said(client, "RolledBack")).toHaveLength(2);
  expect(await serving(client)).toEqual(["app:1", "app:1", "app:1"]);
});

test("the fix can be applied server-side without force", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  for (const template of [{}, UNPULLABLE, UNPULLABLE, { image: "app:3" }]) {
    const metadata = { ...named("web"), annotations: GUARDED };
    const body = { apiVersion: "apps/v1", kind: "Deployment", ...workload("web", {}, template), metadata };
    await client.patch(Deployments, metadata, { type: "apply", body }, { fieldManager: "helm" });
    await clock.advance(2000);
  }
  expect(await said(client, "RolledBack")).toHaveLength(1);
  expect(await serving(client)).toEqual(["app:3"]);
});

test("a revision that crashes just after it became available is rolled back", async () => {
  const { client, clock } = await start(StatefulSets);
  await changeTemplate(client, StatefulSets, "web", {
    image: "app:2",
    simulate: { "exit-code": "1", "run-time": "5s" },
  });
  await clock.advance(3000);
  expect(await serving(client)).toEqual(["app:2", "app:2"]);
  await clock.advance(30_000);
  expect(await serving(client)).toEqual(["app:1", "app:1"]);
});

test("a crash long after a rollout is not its failure, and the next one goes back only that far", async () => {
  const { client, clock } = await start(Deployments);
  await changeTemplate(client, Deployments, "web", { image: "app:3" });
  await clock.advance(61_000);
  const [{ metadata }] = await activePods(client);
  const body = { metadata: { annotations: { "flotilla.dev/simulate-exit-code": "1" } } };
  await client.patch(Pods, metadata, { type: "merge", body });
  await clock.advance(5000);
  expect((await client.get(Pods, metadata)).status.containerStatuses[0].state.waiting.reason).toBe("CrashLoopBackOff");
  expect(await said(client, "RolledBack")).toEqual([]);
  await client.delete(Pods, metadata);
  await changeTemplate(client, Deployments, "web", UNPULLABLE);
  await clock.advance(5000);
  expect(await serving(client)).toEqual(["app:3", "app:3"]);
});

test("a first revision that fails has nothing to go back to, and says so", async () => {
  const { client } = await start(Deployments, { template: UNPULLABLE });
  expect(await serving(client)).toEqual(["unready", "unready"]);
  expect((await said(client, "NothingToRollBackTo"))[0]).toContain("cannot pull");
});

test("a StatefulSet that rests at its partition has no deadline", async () => {
  const spec = { updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 1 } } };
  const annotations = { ...GUARDED, "flotilla.dev/progress-deadline-seconds": "10" };
  const { client, clock } = await start(StatefulSets, { spec, annotations });
  await changeTemplate(client, StatefulSets, "web", { image: "app:2", container: PROBED });
  await clock.advance(30_000);
  await changeSpec(client, StatefulSets, "web", { updateStrategy: { rollingUpdate: { partition: 0 } } });
  await clock.advance(5000);
  expect(await serving(client)).toEqual(["app:2", "app:2"]);
});

test("opting out forgets everything and touches no pod", async () => {
  const { client, clock } = await start(Deployments);
  const pods = uidsOf(await activePods(client));
  expect(await listed(client, PodTemplates)).toHaveLength(1);
  await annotate(client, Deployments, { "flotilla.dev/auto-rollback": null });
  await clock.settle();
  expect(await listed(client, PodTemplates)).toEqual([]);
  expect(uidsOf(await activePods(client))).toEqual(pods);
});

test("a deadline runs on through a restart of the cluster", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded", nodes: 2 };
  const annotations = { ...GUARDED, "flotilla.dev/progress-deadline-seconds": "60" };
  const first = await start(StatefulSets, { ...options, annotations });
  await changeTemplate(first.client, StatefulSets, "web", NEVER_READY);
  await first.clock.advance(40_000);
  await first.stop();
  const { client, clock } = await startTestCluster({ ...options, clock: first.clock });
  await clock.advance(19_000);
  expect(await said(client, "RolledBack")).toEqual([]);
  await clock.advance(45_000);
  expect(await serving(client)).toEqual(["app:1", "app:1"]);
});
