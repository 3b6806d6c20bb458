import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { replicated } from "../../../test/support/operations.ts";
import { changeSpec, changeTemplate, named, podTemplate, workload } from "../../../test/support/workloads.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import {
  Nodes,
  PersistentVolumeClaims,
  Pods,
  ReplicationControllers,
  ResourceQuotas,
} from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";
import { RoleBindings } from "../../api/types/rbac-v1.ts";
import { formatFindings, why } from "./why.ts";

async function start(nodes = 2) {
  const cluster = await startTestCluster({ nodes });
  const { client, clock } = cluster;
  return {
    ...cluster,
    createPod: (name, template) =>
      client.create(Pods, { metadata: named(name), spec: podTemplate(name, template).spec }),
    async ask(target, asker = client) {
      await clock.advance(1000);
      return formatFindings((await why(asker, { target, clock })).findings).join("\n");
    },
  };
}

const HUNGRY = { container: { resources: { requests: { cpu: "40" } } } };
const UNPULLABLE = { image: "app:bad", simulate: { "pull-failure": "true" } };

test("a pending pod is explained node by node, or in the scheduler's words to one who may not see nodes", async () => {
  const { client, clientAs, createPod, ask } = await start();
  const [first, second] = (await client.list(Nodes)).items.map(({ metadata }) => metadata.name);
  await changeSpec(client, Nodes, second, { taints: [{ key: "gpu", effect: "NoSchedule" }] });
  await createPod("big", HUNGRY);
  expect((await ask("pod/big")).split("\n")).toEqual([
    "Pod big is pending: it has no node.",
    expect.stringContaining("  0/2 nodes are available"),
    expect.stringMatching(`^    ${first}: Insufficient cpu \\(.*40.*\\)$`),
    expect.stringMatching(`^    ${second}: .*gpu.*; Insufficient cpu`),
  ]);
  const roleRef = { apiGroup: RoleBindings.group, kind: "ClusterRole", name: "view" };
  await client.create(RoleBindings, { metadata: named("view"), roleRef, subjects: [{ kind: "User", name: "ann" }] });
  expect(await ask("pod/big", clientAs("ann"))).toMatch(/The scheduler says: 0\/2 nodes.*\nThere may be more: .*nodes/);
});

test("many nodes with the same reason share a line", async () => {
  const { client, createPod, ask } = await start(0);
  for (let index = 10; index < 35; index++) await client.create(Nodes, { metadata: { name: `n${index}` } });
  await createPod("big", HUNGRY);
  expect(await ask("pod/big")).toMatch(/available.*\n {4}n10, n11, n12 and 22 more: .*Insufficient cpu[^\n]*$/);
});

test("missing things are named", async () => {
  const { client, createPod, ask } = await start();
  const container = { volumeMounts: [{ name: "v", mountPath: "/v" }] };
  await createPod("a", { container, volumes: [{ name: "v", configMap: { name: "settings" } }] });
  await createPod("b", { volumes: [{ name: "v", persistentVolumeClaim: { claimName: "data" } }] });
  await createPod("c", { schedulingGates: [{ name: "example.com/budget" }] });
  const spec = {
    storageClassName: "fast",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  };
  await client.create(PersistentVolumeClaims, { metadata: named("data"), spec });
  expect(await ask("pod/a")).toContain("  ConfigMap settings, which it refers to, does not exist.");
  expect(await ask("pod/b")).toContain("  PersistentVolumeClaim data has no volume of the class fast.");
  expect(await ask("pod/c")).toContain("example.com/budget");
});

test.each([Deployments, StatefulSets, DaemonSets, DeploymentConfigs])(
  "a stuck $kind leads to its pod",
  async (type) => {
    const { client, ask } = await start();
    const manifest = type === DeploymentConfigs ? replicated("web", 1) : workload("web");
    await client.create(type, manifest);
    expect(await ask(`${type.plural}/web`)).toBe("");
    await changeTemplate(client, type, "web", UNPULLABLE);
    expect(await ask(`${type.plural}/web`)).toMatch(
      /^\w+ web has .*\n {2}Pod web-\S+ is not ready: container main .*Pull/,
    );
  },
);

