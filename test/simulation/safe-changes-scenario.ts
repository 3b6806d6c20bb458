import { keyOf } from "../../src/api/object.ts";
import { ConfigMaps, Nodes, Pods, PodTemplates } from "../../src/api/types/core-v1.ts";
import { administrator } from "../../src/apiserver/identity.ts";
import { Client } from "../../src/client/client.ts";
import { sleep } from "../../src/environment/clock.ts";
import { drainNode } from "../../src/operations/drain/node.ts";
import { surgeRecordOf } from "../../src/rules/drain-surge.ts";
import { memoryRefOf, readMemory } from "../../src/rules/rollback-memory.ts";
import { clusterProblems, nameOf } from "./convergence.ts";
import { Faults } from "./faults.ts";
import { Link } from "./link.ts";
import { BAD_IMAGE } from "./machine.ts";
import { APPS } from "./manifests.ts";
import { imageOf, isActive, workloadUidOf } from "./pods.ts";
import { Process } from "./process.ts";
import { startStandardCluster } from "./standard-cluster.ts";
import { NAMESPACE, User } from "./user.ts";

const GUARDS = { "flotilla.dev/auto-rollback": "true", "flotilla.dev/restart-on-config-change": "true" };
const SETTINGS = { namespace: NAMESPACE, name: "settings" };
const ROOMY_NODES = [32, 32, 32];
const RERUN_MS = 2000;
const LONG_RUNNING_APPS = APPS.filter(({ type }) => type.kind !== "Job");

/** Opts every workload in, leaves bad images for auto-rollback to undo, and runs each drain until it succeeds. */
class TrustingUser extends User {
  /** The node that is being drained. */
  draining;
  /** The count that each workload was last given, by its name. */
  replicas = new Map();
  configChangedAt = "";

  constructor(cluster) {
    super(cluster, LONG_RUNNING_APPS);
    const process = new Process(cluster.world, `${cluster.name}/drain`, (context) => this.#keepDraining(link, context));
    const link = new Link(cluster.world, process, cluster);
    process.start();
  }

  get habits() {
    return ["create", "scale", "roll", "rollBadly", "rollBadly", "changeConfig", "drain", "drain"];
  }

  async setUp() {
    await super.setUp();
    await this.cluster.client.create(ConfigMaps, { metadata: SETTINGS, data: { edition: "0" } });
  }

  draft(app) {
    const { metadata, spec } = super.draft(app);
    const volumes = [{ name: "settings", configMap: { name: SETTINGS.name } }];
    this.replicas.set(app.name, spec.replicas);
    const template = { ...spec.template, spec: { ...spec.template.spec, volumes } };
    return { metadata: { ...metadata, annotations: GUARDS }, spec: { ...spec, template } };
  }

  memoryOf(workload) {
    const stored = this.cluster.disk.get(PodTemplates, keyOf({ metadata: memoryRefOf(workload) }));
    return stored && readMemory(stored);
  }

  canRecover(workload) {
    return this.memoryOf(workload) !== undefined;
  }

  /** Never to the very count that a drain has set, which nobody could tell from no change. */
  async scale() {
    const workload = this.dice.pick(this.workloads().filter(({ spec }) => spec.replicas !== undefined));
    const replicas = this.dice.between(1, 5);
    if (workload === undefined || replicas === surgeRecordOf(workload).replicas) return;
    this.announce("scale", `${keyOf(workload)} to ${replicas}`);
    this.replicas.set(workload.metadata.name, replicas);
    await this.patch(this.typeOf(workload), workload, { spec: { replicas } });
  }

  /** Only once the data has been seen, since opting in restarts nothing. */
  async changeConfig() {
    const hasSeen = ({ metadata }) => metadata.annotations["flotilla.dev/config-fingerprints"]?.includes(SETTINGS.name);
    if (!this.workloads().every(hasSeen)) return;
    const { clock, elapsedMs } = this.cluster.world;
    this.announce("change a ConfigMap", SETTINGS.name);
    this.configChangedAt = new Date(clock.nowMs()).toISOString().slice(0, 19);
    await this.patch(ConfigMaps, { metadata: SETTINGS }, { data: { edition: String(elapsedMs) } });
  }

  drain() {
    if (this.draining) return;
    this.draining = this.dice.pick(this.cluster.machines).name;
    this.announce("drain a node", this.draining);
  }

  async #keepDraining(link, { clock, signal, log }) {
    const client = new Client(link.transport(administrator("admin"), "flotilla", signal));
    for (; !signal.aborted; await sleep(clock, RERUN_MS, signal)) {
      const node = this.draining;
      if (node === undefined) continue;
      try {
        await drainNode(client, { node, clock, signal, timeoutMs: 60_000, onProgress: (line) => log.info(line) });
        await client.patch(Nodes, { name: node }, { type: "merge", body: { spec: { unschedulable: false } } });
        this.cluster.world.count("drains finished");
        this.draining = undefined;
      } catch (error) {
        if (error instanceof TypeError) throw error;
        this.cluster.world.count("drains run again");
      }
    }
  }

  async tidyUp() {}

  *problems() {
    const { disk } = this.cluster;
    if (this.draining) yield `${this.draining} is still being drained`;
    for (const object of [...this.workloads(), ...disk.list(Nodes)]) {
      const marks = Object.keys(object.metadata.annotations ?? {}).filter((key) =>
        key.startsWith("flotilla.dev/drain"),
      );
      if (marks.length > 0) yield `${nameOf(object)} still has ${marks}`;
    }
    for (const workload of this.workloads()) {
      const { metadata, spec } = workload;
      const given = this.replicas.get(metadata.name);
      if (spec.replicas !== given) yield `${nameOf(workload)} was given ${given} replicas and has ${spec.replicas}`;
      if (imageOf(workload) === BAD_IMAGE) yield `${nameOf(workload)} has not been rolled back`;
      // A restart that the faults held up for too long is given up, like any rollout.
      if (this.memoryOf(workload)?.rejected.some(({ why }) => why.includes("deadline"))) continue;
      const pods = disk.list(Pods).filter((pod) => isActive(pod) && workloadUidOf(pod, disk) === metadata.uid);
      const stale = pods.find((pod) => pod.metadata.creationTimestamp < this.configChangedAt);
      if (stale) yield `${nameOf(stale)} is older than its configuration`;
    }
  }
}

/** Auto-rollback, restarts for configuration and node drains, all at once. */
export async function safeChangesScenario(world, prepared) {
  const cluster = await startStandardCluster(world, "cluster", prepared.cluster, ROOMY_NODES);
  const user = new TrustingUser(cluster);
  return {
    user,
    faults: new Faults(world, [cluster], ["podtemplates", "configmaps"]),
    atRest: () => cluster.rollouts.reopenAccounts(),
    makeRoom() {},
    problems: async () => [...(await clusterProblems(cluster)), ...user.problems()],
  };
}
