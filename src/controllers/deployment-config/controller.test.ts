import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { controllerSizes, finished, replicated, slowStart } from "../../../test/support/operations.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  conditionsOf,
  imageOf,
  named,
  uidsOf,
} from "../../../test/support/workloads.ts";
import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { RoleBindings } from "../../api/types/rbac-v1.ts";
import { randomBelow, seededRandom } from "../../environment/random.ts";
import { scale } from "../../operations/scale.ts";
import { wait } from "../../operations/wait/wait.ts";

const BROKEN = { image: "app:bad", simulate: { "pull-failure": "true" } };

async function start(replicas, spec, template) {
  const cluster = await startTestCluster({ nodes: 1 });
  const { client, clock } = cluster;
  await client.create(DeploymentConfigs, replicated("web", replicas, template, spec));
  await clock.advance(10_000);
  const settling = (write) => async (change) => {
    await write(client, DeploymentConfigs, "web", change);
    await clock.settle();
  };
  return {
    ...cluster,
    edit: settling(changeSpec),
    release: settling(changeTemplate),
    sizes: () => controllerSizes(client),
    config: () => client.get(DeploymentConfigs, named("web")),
    rolledOut: () => finished(clock, wait(client, { target: "dc/web", clock })),
    notesOf: async (name) => (await client.get(ReplicationControllers, named(name))).metadata.annotations,
  };
}

test("a bare config gets OpenShift's defaults and a first version, and keeps a limited history", async () => {
  const { client, config, edit, release, sizes } = await start(2);
  const created = await config();
  expect(created.spec).toMatchObject({
    selector: { app: "web" },
    triggers: [{ type: "ConfigChange" }],
    strategy: { type: "Rolling", rollingParams: { maxSurge: "25%", maxUnavailable: "25%", timeoutSeconds: 600 } },
  });
  expect(created.status).toMatchObject({ latestVersion: 1, availableReplicas: 2, updatedReplicas: 2 });
  expect(conditionsOf(created).Progressing).toBe("True NewReplicationControllerAvailable");
  expect((await activePods(client))[0].metadata.labels).toEqual({
    app: "web",
    deployment: "web-1",
    deploymentconfig: "web",
  });
  await edit({ revisionHistoryLimit: 1 });
  for (const image of ["app:2", "app:3", "app:1"]) await release({ image });
  expect(await sizes()).toEqual({ "web-3": 0, "web-4": 2 });
});

test.each([1, 2, 3, 4, 5, 6])("a rollout, and one that overtakes it, stay within bounds (seed %i)", async (seed) => {
  const random = seededRandom(seed * 104_729);
  const replicas = 1 + randomBelow(random, 12);
  const [surge, unavailable] = [randomBelow(random, 3) * 20, 10 + randomBelow(random, 4) * 10];
  const rollingParams = { maxSurge: `${surge}%`, maxUnavailable: `${unavailable}%` };
  const template = { ...slowStart(2), simulate: { "stop-time": "3s" } };
  const cluster = await start(replicas, { minReadySeconds: 2, strategy: { rollingParams } }, template);
  const seen = await watchBounds(cluster, "app=web", { minReadySeconds: 2 });
  await cluster.release({ ...template, image: "app:2" });
  await cluster.clock.advance(randomBelow(random, 9) * 1000);
  await cluster.release({ ...template, image: "app:3" });
  await cluster.rolledOut();

  const extra = Math.ceil((replicas * surge) / 100);
  const missing = Math.floor((replicas * unavailable) / 100) || Number(extra === 0);
  expect([seen.mostPods, seen.fewestAvailable]).toEqual([replicas + extra, replicas - missing]);
  expect((await activePods(cluster.client)).map(imageOf)).toEqual(Array(replicas).fill("app:3"));
});

test("Recreate never runs two versions at once", async () => {
  const cluster = await start(3, { strategy: { type: "Recreate" } }, { simulate: { "stop-time": "5s" } });
  const seen = await watchBounds(cluster, "app=web");
  await cluster.release({ image: "app:2" });
  await cluster.rolledOut();
  expect(seen).toMatchObject({ mostVersions: 1, mostPods: 3 });
  expect(await cluster.sizes()).toEqual({ "web-1": 0, "web-2": 3 });
});

