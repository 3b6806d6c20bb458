import { keyOf } from "../../src/api/object.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { drainNode } from "../../src/operations/drain/node.ts";
import { DRAIN_SURGE } from "../../src/rules/guards.ts";
import { Command } from "./command.ts";
import { nameOf, workloadProblems } from "./convergence.ts";
import { isAvailable, ownerOf, workloadUidOf } from "./pods.ts";
import { WANTED_REPLICAS } from "./user.ts";

const DRAIN_OR_ITS_SCALING = /^drain$|:replicaset-controller$/;

/**
 * Drains one node at a time. A Deployment that was whole when the drain began must keep every one of its replicas
 * available, unless the drain has said that it cannot, or something else has got at it.
 */
export class NodeDrains {
  #cluster;
  #command;
  /** Deployments as they were when the drain began, by uid. */
  #sheltered = new Map();

  constructor(cluster) {
    this.#cluster = cluster;
    this.#command = new Command(cluster, "drain");
    cluster.disk.observers.push((current, previous) => {
      if (previous?.kind === "Deployment") this.#deploymentChanged(current, previous);
      if (previous?.kind === "Pod" && isAvailable(previous) && !isAvailable(current)) this.#podLost(previous);
    });
  }

  get isBusy() {
    return this.#command.isBusy;
  }

  begin(node) {
    const { disk, world } = this.#cluster;
    const whole = disk.list(Deployments).filter((each) => workloadProblems(each, disk).next().done);
    const residents = disk.list(Pods).filter((pod) => pod.spec.nodeName === node && ownerOf(pod).kind !== "DaemonSet");
    this.#sheltered = new Map(whole.map((deployment) => [deployment.metadata.uid, deployment]));
    this.#command.run(async (client, options) => {
      await drainNode(client, { ...options, node, timeoutMs: 60_000, onWarning: (line) => this.#warned(line) });
      const left = residents.find((pod) => disk.get(Pods, keyOf(pod))?.metadata.uid === pod.metadata.uid);
      if (left) world.fail(`the drain of ${node} ended with ${nameOf(left)} still there`);
      await client.patch(Nodes, { name: node }, { type: "merge", body: { spec: { unschedulable: false } } });
    });
  }

  *problems() {
    if (this.isBusy) yield "a drain has not finished";
    for (const deployment of this.#cluster.disk.list(Deployments)) {
      const { metadata, spec } = deployment;
      const wanted = Number(metadata.annotations[WANTED_REPLICAS]);
      if (spec.replicas !== wanted) yield `${nameOf(deployment)} has ${spec.replicas} replicas, not ${wanted}`;
      if (metadata.annotations[DRAIN_SURGE]) yield `${nameOf(deployment)} still has a drain's record`;
    }
  }

  #warned(line) {
    const { disk, world } = this.#cluster;
    const pod = disk.get(Pods, line.split(" ")[0]);
    world.note(`drain warns: ${line}`);
    if (pod) this.#sheltered.delete(workloadUidOf(pod, disk));
  }

  #deploymentChanged(current, previous) {
    const demands = ({ metadata, spec }) =>
      JSON.stringify([metadata.annotations[WANTED_REPLICAS], metadata.deletionTimestamp, spec.template]);
    // The drain's own scaling always changes its record. The user's may undo the surge and change nothing else.
    const isScaledByUser = (deployment) =>
      deployment.spec.replicas !== previous.spec.replicas &&
      deployment.metadata.annotations[DRAIN_SURGE] === previous.metadata.annotations[DRAIN_SURGE];
    if (current === undefined || demands(current) !== demands(previous) || isScaledByUser(current)) {
      this.#sheltered.delete(previous.metadata.uid);
    }
  }

  #podLost(pod) {
    const { disk, world } = this.#cluster;
    const uid = workloadUidOf(pod, disk);
    const deleters = this.#cluster.deletersOf(pod);
    if (deleters.length === 0 || !deleters.every((name) => DRAIN_OR_ITS_SCALING.test(name)))
      this.#sheltered.delete(uid);
    const deployment = this.#sheltered.get(uid);
    if (deployment === undefined) return;
    const { replicas, minReadySeconds } = deployment.spec;
    const pods = disk.list(Pods).filter((each) => workloadUidOf(each, disk) === uid);
    const left = pods.filter((each) => isAvailable(each, minReadySeconds, world.clock.nowMs())).length;
    world.count("checks of node drains");
    if (left < replicas) world.fail(`a drain left ${nameOf(deployment)} ${left} available pods of ${replicas}`);
  }
}
