import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  eventsOf,
  imageOf,
  named,
  uidsOf,
  workload,
} from "../../../test/support/workloads.ts";
import { DaemonSets, Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { ConfigMaps, Secrets } from "../../api/types/core-v1.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { configSourcesOf } from "./config-sources.ts";

const RESTART = { "flotilla.dev/restart-on-config-change": "true" };
const envFrom = [{ configMapRef: { name: "app" } }, { secretRef: { name: "extra", optional: true } }];
const merge = (client, type, name, body) => client.patch(type, named(name), { type: "merge", body });

async function start(type, annotations = RESTART) {
  const cluster = await startTestCluster({ nodes: 2 });
  const { client, clock } = cluster;
  await client.create(ConfigMaps, { metadata: named("app"), data: { colour: "red" } });
  await client.create(type, workload("web", type === DaemonSets ? {} : { replicas: 2 }, { container: { envFrom } }));
  await clock.advance(2000);
  /** How many of the pods the change replaces. */
  async function replacedBy(change) {
    const before = uidsOf(await activePods(client));
    await change();
    await clock.advance(5000);
    const after = await activePods(client);
    expect(after.map(isPodReady)).toEqual([true, true]);
    return uidsOf(after).filter((uid) => !before.includes(uid)).length;
  }
  expect(await replacedBy(() => merge(client, type, "web", { metadata: { annotations } }))).toBe(0);
  return { ...cluster, replacedBy };
}

test("every way of using a ConfigMap or Secret is found", () => {
  const env = [{ valueFrom: { configMapKeyRef: { name: "a" } } }, { valueFrom: { secretKeyRef: { name: "b" } } }, {}];
  const sources = [{ configMap: { name: "e" } }, { secret: { name: "b", optional: true } }];
  const volumes = [
    { configMap: { name: "c" } },
    { secret: { secretName: "d", optional: true } },
    { projected: { sources } },
  ];
  const found = configSourcesOf({ initContainers: [{ env }], containers: [{ envFrom }], volumes });
  expect(found.map(({ id, isOptional }) => (isOptional ? `${id}?` : id))).toEqual([
    "configmap/a",
    "secret/b",
    "configmap/app",
    "secret/extra?",
    "configmap/c",
    "secret/d?",
    "configmap/e",
  ]);
});

test.each([
  { type: Deployments, extremes: { fewestAvailable: 2, mostPods: 3 } },
  { type: StatefulSets, extremes: { fewestAvailable: 1, mostPods: 2 } },
  { type: DaemonSets, extremes: { fewestAvailable: 1, mostPods: 2 } },
])("a $type.kind rolls within its bounds for new data, and not for new metadata", async ({ type, extremes }) => {
  const cluster = await start(type);
  const { client, replacedBy } = cluster;
  const bounds = await watchBounds(cluster, "app=web");
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { metadata: { labels: { a: "b" } } }))).toBe(0);
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { data: { colour: "blue" } }))).toBe(2);
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { binaryData: { logo: "AA==" } }))).toBe(2);
  expect(bounds).toMatchObject(extremes);
  expect(await eventsOf(client, "web")).toContain(
    "ConfigChanged: Rolling the pods, because the data of configmap/app changed.",
  );
});

test("an optional source rolls the pods as it comes and goes, a required one only if it comes back changed", async () => {
  const { client, replacedBy } = await start(Deployments);
  expect(
    await replacedBy(() => client.create(Secrets, { metadata: named("extra"), stringData: { pin: "1234" } })),
  ).toBe(2);
  expect(await replacedBy(() => client.delete(Secrets, named("extra")))).toBe(2);
  for (const [colour, replaced] of [
    ["red", 0],
    ["blue", 2],
  ]) {
    expect(await replacedBy(() => client.delete(ConfigMaps, named("app")))).toBe(0);
    expect(await replacedBy(() => client.create(ConfigMaps, { metadata: named("app"), data: { colour } }))).toBe(
      replaced,
    );
  }
});

test("replacing the template with the manifest's does not undo a restart", async () => {
  const { client, replacedBy } = await start(Deployments);
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { data: { colour: "blue" } }))).toBe(2);
  expect(await replacedBy(() => changeTemplate(client, Deployments, "web", { container: { envFrom } }))).toBe(0);
});

test("fingerprints depend on a secret key, whose loss restarts nothing", async () => {
  const { client, replacedBy } = await start(Deployments);
  const read = async () =>
    (await client.get(Deployments, named("web"))).metadata.annotations["flotilla.dev/config-fingerprints"];
  const before = JSON.parse(await read());
  expect(
    await replacedBy(() =>
      client.delete(Secrets, { namespace: "kube-system", name: "flotilla-config-fingerprint-key" }),
    ),
  ).toBe(0);
  expect(JSON.parse(await read())["configmap/app"]).not.toBe(before["configmap/app"]);
  const optOut = { metadata: { annotations: { "flotilla.dev/restart-on-config-change": null } } };
  expect(await replacedBy(() => merge(client, Deployments, "web", optOut))).toBe(0);
  expect(await read()).toBeUndefined();
});

test("with auto-rollback, a restart that fails is undone once, and the next change is tried", async () => {
  const { client, clock, replacedBy } = await start(Deployments, { ...RESTART, "flotilla.dev/auto-rollback": "true" });
  const env = [{ name: "COLOUR", valueFrom: { configMapKeyRef: { name: "app", key: "colour" } } }];
  const containers = [{ name: "main", image: "127.0.0.1:5000/app:1", env }];
  await replacedBy(() =>
    changeSpec(client, Deployments, "web", { progressDeadlineSeconds: 3, template: { spec: { containers } } }),
  );
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { data: { colour: null } }))).toBe(0);
  expect(await replacedBy(() => clock.advance(20_000))).toBe(0);
  expect((await eventsOf(client, "web")).filter((line) => line.startsWith("RolledBack"))).toHaveLength(1);
  expect(await replacedBy(() => merge(client, ConfigMaps, "app", { data: { colour: "blue" } }))).toBe(2);
});

test("a change of data during a rollout that is rolled back still reaches the pods", async () => {
  const { client, clock, replacedBy } = await start(Deployments, { ...RESTART, "flotilla.dev/auto-rollback": "true" });
  const template = {
    metadata: { annotations: { "flotilla.dev/simulate-ready": "false" } },
    spec: { containers: [{ name: "main", image: "127.0.0.1:5000/app:2", envFrom }] },
  };
  const replaced = await replacedBy(async () => {
    await changeSpec(client, Deployments, "web", { progressDeadlineSeconds: 10, template });
    await merge(client, ConfigMaps, "app", { data: { colour: "blue" } });
    await clock.advance(15_000);
  });
  expect(replaced).toBe(2);
  expect((await activePods(client)).map(imageOf)).toEqual(["app:1", "app:1"]);
});