test.each([
  { type: "Rolling", rollingParams: { timeoutSeconds: 20 } },
  { type: "Recreate", recreateParams: { timeoutSeconds: 20 } },
  { type: "Rolling", activeDeadlineSeconds: 20 },
])("a failed rollout gives the replicas back to the last good version: %j", async (strategy) => {
  const { clock, edit, release, sizes, notesOf, rolledOut } = await start(4, { strategy });
  await release(BROKEN);
  await clock.advance(20_000);
  expect((await sizes())["web-2"]).toBeGreaterThan(0);
  await expect(rolledOut()).rejects.toThrow("ProgressDeadlineExceeded");
  expect(await sizes()).toEqual({ "web-1": 4, "web-2": 0 });
  expect(await notesOf("web-2")).toMatchObject({ "openshift.io/deployment.phase": "Failed" });
  await edit({ replicas: 5 });
  expect(await sizes()).toEqual({ "web-1": 5, "web-2": 0 });
  await release({ image: "app:3" });
  expect(await sizes()).toEqual({ "web-1": 0, "web-2": 0, "web-3": 5 });
});

test("a newer version cancels a running one, which is never returned to", async () => {
  const { clock, release, sizes, notesOf } = await start(4, { strategy: { rollingParams: { timeoutSeconds: 20 } } });
  await release({ image: "app:2", ...slowStart(10) });
  await release(BROKEN);
  expect(await notesOf("web-2")).toMatchObject({ "openshift.io/deployment.cancelled": "true" });
  await clock.advance(25_000);
  expect(await sizes()).toEqual({ "web-1": 4, "web-2": 0, "web-3": 0 });
});

test("paused, it starts no version but can be scaled, even before it has a controller", async () => {
  const { client, clock, config, edit, release, sizes } = await start(1, { paused: true });
  await scale(client, { target: "dc/web", replicas: 3, currentReplicas: 1 });
  await clock.settle();
  expect([(await config()).spec.replicas, await sizes()]).toEqual([3, {}]);
  await edit({ paused: false });
  await edit({ paused: true });
  await release({ image: "app:2" });
  await finished(clock, scale(client, { target: "dc/web", replicas: 2, wait: true, clock }));
  expect(await sizes()).toEqual({ "web-1": 2 });
  await edit({ paused: false });
  expect(await sizes()).toEqual({ "web-1": 0, "web-2": 2 });
});

test("with no triggers, only raising latestVersion starts a rollout", async () => {
  const { client, clock, sizes } = await start(1, { triggers: [] });
  expect(await sizes()).toEqual({});
  const body = { status: { latestVersion: 1 } };
  await client.patch(DeploymentConfigs, named("web"), { type: "merge", body }, { subresource: "status" });
  await clock.settle();
  expect(await sizes()).toEqual({ "web-1": 1 });
});

test("made again, it adopts its controllers; deleted, it takes them and their pods along", async () => {
  const { client, clock, release, config, sizes } = await start(2);
  await release({ image: "app:2" });
  const pods = uidsOf(await activePods(client));
  await client.delete(DeploymentConfigs, named("web"), { propagationPolicy: "Orphan" });
  await clock.settle();
  await client.create(DeploymentConfigs, replicated("web", 2, { image: "app:2" }));
  await clock.settle();
  expect([(await config()).status.latestVersion, uidsOf(await activePods(client))]).toEqual([2, pods]);
  await client.delete(DeploymentConfigs, named("web"));
  await clock.settle();
  expect([await sizes(), await activePods(client)]).toEqual([{}, []]);
});

test("what Flotilla cannot run is refused, with the reason", async () => {
  const { edit } = await start(0);
  const hook = { failurePolicy: "Abort", execNewPod: { command: ["true"], containerName: "main" } };
  const refusals = [
    [{ triggers: [{ type: "ImageChange", imageChangeParams: { automatic: true } }] }, "no image triggers"],
    [
      { strategy: { rollingParams: { pre: hook } } },
      "rollingParams.pre: Forbidden: Flotilla does not run lifecycle hooks",
    ],
    [{ strategy: { type: "Recreate", recreateParams: { mid: hook } } }, "lifecycle hooks"],
    [{ strategy: { type: "Custom" } }, "does not run the Custom strategy"],
    [{ strategy: { rollingParams: { maxSurge: 0, maxUnavailable: "0%" } } }, "may not be 0"],
    [{ selector: { app: "other" } }, "does not match template"],
    [{ template: null }, "spec.template: Required value"],
  ];
  for (const [spec, message] of refusals) await expect(edit(spec)).rejects.toThrow(message);
});

test("the standard edit role covers it, and the view role only reads it", async () => {
  const { client, clientAs } = await start(0);
  for (const name of ["edit", "view"]) {
    const roleRef = { apiGroup: RoleBindings.group, kind: "ClusterRole", name };
    await client.create(RoleBindings, { metadata: named(name), roleRef, subjects: [{ kind: "User", name }] });
  }
  await scale(clientAs("edit"), { target: "dc/web", replicas: 1 });
  expect((await clientAs("view").get(DeploymentConfigs, named("web"))).spec.replicas).toBe(1);
  await expect(scale(clientAs("view"), { target: "dc/web", replicas: 2 })).rejects.toMatchObject({ code: 403 });
});