test("a DeploymentConfig that has given up says so", async () => {
  const { client, clock, ask } = await start();
  const strategy = { rollingParams: { timeoutSeconds: 2 } };
  await client.create(DeploymentConfigs, replicated("web", 1, UNPULLABLE, { strategy }));
  await clock.advance(5000);
  expect(await ask("dc/web")).toMatch(/no new pod became available.*\n.*Change the template to try again/);
});

test.each([Deployments, ReplicaSets, StatefulSets, ReplicationControllers])(
  "a quota holds a $kind up",
  async (type) => {
    const { client, clock, ask } = await start();
    await client.create(ResourceQuotas, { metadata: named("small"), spec: { hard: { pods: "1" } } });
    await clock.settle();
    await client.create(
      type,
      type === ReplicationControllers ? replicated("web", 2) : workload("web", { replicas: 2 }),
    );
    expect(await ask(`${type.plural}/web`)).toMatch(
      /has 1 of 2 pods ready.*\n.*exceeded quota.*\n {2}ResourceQuota small does not allow another pod.\n {4}pods: 1 of 1 used$/,
    );
  },
);

test("pods with the same trouble are explained once, and holds that are on purpose are named", async () => {
  const { client, ask } = await start();
  await client.create(Deployments, workload("web", { replicas: 3 }, { simulate: { "exit-code": "7" } }));
  expect(await ask("deploy/web")).toMatch(/code 7[^\n]*\n {2}Likewise web-\S+, web-\S+\.$/);
  await changeSpec(client, Deployments, "web", { paused: true });
  expect(await ask("deploy/web")).toMatch(/^Deployment web is paused/);

  await client.create(
    StatefulSets,
    workload("db", { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } }),
  );
  await ask("sts/db");
  await changeTemplate(client, StatefulSets, "db", { image: "app:2" });
  expect(await ask("sts/db")).toMatch(/^StatefulSet db has 1 pod of an older version: its partition/);
});

test("a partition counts from the first ordinal, and an idle Job and a spent budget say why", async () => {
  const { client, clock, ask } = await start();
  const spec = { replicas: 2, ordinals: { start: 5 }, updateStrategy: { rollingUpdate: { partition: 1 } } };
  await client.create(StatefulSets, workload("db", spec));
  await clock.settle();
  await changeTemplate(client, StatefulSets, "db", { image: "app:2" });
  expect(await ask("sts/db")).toContain("numbered below 6");
  const selector = { matchLabels: { app: "db" } };
  await client.create(PodDisruptionBudgets, { metadata: named("db"), spec: { selector, minAvailable: 2 } });
  expect(await ask("pdb/db")).toContain("InsufficientPods");
  const template = podTemplate("idle", { restartPolicy: "Never" });
  await client.create(Jobs, { metadata: named("idle"), spec: { parallelism: 0, template } });
  expect(await ask("job/idle")).toContain("parallelism is 0");
});

test("a daemon's pod is explained in full only on its own node", async () => {
  const { client, ask } = await start();
  await client.create(DaemonSets, workload("agent", {}, { container: { resources: { requests: { cpu: "99" } } } }));
  const lines = (await ask("ds/agent")).split("\n").filter((line) => /node-\d:/.test(line));
  expect(lines.map((line) => line.includes("Insufficient cpu")).sort()).toEqual([false, true]);
});

test("a CronJob leads to its Job, and that to its pod", async () => {
  const { client, clock, ask } = await start();
  const template = podTemplate("tick", { restartPolicy: "Never", simulate: { "exit-code": "3" } });
  const jobTemplate = { spec: { backoffLimit: 0, template } };
  await client.create(CronJobs, { metadata: named("tick"), spec: { schedule: "* * * * *", jobTemplate } });
  await clock.advance(65_000);
  expect(await ask("cj/tick")).toMatch(
    /^Job tick-\d+ has failed: BackoffLimitExceeded.*\n {2}Pod .* exited with code 3/,
  );
});
