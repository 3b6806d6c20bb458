import { describe, expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { controllerSizes, finished, replicated, slowStart } from "../../../test/support/operations.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import { activePods, imageOf, listed, named } from "../../../test/support/workloads.ts";
import { controllerOf } from "../../api/object.ts";
import { Pods, ReplicationControllers, Services } from "../../api/types/core-v1.ts";
import { Client } from "../../client/client.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { randomBelow, seededRandom } from "../../environment/random.ts";
import { rollingUpdate } from "./rolling-update.ts";

const image = "127.0.0.1:5000/app:2";
const manifestOf = (name, replicas, template) => {
  const { spec } = replicated("web", replicas, template);
  return { apiVersion: "v1", kind: "ReplicationController", metadata: { name }, spec };
};

async function start() {
  const cluster = await startTestCluster({ nodes: 1 });
  const { client, clock, server } = cluster;
  const transport = server.transportFor({ name: "admin", groups: ["system:masters"] }, "test");
  const update = (options, through = client) =>
    finished(clock, rollingUpdate(through, { name: "web", clock, ...options }));
  return {
    ...cluster,
    update,
    /** Starts again from one controller, `web`, whose pods have all settled. */
    async reset(replicas, template) {
      await client.deleteAll(ReplicationControllers, { namespace: "default" }, { propagationPolicy: "Background" });
      await clock.settle();
      await client.create(ReplicationControllers, replicated("web", replicas, template));
      await clock.advance(template ? 10_000 : 0);
    },
    /** Runs an update that dies just after its nth write has landed. False if it made fewer writes than that. */
    async killAfter(writes, options) {
      let made = 0;
      const call = async (request) => {
        const answer = await transport.call(request);
        const isWrite = !["get", "list"].includes(request.verb) && !request.options.dryRun;
        if (isWrite && ++made === writes) throw new Error("killed");
        return answer;
      };
      const mortal = new Client({ call, watch: (...args) => transport.watch(...args), raw: transport.raw });
      await update(options, mortal).catch((error) => expect(error.message).toBe("killed"));
      await clock.settle();
      return made === writes;
    },
  };
}

/** All that should be the same however an update got to its end. */
async function endState(client) {
  const plain = (name) => name.replace(/-[0-9a-f]{10}$/, "-HASH");
  const controllers = (await listed(client, ReplicationControllers)).map(({ metadata, spec }) => {
    const labelKeys = Object.keys(spec.template.metadata.labels).sort();
    return `${plain(metadata.name)} ${spec.replicas} ${labelKeys} ${Object.keys(metadata.annotations ?? {})}`.trim();
  });
  const pods = (await listed(client, Pods)).map((pod) => `${plain(controllerOf(pod)?.name ?? "")} ${imageOf(pod)}`);
  return { controllers, pods };
}

const MODES = [
  { title: "rename", options: { image }, owner: "web", left: [] },
  { title: "delete", options: { image, newName: "web2" }, owner: "web2", left: [] },
  { title: "delete, with one name", options: { image, cleanup: "delete" }, owner: "web-HASH", left: [] },
  {
    title: "preserve",
    options: { image, newName: "web2", cleanup: "preserve" },
    owner: "web2",
    left: ["web 0 app,deployment flotilla.dev/replaced-by"],
  },
  {
    title: "rename, from a file",
    options: { manifest: manifestOf("web", 2, { image: "app:2" }) },
    owner: "web",
    left: [],
  },
];

describe.each(MODES)("$title", ({ options, owner, left }) => {
  test("killed after each of its writes, it resumes to the same end and starts no pod twice", async () => {
    const cluster = await start();
    let writes = 1;
    for (let wasKilled = true; wasKilled; writes++) {
      await cluster.reset(2);
      const round = childLifetime(cluster.signal);
      const seen = await watchBounds({ ...cluster, signal: round.signal }, "app=web");
      const started = new Set();
      const { resourceVersion } = await cluster.client.list(Pods);
      const note = ({ type, object }) => type === "ADDED" && started.add(object.metadata.uid);
      void cluster.client.watch(Pods, { resourceVersion }, note, round.signal);

      wasKilled = await cluster.killAfter(writes, options);
      await cluster.update(options);
      await cluster.clock.settle();
      expect(await endState(cluster.client), `after write ${writes}`).toEqual({
        controllers: [...left, `${owner} 2 app,deployment`],
        pods: [`${owner} app:2`, `${owner} app:2`],
      });
      expect([started.size, seen.mostPods, seen.fewestAvailable], `after write ${writes}`).toEqual([2, 3, 2]);
      round.abort();
    }
    expect(writes).toBeGreaterThan(12);
  });
});

test("after any write it refuses another image, and rolls back unless the old controller has gone", async () => {
  const cluster = await start();
  const { client, update } = cluster;
  const outcomes = [];
  for (let writes = 1; writes <= 13; writes++) {
    await cluster.reset(2);
    const { uid } = (await client.get(ReplicationControllers, named("web"))).metadata;
    const seen = await watchBounds(cluster, "app=web");
    await cluster.killAfter(writes, { image });
    await expect(update({ image: "127.0.0.1:5000/app:3" })).rejects.toThrow(
      /web to web-\w+ \(.*app:2\) is in progress/,
    );
    if ((await client.find(ReplicationControllers, named("web")))?.metadata.uid !== uid) {
      await expect(update({ rollback: true })).rejects.toThrow("has been deleted");
      outcomes.push("too late");
      await update({ image });
      continue;
    }
    // The rollback is killed too, at another point each time.
    const isDone = !(await cluster.killAfter(1 + (writes % 4), { rollback: true }));
    const isMarked = (await endState(client)).controllers.join().includes("kubectl");
    if (!isDone && isMarked) await update({ rollback: true });
    await cluster.clock.settle();
    const { controllers, pods } = await endState(client);
    expect(controllers).toEqual([expect.stringMatching(/^web 2 app(,deployment)?$/)]);
    expect(pods).toEqual(["web app:1", "web app:1"]);
    expect([seen.mostPods <= 3, seen.fewestAvailable]).toEqual([true, 2]);
    outcomes.push("rolled back");
  }
  expect(outcomes).toEqual([...Array(10).fill("rolled back"), ...Array(3).fill("too late")]);
});

test.each([1, 2, 3, 4, 5, 6])("it stays within its bounds (seed %i)", async (seed) => {
  const random = seededRandom(seed * 7919);
  const replicas = 1 + randomBelow(random, 9);
  const [surge, unavailable] = [randomBelow(random, 3) * 20, 10 + randomBelow(random, 5) * 10];
  const cluster = await start();
  await cluster.reset(replicas, { ...slowStart(2), simulate: { "stop-time": "3s" } });
  const seen = await watchBounds(cluster, "app=web", { minReadySeconds: 3 });
  await cluster.update({ image, maxSurge: `${surge}%`, maxUnavailable: `${unavailable}%`, settleMs: 3000 });

  const extra = Math.ceil((replicas * surge) / 100);
  const missing = Math.floor((replicas * unavailable) / 100) || Number(extra === 0);
  expect(seen.mostPods).toBeLessThanOrEqual(replicas + extra);
  expect(seen.fewestAvailable).toBe(replicas - missing);
  expect((await activePods(cluster.client)).map(imageOf)).toEqual(Array(replicas).fill("app:2"));
});

test("a version that never starts times out naming its pod, costs no old pod, and can be rolled back", async () => {
  const { client, reset, update } = await start();
  await reset(3);
  const manifest = manifestOf("web2", 5, { image: "app:2", simulate: { "pull-failure": "true" } });
  await expect(update({ manifest, timeoutMs: 5000 })).rejects.toThrow(
    /Timed out after 5s.*\n {2}pod web2-\w+ .*Pull[\s\S]*web --rollback/,
  );
  expect(await controllerSizes(client)).toEqual({ web: 3, web2: 3 });
  await expect(update({ manifest: manifestOf("web2", 5, { image: "app:2" }) })).rejects.toThrow("in progress");
  await expect(update({ name: "web2", image: "127.0.0.1:5000/app:3" })).rejects.toThrow("still in progress");
  expect(await update({ rollback: true })).toEqual({ outcome: "rolled-back", name: "web", replicas: 3 });
  expect(await controllerSizes(client)).toEqual({ web: 3 });
});

test("old pods that are not ready do not hold it up", async () => {
  const { client, reset, update } = await start();
  await reset(3, { simulate: { ready: "false" } });
  await update({ manifest: manifestOf("web2", undefined, { image: "app:2" }) });
  expect(await controllerSizes(client)).toEqual({ web2: 3 });
});

test("a preserved controller can be returned to, and a renamed one updated again", async () => {
  const { client, reset, update } = await start();
  await reset(2);
  await update({ image, newName: "web2", cleanup: "preserve", deploymentLabelKey: "track" });
  await update({ newName: "web2", rollback: true });
  expect(await endState(client)).toMatchObject({ controllers: ["web 2 app,track"] });
  await update({ image, cleanup: "preserve", deploymentLabelKey: "track" });
  await update({ name: "rc/web", rollback: true });
  expect(await endState(client)).toEqual({ controllers: ["web 2 app,track"], pods: ["web app:1", "web app:1"] });
  for (const next of [image, "127.0.0.1:5000/app:1"]) await update({ image: next });
  expect((await activePods(client)).map(imageOf)).toEqual(["app:1", "app:1"]);
});

test("a dry run, and a request that is refused, change nothing", async () => {
  const { client, reset, update } = await start();
  await reset(2);
  await client.create(ReplicationControllers, replicated("other", 0));
  await client.create(Services, {
    metadata: named("front"),
    spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
  });
  const before = await endState(client);
  expect(await update({ image, dryRun: true })).toEqual({ outcome: "updated", name: "web", replicas: 2 });
  const refusals = [
    [{}, "exactly one of"],
    [{ image, rollback: true }, "exactly one of"],
    [{ image, name: "absent" }, 'no ReplicationController "absent"'],
    [{ image, newName: "other" }, "already exists"],
    [{ image, container: "side" }, 'no container "side"'],
    [{ image, maxSurge: "0%" }, "cannot both be 0"],
    [{ image, maxSurge: -1 }, "a count or a percentage"],
    [{ image, deploymentLabelKey: "a b" }, "not a label key"],
    [{ image, deploymentLabelKey: "app" }, "Service front selects these pods by the label app"],
    [{ image, name: "deployment/web" }, "is for ReplicationControllers"],
    [{ manifest: { kind: "Pod" } }, "must be a v1 ReplicationController"],
    [{ manifest: manifestOf("web2", 1, { restartPolicy: "Never" }) }, "restartPolicy"],
    [{ rollback: true }, "no update of web is in progress"],
  ];
  for (const [options, message] of refusals) await expect(update(options)).rejects.toThrow(message);
  expect(await endState(client)).toEqual(before);
});
