import { keyOf, keyOfRef } from "../../src/api/object.ts";
import { Pods } from "../../src/api/types/core-v1.ts";
import { CONFIG_CHANGED, CONFIG_FINGERPRINTS } from "../../src/rules/guards.ts";
import { nameOf } from "./convergence.ts";
import { SETTINGS } from "./guarded-user.ts";
import { BAD_IMAGE } from "./machine.ts";
import { imageOf, isActive, isAvailable, workloadUidOf } from "./pods.ts";
import { WORKLOAD_TYPES } from "./rollouts.ts";
import { ROLLOUT_NUMBER } from "./user.ts";

/** What auto-rollback and restart-on-config-change promise. That a bad image goes away is part of convergence. */
export class Guards {
  #cluster;
  /** `workload uid` and `image`, for each image that a workload has had a ready pod of. */
  #proven = new Set();
  /** The stamps of each workload's restarts, by its uid. */
  #stamps = new Map();
  #edits = 0;
  /** The uids of the pods that started on data which has changed since. */
  #outdated = new Set();

  constructor(cluster) {
    this.#cluster = cluster;
    cluster.disk.observers.push((current, previous) => {
      if (current === undefined || previous === undefined) return;
      if (current.kind === "Pod" && isAvailable(current)) {
        this.#proven.add(`${workloadUidOf(current, cluster.disk)} ${imageOf(current)}`);
      } else if (current.kind === "ConfigMap" && keyOf(current) === keyOfRef(SETTINGS)) {
        this.#reconfigured();
      } else if (
        current.metadata.annotations?.[CONFIG_FINGERPRINTS] &&
        WORKLOAD_TYPES.some((type) => type.is(current))
      ) {
        this.#checkRollback(current, previous);
        this.#checkRestart(current);
      }
    });
  }

  *problems() {
    for (const pod of this.#cluster.disk.list(Pods)) {
      if (isActive(pod) && this.#outdated.has(pod.metadata.uid)) yield `${nameOf(pod)} runs on old configuration`;
    }
  }

  /** A workload is watched over from the moment that its first fingerprints are taken. */
  #reconfigured() {
    const { disk } = this.#cluster;
    const workloads = WORKLOAD_TYPES.flatMap((type) => disk.list(type));
    const watched = workloads.filter(({ metadata }) =>
      metadata.annotations?.[CONFIG_FINGERPRINTS]?.includes("settings"),
    );
    this.#edits++;
    for (const pod of disk.list(Pods).filter((each) => isAvailable(each))) {
      const uid = workloadUidOf(pod, disk);
      if (watched.some(({ metadata }) => metadata.uid === uid)) this.#outdated.add(pod.metadata.uid);
    }
  }

  #checkRollback(workload, before) {
    const { world } = this.#cluster;
    const isByUser = workload.metadata.annotations[ROLLOUT_NUMBER] !== before.metadata.annotations[ROLLOUT_NUMBER];
    if (isByUser || imageOf(workload) === imageOf(before)) return;
    world.count("checks of rollbacks");
    if (imageOf(before) !== BAD_IMAGE) world.fail(`${nameOf(workload)} was rolled back from a good image`);
    if (this.#proven.has(`${workload.metadata.uid} ${imageOf(workload)}`)) return;
    world.fail(`${nameOf(workload)} was rolled back to ${imageOf(workload)}, which it has never run`);
  }

  #checkRestart(workload) {
    const { world } = this.#cluster;
    const stamp = workload.spec.template.metadata.annotations[CONFIG_CHANGED];
    const stamps = this.#stamps.get(workload.metadata.uid) ?? new Set();
    if (stamp === undefined || stamps.has(stamp)) return;
    this.#stamps.set(workload.metadata.uid, stamps.add(stamp));
    world.count("checks of restarts");
    if (stamps.size > this.#edits) world.fail(`${nameOf(workload)} was restarted twice for one change`);
  }
}
