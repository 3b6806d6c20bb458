import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { formatTime } from "../../src/api/time.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Nodes, Pods, ReplicationControllers } from "../../src/api/types/core-v1.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { childLifetime } from "../../src/environment/lifetime.ts";
import { runCli, startCli } from "../support/cli.ts";
import { controllerSizes, replicated } from "../support/operations.ts";
import { watchBounds } from "../support/rollout-bounds.ts";
import { activePods, changeTemplate, imageOf, listed, podTemplate, workload } from "../support/workloads.ts";
import { eventually, FLOTILLA, SANDBOX_IMAGE, startHost, startKubernetes } from "./support/host.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

// The built commands against the real API server, controller manager and scheduler.

/** One node on which every pod becomes ready at once, unless its image is `app:bad`. */
async function playKubelet(client, signal) {
  const tolerant = (write) => write.catch((error) => expect(signal.aborted || error.code === 404).toBe(true));
  const report = (type, { metadata }, status) =>
    tolerant(client.patch(type, metadata, { type: "merge", body: { status } }, { subresource: "status" }));

  const node = await client.create(Nodes, { metadata: { name: "n1" } });
  const beat = () =>
    report(Nodes, node, {
      capacity: { cpu: "4", memory: "8Gi", pods: "110" },
      allocatable: { cpu: "4", memory: "8Gi", pods: "110" },
      conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: formatTime(Date.now()) }],
    });
  await beat();
  const heart = setInterval(beat, 5000);
  onTestFinished(() => clearInterval(heart));

  const started = new Set();
  function tend({ type, object: pod }) {
    if (type === "DELETED" || type === "BOOKMARK" || !pod.spec.nodeName) return;
    if (pod.metadata.deletionTimestamp)
      return void tolerant(client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 }));
    if (started.has(pod.metadata.uid)) return;
    started.add(pod.metadata.uid);
    const now = formatTime(Date.now());
    const ready = imageOf(pod) !== "app:bad";
    const state = ready ? { running: { startedAt: now } } : { waiting: { reason: "ImagePullBackOff" } };
    void report(Pods, pod, {
      phase: ready ? "Running" : "Pending",
      conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime: now }],
      containerStatuses: [{ name: "main", image: "app", imageID: "", ready, restartCount: 0, state }],
    });
  }
  void client.watch(Pods, {}, tend, signal);
  return started;
}

test("scale, wait, why and rolling-update work on real Kubernetes", async () => {
  const { client, kubeconfig } = await startRealApiServer([], { withControllers: true });
  const lifetime = childLifetime();
  onTestFinished(() => lifetime.abort());
  const started = await playKubelet(client, lifetime.signal);
  const argumentsOf = (line) => [...line.split(" "), "--kubeconfig", kubeconfig];
  const flotilla = (line) => runCli(argumentsOf(line));
  const succeeds = async (line) => {
    const { code, stdout, stderr } = await flotilla(line);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };

  await client.create(Deployments, workload("shop", { replicas: 1 }));
  const scaled = await succeeds("scale deploy/shop --current-replicas 1 --replicas 3 --settle 1s -o json");
  expect(JSON.parse(scaled)).toEqual({ target: "deployment/shop", previousReplicas: 1, replicas: 3 });
  expect((await activePods(client)).map(({ status }) => status.phase)).toEqual(Array(3).fill("Running"));
  await changeTemplate(client, Deployments, "shop", { image: "app:bad" });
  const stderr = expect.stringMatching(/Timed out after 2s.*\n {2}pod shop-.*ImagePullBackOff/);
  expect(await flotilla("wait deploy/shop --timeout 2s")).toMatchObject({ code: 1, stderr });
  expect(await succeeds("why deploy/shop")).toMatch(/still to bring up to date.\n {2}Pod shop-.*ImagePullBackOff/);
  const { spec } = podTemplate("big", { container: { resources: { requests: { cpu: "5" } } } });
  await client.create(Pods, { metadata: { namespace: "default", name: "big" }, spec });
  expect(await succeeds("why pod/big")).toContain("n1: Insufficient cpu");

  await client.create(ReplicationControllers, replicated("web", 3));
  await succeeds("wait rc/web");
  const startedBefore = started.size;
  const seen = await watchBounds({ client, clock: systemClock, signal: lifetime.signal }, "app=web");
  const update = "rolling-update web --image 127.0.0.1:5000/app:2";
  const doomed = startCli(argumentsOf(`${update} --settle 1s`));
  await vi.waitFor(() => expect(doomed.output.stderr).toContain("from 1 to 2"), { timeout: 30_000, interval: 10 });
  await doomed.stop("SIGKILL");
  const refusal = { code: 1, stderr: expect.stringContaining("app:2) is in progress") };
  expect(await flotilla("rolling-update web --image 127.0.0.1:5000/app:3")).toMatchObject(refusal);
  expect(await succeeds(update)).toBe("Updated: web has 3 pods.\n");
  await succeeds("wait rc/web");
  expect(started.size - startedBefore).toBe(3);

  const file = join(dirname(kubeconfig), "next.json");
  const next = { metadata: { name: "next" }, spec: { template: podTemplate("web", { image: "app:bad" }) } };
  await writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "ReplicationController", ...next }));
  for (const expected of ["Created next", "Resuming"]) {
    const failure = { code: 1, stderr: expect.stringContaining(expected) };
    expect(await flotilla(`rolling-update web -f ${file} --timeout 1s`)).toMatchObject(failure);
  }
  await succeeds("rolling-update web --rollback");
  expect(await controllerSizes(client)).toEqual({ web: 3 });
  expect((await listed(client, ReplicationControllers))[0].metadata.annotations).toBeUndefined();
  const pods = (await activePods(client)).filter(({ metadata }) => metadata.labels?.app === "web");
  expect(pods.map(imageOf)).toEqual(Array(3).fill("app:2"));
  expect(seen).toMatchObject({ mostPods: 4, fewestAvailable: 3 });
});

// The real API server does not proxy to loopback, so this node has a throwaway host with an address of its own.
test("validate reaches a node through the real API server's proxy", async () => {
  const host = await startHost();
  onTestFinished(() => host.stop());
  const { kubectl, kubeconfig } = await startKubernetes(host);
  const flags = ["--kubeconfig", kubeconfig, "--data-dir", `${host.dir}/agent`, "--node-ip", host.address];
  const agent = host.start([...FLOTILLA, "agent", ...flags, "--sandbox-image", SANDBOX_IMAGE]);
  await eventually(() => kubectl("patch", "node", "node-1", "-p", '{"spec":{"podCIDR":"10.250.7.0/24"}}'));
  const validate = (line) => host.run([...FLOTILLA, "validate", "--kubeconfig", kubeconfig, ...line.split(" ")]);

  const healthy = { code: 0, stdout: "The cluster is healthy, with 1 healthy node.\n" };
  expect(await validate("--node-names node-1")).toMatchObject(healthy);
  expect(await validate("--nodes 2 --allow-not-ready 1 --timeout 1ms")).toMatchObject({ code: 2 });
  await agent.kill("SIGKILL");
  const stdout = expect.stringMatching(/node-1: its \/healthz answered 5\d\d: .*refused/);
  expect(await validate("--timeout 1ms")).toMatchObject({ code: 1, stdout });
});
