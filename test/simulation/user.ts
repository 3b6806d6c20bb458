import { ApiError } from "../../src/api/errors.ts";
import { keyOf } from "../../src/api/object.ts";
import { Namespaces, Nodes, Pods, Services } from "../../src/api/types/core-v1.ts";
import { BAD_IMAGE } from "./machine.ts";
import { APPS, goodImage } from "./manifests.ts";
import { imageOf } from "./pods.ts";

export const NAMESPACE = "shop";
// These go in the same write as the change, so a commit shows what was the user's own wish.
export const WANTED_REPLICAS = "example.com/wanted-replicas";
export const ROLLOUT_NUMBER = "example.com/rollout-number";

/** Someone who works on a cluster, with no regard for what is going on in it. */
export class User {
  #versions = 0;
  #rollouts = 0;

  constructor(cluster, apps = APPS) {
    this.cluster = cluster;
    this.apps = apps;
    this.dice = cluster.world.dice.fork();
  }

  /** The names of the methods that `act` picks from. One that is listed twice is picked twice as often. */
  get habits() {
    const changes = ["create", "create", "scale", "scale", "roll", "roll", "roll", "rollBadly", "remove"];
    return [...changes, "deletePod", "cordon"];
  }

  async setUp() {
    const { client } = this.cluster;
    await client.create(Namespaces, { metadata: { name: NAMESPACE }, spec: {} });
    const spec = { selector: { app: "web" }, ports: [{ port: 80 }] };
    await client.create(Services, { metadata: { namespace: NAMESPACE, name: "web" }, spec });
    for (let count = 0; count < 3; count++) await this.create();
  }

  async act() {
    if (this.cluster.server === undefined) return;
    try {
      await this[this.dice.pick(this.habits)]();
    } catch (error) {
      if (!(error instanceof ApiError && [404, 409].includes(error.code))) throw error;
      this.cluster.world.note(`USER is refused: ${error.message}`);
    }
  }

  /** Takes back what would keep the cluster from ever settling. */
  async tidyUp() {
    for (const workload of this.workloads()) {
      if (imageOf(workload) === BAD_IMAGE) await this.setImage(workload, goodImage(++this.#versions));
    }
    for (const node of this.cluster.disk.list(Nodes)) {
      if (node.spec.unschedulable) await this.patch(Nodes, node, { spec: { unschedulable: false } });
    }
  }

  /** Answers whatever waits for a person, for as long as the cluster is settling. */
  async attend() {}

  announce(action, detail) {
    this.cluster.world.note(`USER ${action}: ${detail}`);
    this.cluster.world.count(`action: ${action}`);
  }

  workloads() {
    return this.apps.flatMap(({ type, name }) => this.cluster.disk.get(type, `${NAMESPACE}/${name}`) ?? []);
  }

  typeOf(workload) {
    return this.apps.find(({ name }) => name === workload.metadata.name).type;
  }

  patch(type, { metadata }, body, patchType = "merge") {
    return this.cluster.client?.patch(type, metadata, { type: patchType, body });
  }

  setImage(workload, image) {
    const metadata = { annotations: { [ROLLOUT_NUMBER]: String(++this.#rollouts) } };
    const body = { metadata, spec: { template: { spec: { containers: [{ name: "main", image }] } } } };
    return this.patch(this.typeOf(workload), workload, body, "strategic");
  }

  draft({ name, spec: specFor }) {
    const spec = specFor(this.dice, name);
    return { metadata: { namespace: NAMESPACE, name, annotations: { [WANTED_REPLICAS]: `${spec.replicas}` } }, spec };
  }

  async create() {
    const present = this.workloads().map(({ metadata }) => metadata.name);
    const app = this.dice.pick(this.apps.filter(({ name }) => !present.includes(name)));
    if (app === undefined) return;
    this.announce("create", app.name);
    await this.cluster.client.create(app.type, this.draft(app));
  }

  mayScale() {
    return true;
  }

  async scale() {
    const workload = this.dice.pick(this.workloads().filter(({ spec }) => spec.replicas !== undefined));
    const replicas = this.dice.between(0, 5);
    if (workload === undefined || !this.mayScale(workload, replicas)) return;
    this.announce("scale", `${keyOf(workload)} to ${replicas}`);
    const metadata = { annotations: { [WANTED_REPLICAS]: `${replicas}` } };
    await this.patch(this.typeOf(workload), workload, { metadata, spec: { replicas } });
  }

  /** At times back to an earlier version, whose ReplicaSet may still have pods. */
  async roll() {
    const workload = this.dice.pick(this.workloads().filter(({ kind }) => kind !== "Job"));
    if (workload === undefined) return;
    const image = goodImage(this.dice.chance(0.3) ? this.dice.between(0, this.#versions) : ++this.#versions);
    this.announce("roll out", `${keyOf(workload)} to ${image}`);
    await this.setImage(workload, image);
  }

  /** As in Kubernetes, an ordered StatefulSet does not get over a bad image by being given a good one. */
  canRecover({ kind, spec }) {
    return kind !== "Job" && spec.podManagementPolicy !== "OrderedReady";
  }

  async rollBadly() {
    const workload = this.dice.pick(this.workloads().filter((each) => this.canRecover(each)));
    if (workload === undefined) return;
    this.announce("roll out a bad image", keyOf(workload));
    await this.setImage(workload, BAD_IMAGE);
  }

  async remove() {
    const workload = this.dice.pick(this.workloads());
    if (workload === undefined) return;
    const propagationPolicy = this.dice.pick(["Background", "Foreground"]);
    this.announce("delete", `${keyOf(workload)} in the ${propagationPolicy}`);
    await this.cluster.client.delete(this.typeOf(workload), workload.metadata, { propagationPolicy });
  }

  async deletePod() {
    const pod = this.dice.pick(this.cluster.disk.list(Pods));
    if (pod === undefined) return;
    this.announce("delete a pod", keyOf(pod));
    await this.cluster.client.delete(Pods, pod.metadata);
  }

  async cordon() {
    const node = this.dice.pick(this.cluster.disk.list(Nodes));
    const unschedulable = !node.spec.unschedulable;
    this.announce("cordon or uncordon a node", `${keyOf(node)} ${unschedulable}`);
    await this.patch(Nodes, node, { spec: { unschedulable } });
  }
}
