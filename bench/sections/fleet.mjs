import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, readKubeconfig } from "../api.mjs";
import { FLOTILLA, startFlotilla, startKubernetes, withServer } from "../servers.mjs";
import { table } from "../table.mjs";
import { inParallel, median, medians, seconds, until } from "../timing.mjs";
import { deployment, namespace } from "../workloads.mjs";

const SAMPLES = 15;
/** Between samples, so that each finds the hub at rest. */
const PAUSE_MS = 500;
const IDLE_MS = 5000;
const BULK = 100;
const WRITERS = 10;
const MANY_MEMBERS = 100;
const DEPLOYMENTS = "/apis/apps/v1/namespaces/fleet/deployments";
const BULK_NAMES = Array.from({ length: BULK }, (_, index) => `bulk-${index}`);

function create(hub, name, replicas) {
  const spec = { containers: [{ name: "web", image: "127.0.0.1:5000/web:1" }] };
  return hub.send("POST", DEPLOYMENTS, deployment(name, replicas, spec));
}

const createBulk = (hub, replicas) => inParallel(BULK, WRITERS, (index) => create(hub, BULK_NAMES[index], replicas));

async function copyDeploymentsEverywhere(hub) {
  await namespace(hub, "fleet");
  await hub.send("POST", "/apis/policy.karmada.io/v1alpha1/namespaces/fleet/propagationpolicies", {
    apiVersion: "policy.karmada.io/v1alpha1",
    kind: "PropagationPolicy",
    metadata: { name: "all" },
    spec: {
      resourceSelectors: [{ apiVersion: "apps/v1", kind: "Deployment" }],
      placement: { replicaScheduling: { replicaSchedulingType: "Duplicated" } },
    },
  });
}

/** Keeps, for each Deployment, its replicas and when that count was first seen. */
async function watchReplicas(api) {
  const sightings = new Map();
  await api.follow(DEPLOYMENTS, ({ object: { metadata, spec } }) => {
    if (sightings.get(metadata.name)?.replicas === spec.replicas) return;
    sightings.set(metadata.name, { replicas: spec.replicas, atMs: performance.now() });
  });
  return sightings;
}

async function timePropagation(hub, members) {
  await copyDeploymentsEverywhere(hub);
  const seen = await Promise.all(members.map(watchReplicas));

  async function msUntilEverywhere(names, replicas, act) {
    const began = performance.now();
    await act();
    const sightings = () => seen.flatMap((member) => names.map((name) => member.get(name)));
    await until(`${names[0]} in every member`, () => sightings().every((each) => each?.replicas === replicas), 300, 20);
    return Math.max(...sightings().map(({ atMs }) => atMs)) - began;
  }

  async function medianMs(replicas, act) {
    const times = [];
    for (let index = 0; index < SAMPLES; index++) {
      await sleep(PAUSE_MS);
      times.push(await msUntilEverywhere([`one-${index}`], replicas, () => act(`one-${index}`)));
    }
    return median(times);
  }

  const scale = (name) =>
    hub.send("PATCH", `${DEPLOYMENTS}/${name}/scale`, { spec: { replicas: 2 } }, "application/merge-patch+json");
  await msUntilEverywhere(["warm-up"], 1, () => create(hub, "warm-up", 1));
  const createMs = await medianMs(1, (name) => create(hub, name, 1));
  const scaleMs = await medianMs(2, scale);
  await sleep(PAUSE_MS);
  return { createMs, scaleMs, bulkMs: await msUntilEverywhere(BULK_NAMES, 0, () => createBulk(hub, 0)) };
}

function measureFleet() {
  return withServer(startFlotilla("hub", "--runtime", "simulated"), async (hub) => {
    const members = [];
    for (const [index, name] of ["eu", "us", "ap"].entries()) {
      const member = await startKubernetes(index);
      members.push(member);
      const files = ["--kubeconfig", hub.kubeconfig, "--member-kubeconfig", member.kubeconfig];
      execFileSync(process.execPath, [FLOTILLA, "join", name, ...files]);
    }
    await sleep(IDLE_MS);
    const idleMb = hub.memoryMb();
    const figures = await timePropagation(
      hub.api,
      members.map(({ api }) => api),
    );
    await hub.stop();
    for (const member of members) await member.stop();
    return { ...figures, idleMb };
  });
}

/** A hub whose members are three Kubernetes control planes, timed by a watch on each member. */
export async function fleet({ rounds }) {
  const [{ createMs, scaleMs, bulkMs, idleMb }] = await medians(rounds, measureFleet);
  const rows = [
    ["Create to present in all, ms", createMs],
    ["Scale to seen in all, ms", scaleMs],
    [`${BULK} Deployments in all, s`, bulkMs / 1000],
    ["Idle memory of the hub, MB", idleMb],
  ];
  return table(["Three Kubernetes members", "Flotilla"], rows);
}

/** Many members in the hub's process. It has converged when the hub reports every copy's pod ready. */
export function manyMembers() {
  const names = Array.from({ length: MANY_MEMBERS }, (_, index) => `m${index}`);
  return withServer(startFlotilla("hub", "--runtime", "simulated", "--members", names.join(",")), async (hub) => {
    const startedMb = hub.memoryMb();
    await copyDeploymentsEverywhere(hub.api);
    const ready = new Set();
    await hub.api.follow(DEPLOYMENTS, ({ object: { metadata, status } }) => {
      if (status?.readyReplicas === MANY_MEMBERS) ready.add(metadata.name);
    });
    const took = await seconds(async () => {
      await createBulk(hub.api, 1);
      await until("every copy to be ready", () => ready.size === BULK, 1200, 100);
    });
    const last = connect(readKubeconfig(join(hub.dir, "members", names.at(-1), "kubeconfig")));
    const { items } = await last.get("/api/v1/namespaces/fleet/pods?fieldSelector=status.phase%3DRunning");
    last.close();
    if (items.length !== BULK) throw new Error(`the last member runs ${items.length} pods`);
    const rows = [
      ["Start, s", hub.startMs / 1000],
      ["Memory once started, MB", startedMb],
      [`${BULK} Deployments ready in all, s`, took],
      ["Peak memory, MB", hub.peakMb()],
      ["CPU, s", hub.cpuSeconds()],
    ];
    return table([`${MANY_MEMBERS} local members`, "Flotilla"], rows);
  });
}
