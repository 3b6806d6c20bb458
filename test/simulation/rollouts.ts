import { keyOf } from "../../src/api/object.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../src/api/types/apps-v1.ts";
import { Jobs } from "../../src/api/types/batch-v1.ts";
import { Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { isActive, isAvailable, isFinished, ownerOf, workloadUidOf } from "./pods.ts";

export const WORKLOAD_TYPES = [Deployments, StatefulSets, DaemonSets, Jobs];
const OWN_CONTROLLERS = /:(replicaset|statefulset|daemon-set)-controller$/;

function resolve(limit, total, round) {
  return typeof limit === "string" ? round((Number.parseInt(limit, 10) * total) / 100) : limit;
}

/** What a spec promises: the most active pods, and the fewest available ones. */
const BOUNDS = {
  Deployment({ replicas, strategy: { rollingUpdate } }) {
    if (rollingUpdate === undefined) return { most: replicas, fewest: 0 };
    const surge = resolve(rollingUpdate.maxSurge, replicas, Math.ceil);
    const unavailable = resolve(rollingUpdate.maxUnavailable, replicas, Math.floor);
    return { most: replicas + surge, fewest: replicas - (surge + unavailable === 0 ? 1 : unavailable) };
  },
  StatefulSet: ({ replicas }) => ({ most: replicas, fewest: replicas - 1 }),
  DaemonSet({ updateStrategy: { rollingUpdate } }, nodes) {
    const healthy = nodes.filter(({ spec }) => !spec.taints?.some(({ key }) => /not-ready|unreachable/.test(key)));
    // A broken daemon is replaced whatever the surge, so any node may have two.
    const most = rollingUpdate.maxSurge > 0 ? 2 * nodes.length : nodes.length;
    return { most, fewest: healthy.length - rollingUpdate.maxUnavailable };
  },
  Job: ({ parallelism }) => ({ most: parallelism, fewest: 0 }),
};

/**
 * Holds each workload's controllers to its bounds, at every commit.
 *
 * A controller cannot answer for what it has not heard of yet. So each workload has an account, opened afresh whenever
 * the controllers are seen to be up to date with it. Until the next such moment they may follow any spec that it has had
 * since, and pods that were lost to something else, such as a dead node, still count as available.
 */
export class Rollouts {
  #cluster;
  #accounts = new Map();

  constructor(cluster) {
    this.#cluster = cluster;
    cluster.disk.observers.push((current, previous) => {
      const { kind } = current ?? previous;
      if (kind === "Pod") this.#podChanged(current, previous);
      else if (kind === "Node") for (const account of this.#accounts.values()) this.#widen(account);
      else if (Object.hasOwn(BOUNDS, kind)) this.#workloadChanged(current, previous);
    });
  }

  /** Call it when no work is under way. */
  reopenAccounts() {
    const { disk, informers } = this.#cluster;
    const isCurrent = (type) => informers.get("controllers").started(type)?.revision >= disk.lastChangeTo(type);
    if (![Pods, Nodes, ReplicaSets, ...WORKLOAD_TYPES].every(isCurrent)) return;
    for (const [uid, { workload }] of this.#accounts) {
      if (this.#isUnderstood(workload)) this.#accounts.set(uid, this.#open(workload));
    }
  }

  #open(workload) {
    const known = new Set(this.#availablePods(workload).map(({ metadata }) => metadata.uid));
    return { workload, ...this.#boundsOf(workload), known, lost: new Map() };
  }

  /** Whether the controllers have acted on the present spec, and no decision of theirs is still to be carried out. */
  #isUnderstood(workload) {
    const isObserved = ({ metadata, status }) => status?.observedGeneration === metadata.generation;
    if (workload.kind === "Job") return false;
    if (!isObserved(workload) || this.#podsOf(workload).filter(isActive).length > this.#boundsOf(workload).most) {
      return false;
    }
    // A StatefulSet fills the gaps below its count before it removes the pods above it.
    const isAbove = ({ metadata }) => Number(metadata.name.split("-").at(-1)) >= workload.spec.replicas;
    if (workload.kind === "StatefulSet" && this.#podsOf(workload).some(isAbove)) return false;
    const available = this.#availablePods(workload);
    if ((workload.status.availableReplicas ?? workload.status.numberAvailable ?? 0) !== available.length) return false;
    const sets = this.#cluster.disk.list(ReplicaSets).filter((set) => ownerOf(set)?.uid === workload.metadata.uid);
    return sets.every((set) => {
      const ofSet = available.filter((pod) => ownerOf(pod).uid === set.metadata.uid);
      const { replicas = 0, availableReplicas = 0 } = set.status ?? {};
      return isObserved(set) && replicas === set.spec.replicas && availableReplicas === ofSet.length;
    });
  }

  #boundsOf({ kind, spec }) {
    return BOUNDS[kind](spec, this.#cluster.disk.list(Nodes));
  }

  #widen(account) {
    const { most, fewest } = this.#boundsOf(account.workload);
    account.most = Math.max(account.most, most);
    account.fewest = Math.min(account.fewest, fewest);
  }

  #workloadChanged(workload, previous) {
    const { uid, deletionTimestamp } = (workload ?? previous).metadata;
    const account = this.#accounts.get(uid);
    if (workload === undefined || deletionTimestamp) {
      this.#accounts.delete(uid);
    } else if (account === undefined) {
      this.#accounts.set(uid, this.#open(workload));
    } else {
      account.workload = workload;
      this.#widen(account);
      // Scaling down goes by ordinal, or by each version's share, and not by which pods are available.
      if (workload.spec.replicas < previous.spec.replicas) account.fewest = 0;
    }
  }

  #podChanged(pod, previous) {
    const account = this.#accounts.get(workloadUidOf(pod ?? previous, this.#cluster.disk));
    if (account === undefined) return;
    if (previous === undefined) this.#checkSurge(account, pod);
    else if (isAvailable(previous) && !isAvailable(pod)) this.#checkLoss(account, previous);
  }

  #checkSurge({ workload, most }, created) {
    const { world } = this.#cluster;
    const pods = this.#podsOf(workload);
    const active = pods.filter(isActive).length;
    world.count("checks of surge");
    if (active > most) world.fail(`${this.#nameOf(workload)} has ${active} pods, and may have ${most}`);
    if (workload.spec.strategy?.type !== "Recreate") return;
    const outdated = pods.find((pod) => !isFinished(pod) && ownerOf(pod).uid !== ownerOf(created).uid);
    if (outdated) world.fail(`${this.#nameOf(workload)} was recreated while ${outdated.metadata.name} still ran`);
  }

  #checkLoss({ workload, fewest, known, lost }, pod) {
    const { world } = this.#cluster;
    const deleters = this.#cluster.deletersOf(pod);
    if (deleters.length === 0 || !deleters.every((name) => OWN_CONTROLLERS.test(name))) {
      lost.set(pod.metadata.uid, pod);
      return;
    }
    if (!known.has(pod.metadata.uid) || lost.has(pod.metadata.uid)) return;
    // A DaemonSet's bound is on the nodes that it serves.
    const placeOf = ({ metadata, spec }) => (workload.kind === "DaemonSet" ? spec.nodeName : metadata.uid);
    const places = new Set([...lost.values(), ...this.#availablePods(workload)].map(placeOf));
    const left = places.size;
    world.count("checks of availability");
    if (left >= fewest || places.has(placeOf(pod))) return;
    world.fail(`deleting ${pod.metadata.name} left ${this.#nameOf(workload)} ${left} available pods of ${fewest}`);
  }

  #nameOf(workload) {
    return `${workload.kind} ${keyOf(workload)} in ${this.#cluster.name}`;
  }

  #podsOf({ metadata }) {
    const { disk } = this.#cluster;
    return disk.list(Pods).filter((pod) => workloadUidOf(pod, disk) === metadata.uid);
  }

  #availablePods(workload) {
    const nowMs = this.#cluster.world.clock.nowMs();
    return this.#podsOf(workload).filter((pod) => isAvailable(pod, workload.spec.minReadySeconds, nowMs));
  }
}
