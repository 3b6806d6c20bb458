import { expect, onTestFinished } from "vitest";
import { Clusters } from "../../src/api/fleet/cluster.ts";
import { PropagationPolicies } from "../../src/api/fleet/policy.ts";
import { ResourceBindings, Works } from "../../src/api/fleet/work.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Pods } from "../../src/api/types/core-v1.ts";
import { serviceAccountUser } from "../../src/apiserver/identity.ts";
import { type LaunchedFleet, launchFleet } from "../../src/cluster/hub.ts";
import { MemberLink } from "../../src/cluster/hub-link.ts";
import { untilAborted } from "../../src/environment/lifetime.ts";
import { createLogger, formatRecord } from "../../src/environment/log.ts";
import { seededRandom } from "../../src/environment/random.ts";
import { VirtualClock } from "../../src/environment/virtual-clock.ts";
import { joinCluster } from "../../src/operations/fleet/join.ts";
import { isPodActive, isPodReady } from "../../src/rules/pod-status.ts";
import { scratchDirectory, startTestCluster } from "./cluster.ts";
import { named, workload } from "./workloads.ts";

/** Placements: a whole copy on each member, or replicas divided by weight. */
export const on = (...clusterNames) => ({ clusterAffinity: { clusterNames } });
export const weighted = (weights) => ({
  ...on(...Object.keys(weights)),
  replicaScheduling: {
    replicaSchedulingType: "Divided",
    replicaDivisionPreference: "Weighted",
    weightPreference: {
      staticWeightList: Object.entries(weights).map(([name, weight]) => ({
        targetCluster: { clusterNames: [name] },
        weight,
      })),
    },
  },
});
export const evenly = (...names) => weighted(Object.fromEntries(names.map((name) => [name, 1])));

/** A Deployment whose pods are ready five seconds after they start. */
export function slowDeployment(name, replicas, { container, ...template } = {}) {
  const readinessProbe = { tcpSocket: { port: 80 }, initialDelaySeconds: 5 };
  return workload(name, { replicas }, { ...template, container: { readinessProbe, ...container } });
}

async function startMember(name, seed, clock) {
  const cluster = await startTestCluster({ clock, seed, nodes: 1 });
  const link = new MemberLink();
  let isHanging = false;
  return {
    ...cluster,
    name,
    /** Returns what reconnects it. */
    cutOff: () => link.cut(),
    /** From now on the hub's requests get no answer. */
    hang: () => {
      isHanging = true;
    },
    kill() {
      link.cut();
      return cluster.stop();
    },
    transport(signal) {
      const account = serviceAccountUser("karmada-cluster", `karmada-${name}`);
      const inner = link.carrying(cluster.server.transportFor(account, "flotilla-hub"));
      const never = () => untilAborted(signal).then(() => Promise.reject(new Error("hung up")));
      return {
        ...inner,
        call: (request) => (isHanging ? never() : inner.call(request)),
        raw: (request) => (isHanging ? never() : inner.raw(request)),
      };
    },
  };
}

/**
 * A hub and joined members of one simulated node each, on one virtual clock. The members outlive the hub, which
 * `stopHub` and `startHub` bring down and up again if `store` is "embedded". Helpers use the namespace `default`.
 */
export async function startTestFleet({ names = ["eu", "us", "ap"], store = "memory", ...options } = {}) {
  const clock = new VirtualClock();
  const dataDir = await scratchDirectory();
  const members = {};
  for (const [index, name] of names.entries()) members[name] = await startMember(name, index + 2, clock);

  const logs = [];
  const printedLevel = process.env.FLOTILLA_TEST_LOG;
  const log = createLogger((record) => {
    logs.push(record);
    if (printedLevel) console.error(formatRecord(record));
  }, printedLevel ?? "warn");
  let starts = 0;
  let running: LaunchedFleet;
  async function startHub() {
    running = await launchFleet({
      environment: { clock, random: seededRandom(500 + ++starts), log },
      dataDir,
      bind: "127.0.0.1",
      port: 0,
      store: { type: store },
      nodes: { count: 0, runtime: "simulated", dataDir },
      members: [],
      freezeObjects: true,
      failoverAfterMs: 60_000,
      localTransport: ({ metadata }, signal) => members[metadata.name]?.transport(signal),
      ...options,
    });
    await clock.settle();
  }
  await startHub();
  onTestFinished(async () => {
    await running.stop();
    expect(logs.filter(({ level }) => level === "error").map(formatRecord)).toEqual([]);
  });
  for (const { name, client, connection } of Object.values(members)) {
    await joinCluster(running.hub.client, client, {
      name,
      clock,
      apiEndpoint: connection.server,
      caBundle: connection.caCertificate,
    });
  }
  await clock.settle();

  const fleet = {
    clock,
    members,
    logs,
    startHub,
    stopHub: () => running.stop(),
    get hub() {
      return running.hub.client;
    },
    /** The administrator's, over HTTPS. */
    get connection() {
      return running.hub.connection;
    },
    async change(type, ref, body) {
      await fleet.hub.patch(type, ref, { type: "merge", body });
      await clock.settle();
    },
    /** Creates a template and a policy of the same name for it. */
    async propagate(type, template, placement, more = {}) {
      const { name } = template.metadata;
      const resourceSelectors = [{ apiVersion: type.apiVersion, kind: type.kind, name }];
      await fleet.hub.create(PropagationPolicies, {
        metadata: named(name),
        spec: { resourceSelectors, placement, ...more },
      });
      await fleet.hub.create(type, template);
      await clock.settle();
    },
    async place(name, placement) {
      await fleet.hub.modify(PropagationPolicies, named(name), (policy) => ({
        ...policy,
        spec: { ...policy.spec, placement },
      }));
      await clock.settle();
    },
    taint: (name, ...taints) => fleet.change(Clusters, { name }, { spec: { taints } }),
    binding: (name) => fleet.hub.find(ResourceBindings, named(name)),
    /** Something of each member's copy, by member. Those that have none, or have stopped, are left out. */
    async copies(type, name, pick) {
      const found = {};
      for (const member of Object.values(members).filter(({ signal }) => !signal.aborted)) {
        const copy = await member.client.find(type, named(name));
        if (copy) found[member.name] = pick(copy);
      }
      return found;
    },
    replicas: (name) => fleet.copies(Deployments, name, ({ spec }) => spec.replicas),
    worksOf: async (name) =>
      (await fleet.hub.list(Works)).items.filter((work) => work.metadata.name.startsWith(`${name}-`)),
    /** Watches every member's pods from now on. The result gives the fewest that have been ready at once. */
    async lowWaterMark() {
      const ready = new Set();
      let fewest = Infinity;
      for (const { name, client, signal } of Object.values(members)) {
        const note = ({ type, object }) => {
          const isServing = type !== "DELETED" && isPodActive(object) && isPodReady(object);
          ready[isServing ? "add" : "delete"](`${name}/${object.metadata.name}`);
          fewest = Math.min(fewest, ready.size);
        };
        void client.watch(Pods, { namespace: "default" }, note, signal);
      }
      await clock.settle();
      fewest = ready.size;
      return () => fewest;
    },
  };
  return fleet;
}
