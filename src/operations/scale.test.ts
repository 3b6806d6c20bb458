import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { finished, replicated, simulate, slowStart } from "../../test/support/operations.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  imageOf,
  named,
  podTemplate,
  workload,
} from "../../test/support/workloads.ts";
import { resourceType } from "../api/resource-type.ts";
import { CustomResourceDefinitions } from "../api/types/apiextensions-v1.ts";
import { DaemonSets, Deployments, StatefulSets } from "../api/types/apps-v1.ts";
import { Jobs } from "../api/types/batch-v1.ts";
import { Pods, ReplicationControllers } from "../api/types/core-v1.ts";
import { Client } from "../client/client.ts";
import { scale } from "./scale.ts";
import { wait } from "./wait/wait.ts";

const target = "deploy/web";

async function start(template) {
  const cluster = await startTestCluster({ nodes: 2 });
  const { client, clock } = cluster;
  await client.create(Deployments, workload("web", { replicas: 2 }, template));
  await clock.settle();
  const run = (operation, options, through = client) =>
    finished(clock, operation(through, { target, clock, ...options }));
  return { ...cluster, run };
}

test("preconditions name what was expected and what was found, and a dry run changes nothing", async () => {
  const { client, run } = await start();
  const { resourceVersion } = (await client.get(Deployments, named("web"))).metadata;
  await expect(run(scale, { replicas: 5, currentReplicas: 0 })).rejects.toThrow("count to be 0, but it is 2");
  await expect(run(scale, { replicas: 5, resourceVersion: "1" })).rejects.toThrow(`be 1, but it is ${resourceVersion}`);
  await expect(run(scale, { replicas: 1, target: "cm/web" })).rejects.toThrow("no scale subresource");
  await expect(run(scale, { replicas: 1, target: "web" })).rejects.toThrow("is not KIND/NAME");
  await expect(run(scale, { replicas: 1, target: "nothing/web" })).rejects.toThrow('no kind "nothing"');
  await run(scale, { replicas: 9, dryRun: true, wait: true });
  const result = await run(scale, { replicas: 0, currentReplicas: 2, resourceVersion, wait: true });
  expect(result).toEqual({ target: "deployment/web", previousReplicas: 2, replicas: 0 });
  expect(await activePods(client)).toEqual([]);
});

test("only a conflict is retried, and the preconditions are checked again", async () => {
  const { client, server, run } = await start();
  const transport = server.transportFor({ name: "admin", groups: ["system:masters"] }, "test");
  let writes = 0;
  const racingWith = (spec, writer = transport) => {
    writes = 0;
    const call = async (request) => {
      if (request.verb === "update" && writes++ === 0) await changeSpec(client, Deployments, "web", spec);
      return (request.verb === "update" ? writer : transport).call(request);
    };
    return new Client({ call, raw: (request) => transport.raw(request) });
  };
  await run(scale, { replicas: 3, currentReplicas: 2 }, racingWith({ revisionHistoryLimit: 3 }));
  expect(writes).toBeGreaterThan(1);
  await expect(run(scale, { replicas: 4, currentReplicas: 3 }, racingWith({ replicas: 1 }))).rejects.toThrow("it is 1");
  const outsider = server.transportFor({ name: "outsider", groups: [] }, "test");
  const refused = run(scale, { replicas: 4 }, racingWith({}, outsider));
  await expect(refused).rejects.toMatchObject({ code: 403 });
  expect(writes).toBe(1);
});

test("a restart starts a pod's settling again", async () => {
  const { client, clock } = await start();
  const startMs = clock.nowMs();
  const scaling = scale(client, { target, replicas: 3, settleMs: 30_000, clock });
  await clock.advance(20_000);
  const [pod] = await activePods(client);
  await simulate(client, pod, "exit-code", "1");
  await clock.settle();
  await simulate(client, pod, "exit-code", null);
  await finished(clock, scaling);
  const [{ restartCount, state }] = (await client.get(Pods, pod.metadata)).status.containerStatuses;
  expect(restartCount).toBeGreaterThan(0);
  expect(clock.nowMs() - startMs).toBeGreaterThanOrEqual(50_000);
  expect(clock.nowMs() - Date.parse(state.running.startedAt)).toBe(31_000);
});

