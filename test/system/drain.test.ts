import { expect, test } from "vitest";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { HorizontalPodAutoscalers } from "../../src/api/types/autoscaling-v2.ts";
import { Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { PodDisruptionBudgets } from "../../src/api/types/policy-v1.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { isPodReady } from "../../src/rules/pod-status.ts";
import { runCli, startCli } from "../support/cli.ts";
import { watchBounds } from "../support/rollout-bounds.ts";
import { activePods, eventsOf, named, podTemplate, workload } from "../support/workloads.ts";
import { eventually } from "./support/host.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

// The whole real control plane. Its nodes are only objects, so the test does the kubelet's part.

const setStatus = (client, type, ref, status) =>
  client.patch(type, ref, { type: "merge", body: { status } }, { subresource: "status" });
const READY = { conditions: [{ type: "Ready", status: "True", lastTransitionTime: "2020-01-01T00:00:00Z" }] };

async function addNode(client, name) {
  await client.create(Nodes, { metadata: { name } });
  await setStatus(client, Nodes, { name }, { ...READY, capacity: { pods: "10" }, allocatable: { pods: "10" } });
  await eventually(async () => expect((await client.get(Nodes, { name })).spec.taints).toBeUndefined());
}

/** Starts the pods that have a node, and finishes off those that are being deleted. */
async function actAsKubelet(client) {
  for (const pod of (await client.list(Pods)).items.filter(({ spec }) => spec.nodeName)) {
    if (pod.metadata.deletionTimestamp) await client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
    else if (!isPodReady(pod)) await setStatus(client, Pods, pod.metadata, { phase: "Running", ...READY });
  }
}

test("on real Kubernetes, a drain that is killed and run again keeps a lone replica up", async () => {
  const { client, kubeconfig, signal } = await startRealApiServer([], { withControllers: true });
  await addNode(client, "a");
  await client.create(Deployments, workload("web", { replicas: 1 }));
  const budget = { minAvailable: 1, selector: { matchLabels: { app: "web" } } };
  await client.create(PodDisruptionBudgets, { metadata: named("web"), spec: budget });
  const limits = {
    minReplicas: 1,
    maxReplicas: 1,
    scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
  };
  await client.create(HorizontalPodAutoscalers, { metadata: named("web"), spec: limits });
  await eventually(async () => {
    await actAsKubelet(client);
    expect((await client.get(Deployments, named("web"))).status.availableReplicas).toBe(1);
  });
  await client.create(Pods, { metadata: named("bare"), spec: podTemplate("bare", { nodeName: "a" }).spec });
  await addNode(client, "b");
  const bounds = await watchBounds({ client, clock: systemClock, signal }, "app=web");
  const command = ["drain", "node/a", "--kubeconfig", kubeconfig];

  expect((await runCli([...command, "--dry-run"])).stdout).toMatch(/^Cannot be replaced first.*\n {2}default\/bare: /);
  expect((await client.get(Nodes, { name: "a" })).spec.unschedulable).toBeUndefined();

  const killed = startCli(command);
  await eventually(() => expect(killed.output.stderr).toContain("waiting for 1 replacement"));
  await killed.stop("SIGKILL");
  expect((await client.get(Deployments, named("web"))).spec.replicas).toBe(2);

  const again = startCli([...command, "-o", "json"]);
  await eventually(async () => {
    await actAsKubelet(client);
    expect(again.child.exitCode).not.toBeNull();
  });
  const { code, stdout, stderr } = await again.done;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).pods.map(({ action }) => action)).toEqual(["interrupt", "replace"]);
  expect((await client.get(Deployments, named("web"))).spec.replicas).toBe(1);
  expect((await client.get(HorizontalPodAutoscalers, named("web"))).spec).toMatchObject(limits);
  await eventually(async () => expect((await activePods(client)).map(({ spec }) => spec.nodeName)).toEqual(["b"]));
  expect(bounds.fewestAvailable).toBe(1);
  expect(await eventsOf(client, "a")).toContain("DrainFinished: Drained a");
});
