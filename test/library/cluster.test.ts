import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { apps, batch, core, startCluster } from "flotilla";
import { expect, test } from "vitest";

const IMAGE = "127.0.0.1:5000/web:1";
const WEB = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "${IMAGE}"}]}
`;
const web = { namespace: "default", name: "web" };
const podsOf = async (cluster) => (await cluster.client.list(core.Pods)).items;
const readyOf = async (cluster) => (await cluster.client.get(apps.Deployments, web)).status.readyReplicas ?? 0;

test("clusters side by side share nothing, and objects are the caller's to change", async () => {
  await using a = await startCluster();
  await using b = await startCluster();
  await a.apply(WEB);
  const deployment = await a.waitFor(apps.Deployments, { name: "web" }, ({ status }) => status.readyReplicas === 2);
  deployment.spec.replicas = 9;
  expect((await a.client.get(apps.Deployments, web)).spec.replicas).toBe(2);
  expect(await podsOf(b)).toEqual([]);
  await a.stop();
  expect([existsSync(a.kubeconfigPath), existsSync(b.kubeconfigPath)]).toEqual([false, true]);
});

test("a time-out says what it last saw", async () => {
  await using cluster = await startCluster({ clock: "virtual" });
  await cluster.apply(WEB);
  const never = (name, condition) => cluster.waitFor(apps.Deployments, { name }, condition, { timeout: "50ms" });
  await expect(never("web", ({ status }) => status.readyReplicas === 3)).rejects.toThrow(
    /Timed out after 50ms waiting for Deployment default\/web to satisfy .*=== 3.*Last seen: .*"readyReplicas":2/,
  );
  await expect(never("web", ({ status }) => status.no.such)).rejects.toThrow(/The condition threw/);
  await expect(never("other")).rejects.toThrow(/to exist. It did not exist/);
});

test("a day of a CronJob passes on the virtual clock", async () => {
  await using cluster = await startCluster({ clock: "virtual" });
  const metadata = { annotations: { "flotilla.dev/simulate-run-time": "1s" } };
  const template = { metadata, spec: { restartPolicy: "Never", containers: [{ name: "work", image: IMAGE }] } };
  const spec = { schedule: "@every 6h", successfulJobsHistoryLimit: 10, jobTemplate: { spec: { template } } };
  await cluster.apply({ apiVersion: "batch/v1", kind: "CronJob", metadata: { name: "report" }, spec });
  await cluster.clock.advance("24h1m");
  expect((await cluster.client.list(batch.Jobs)).items.map(({ status }) => status.succeeded)).toEqual([1, 1, 1, 1]);
});

test("forks start where the snapshot was, and go their own ways", async () => {
  await using origin = await startCluster({ clock: "virtual", nodes: 2 });
  await origin.apply(WEB);
  await origin.clock.advance("1h");
  const from = await origin.snapshot();
  await using a = await startCluster({ from });
  await using b = await startCluster({ from });
  await a.client.delete(apps.Deployments, web);
  await Promise.all([a.clock.advance("10m"), b.clock.advance("10m")]);
  expect(await podsOf(a)).toEqual([]);
  expect(await podsOf(b)).toEqual(await podsOf(origin));
  expect(b.clock.now() - from.takenAt).toBe(600_000);
});

test("each fault takes effect, and ends", async () => {
  await using cluster = await startCluster({ clock: "virtual", nodes: 2 });
  await cluster.apply(WEB);
  const [{ metadata: pod, spec }] = await podsOf(cluster);
  for (const begin of [
    () => cluster.faults.unreadyPod(pod),
    () => cluster.faults.crashPod(pod),
    () => cluster.faults.stopNode(spec.nodeName),
  ]) {
    const fault = await begin();
    await cluster.clock.advance("2m");
    expect(await readyOf(cluster)).toBe(1);
    await fault.end();
    await cluster.clock.advance("6m");
    expect(await readyOf(cluster)).toBe(2);
  }
  expect((await cluster.client.get(core.Pods, pod)).status.containerStatuses[0].restartCount).toBeGreaterThan(1);
});

test("mistakes are named, and a bad manifest applies nothing", async () => {
  await using cluster = await startCluster();
  await expect(cluster.clock.advance("1m")).rejects.toThrow(/clock: "virtual"/);
  await expect(cluster.apply(`${WEB}---\napiVersion: v1\nkind: Nonsense\nmetadata: {name: a}`)).rejects.toThrow(
    /no kind Nonsense/,
  );
  await expect(cluster.apply("missing.yaml")).rejects.toThrow(/no such file/);
  expect(await cluster.client.find(apps.Deployments, web)).toBeUndefined();
  await expect(startCluster({ clock: "virtual", runtime: "process" })).rejects.toThrow(/real time/);
  await expect(startCluster({ runtime: "docker" })).rejects.toThrow(/no runtime "docker"/);
});

test("an object without a namespace is in default, and a watch lasts until the cluster stops", async () => {
  const cluster = await startCluster({ nodes: 0, clock: "virtual" });
  const seen = [];
  const query = { fieldSelector: "metadata.name=note" };
  const watching = cluster.client.watch(core.ConfigMaps, query, ({ type }) => seen.push(type));
  await cluster.clock.advance("1s");
  await cluster.client.create(core.ConfigMaps, { metadata: { name: "note" } });
  expect((await cluster.client.get(core.ConfigMaps, { name: "note" })).metadata.namespace).toBe("default");
  await cluster.client.delete(core.ConfigMaps, { name: "note" });
  await cluster.clock.advance("1s");
  await cluster.stop();
  await watching;
  expect(seen).toEqual(["ADDED", "DELETED"]);
  await expect(cluster.client.list(core.Pods)).rejects.toThrow("The cluster has been stopped.");
});

test("a misspelt option is refused", async () => {
  await expect(startCluster({ node: 3 })).rejects.toThrow('There is no option "node"');
});

test("after stop() the process exits by itself", async () => {
  const script = `
    import { apps, startCluster } from "flotilla";
    const cluster = await startCluster();
    await cluster.apply(${JSON.stringify(WEB)});
    await cluster.waitFor(apps.Deployments, { name: "web" }, ({ status }) => status.readyReplicas === 2);
    await cluster.stop();
    setTimeout(() => process.exit(1), 8000).unref();`;
  const { stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", script]);
  expect(stderr).toBe("");
});