test("a timeout says which pods held it up, and why", async () => {
  const { run } = await start({ nodeSelector: { disk: "ssd" } });
  const progress = [];
  const scaling = run(scale, { replicas: 1, timeoutMs: 5000, onProgress: (line) => progress.push(line) });
  await expect(scaling).rejects.toThrow(/^Timed out after 5s: .* 0 of 1 pod ready.\n {2}pod web-\S+ has no node: 0\/2/);
  expect(progress.at(-1)).toBe("deployment/web has 0 of 1 pod ready");
});

test.each([
  ["is aborted", (_, stopping) => stopping.abort(new Error("enough")), "enough"],
  ["is overruled", (client) => changeSpec(client, Deployments, "web", { replicas: 1 }), "Someone else has scaled"],
  ["loses its object", (client) => client.delete(Deployments, named("web")), "was deleted"],
])("a wait that %s ends at once", async (_, interfere, message) => {
  const { client, clock } = await start(slowStart(60));
  const stopping = new AbortController();
  const outcome = scale(client, { target, replicas: 3, wait: true, clock, signal: stopping.signal }).catch(String);
  await clock.advance(1000);
  await interfere(client, stopping);
  expect(await outcome).toContain(message);
});

test.each([Deployments, StatefulSets, DaemonSets])("wait sees a $kind's rollout through", async (type) => {
  const { client, clock, run } = await start();
  await client.create(type, workload("app", type === DaemonSets ? {} : { replicas: 2 }));
  await clock.settle();
  await changeTemplate(client, type, "app", { image: "app:2", ...slowStart(3) });
  expect(await run(wait, { target: `${type.kind}/app` })).toMatchObject({ ready: 2 });
  const pods = (await activePods(client)).filter(({ metadata }) => metadata.labels.app === "app");
  expect(pods.map((pod) => [imageOf(pod), pod.status.containerStatuses[0].ready])).toEqual(
    Array(2).fill(["app:2", true]),
  );
});

test("wait follows a Job to its end, good or bad", async () => {
  const { client, run } = await start();
  for (const code of ["0", "3"]) {
    const template = podTemplate("job", { restartPolicy: "Never", simulate: { "run-time": "3s", "exit-code": code } });
    await client.create(Jobs, { metadata: named(`exit-${code}`), spec: { backoffLimit: 0, template } });
  }
  await run(wait, { target: "job/exit-0" });
  expect((await client.get(Jobs, named("exit-0"))).status.succeeded).toBe(1);
  await expect(run(wait, { target: "job/exit-3" })).rejects.toThrow("has failed: BackoffLimitExceeded");
});

test("a custom kind is scaled, and waited for through its selector", async () => {
  const { client, clock } = await start();
  const Pools = resourceType({ group: "example.com", version: "v1", kind: "Pool", plural: "pools", namespaced: true });
  const paths = {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
    labelSelectorPath: ".status.pods",
  };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema, subresources: { scale: paths } }];
  const spec = { group: Pools.group, scope: "Namespaced", names: { kind: "Pool", plural: "pools" }, versions };
  await client.create(CustomResourceDefinitions, { metadata: { name: "pools.example.com" }, spec });
  await clock.settle();
  await client.create(Pools, { metadata: named("p"), spec: { size: 0 }, status: { size: 2, pods: "app=pool" } });
  await client.create(ReplicationControllers, replicated("pool", 2, slowStart(7)));
  const startMs = clock.nowMs();
  await finished(clock, scale(client, { target: "pool/p", replicas: 2, wait: true, clock }));
  expect((await client.get(Pools, named("p"))).spec.size).toBe(2);
  expect(clock.nowMs() - startMs).toBeGreaterThanOrEqual(7000);
});
