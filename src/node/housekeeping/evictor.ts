import { sleep } from "../../environment/clock.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import type { PodView, ReportedCondition } from "../node-view.ts";
import type { ExecutingRuntime } from "../runtimes/executing.ts";
import type { ServedNode } from "../server/request.ts";
import { filesystemAt, podDiskUsage } from "../stats/disk.ts";
import { machineMemoryBytes, machineUsage } from "../stats/machine.ts";
import {
  type Consumer,
  chooseVictim,
  evictionMessage,
  hasStorageLimit,
  type Level,
  type Pressure,
  pressureOf,
  rejectionUnder,
  resourceOf,
  type Shortage,
  shortagesOf,
  storageOverrun,
} from "./eviction-plan.ts";
import type { ImageCollector } from "./image-collector.ts";
import type { HousekeepingSettings, Signal } from "./settings.ts";

const CONDITIONS = {
  MemoryPressure: {
    True: { reason: "KubeletHasInsufficientMemory", message: "kubelet has insufficient memory available" },
    False: { reason: "KubeletHasSufficientMemory", message: "kubelet has sufficient memory available" },
  },
  DiskPressure: {
    True: { reason: "KubeletHasDiskPressure", message: "kubelet has disk pressure" },
    False: { reason: "KubeletHasNoDiskPressure", message: "kubelet has no disk pressure" },
  },
} as const;

/** A hard threshold leaves no time for a graceful end. */
const EVICTION_GRACE_SECONDS = 1;
/** containerd deletes a container's files a moment after it has removed the container. */
const DELETION_CHECK_MS = 250;
const DELETION_CHECKS = 20;

function isOfDisk({ signal }: Shortage): boolean {
  return pressureOf(signal) === "DiskPressure";
}

/** What these wrote is of no more use. A pod that goes on keeps the last run of each container. */
function deadContainerIds({ pod, containers }: PodView): string[] {
  const dead = containers.filter(({ name, attempt, state }) => {
    const isSuperseded = containers.some((other) => other.name === name && other.attempt > attempt);
    return state === "exited" && (isSuperseded || isPodFinished(pod));
  });
  return dead.map(({ id }) => id);
}

function conditionOf(type: Pressure, status: "True" | "False"): ReportedCondition {
  return { type, status, ...CONDITIONS[type][status] };
}

/** Watches the node's memory and disks, reports pressure, and evicts one pod at a time until it has eased. */
export class Evictor {
  readonly #node: ServedNode;
  readonly #runtime: ExecutingRuntime;
  readonly #images: ImageCollector | undefined;
  readonly #settings: HousekeepingSettings;
  /** When each pressure that is still reported was last seen. */
  readonly #lastSeenMs = new Map<Pressure, number>();
  #removedIds: ReadonlySet<string> = new Set();

  constructor(
    node: ServedNode,
    runtime: ExecutingRuntime,
    images: ImageCollector | undefined,
    settings: HousekeepingSettings,
  ) {
    this.#node = node;
    this.#runtime = runtime;
    this.#images = images;
    this.#settings = settings;
    node.view.addAdmitter((pod) => rejectionUnder([...this.#lastSeenMs.keys()], pod));
  }

  async check(signal: AbortSignal): Promise<void> {
    if (await this.#evictOverruns()) return;
    let shortages = await this.#shortages();
    if (this.#images !== undefined && shortages.some(isOfDisk)) {
      const hasRemoved = await this.#removeDeadContainers();
      await this.#images.removeAllUnused();
      if (hasRemoved) await this.#awaitDeletions(signal);
      shortages = await this.#shortages();
    }
    if (signal.aborted) return;
    this.#report(shortages.map((shortage) => pressureOf(shortage.signal)));
    if (shortages[0] !== undefined) await this.#evictFor(shortages[0]);
  }

  async #shortages(): Promise<Shortage[]> {
    const { thresholds } = this.#settings;
    if (thresholds.length === 0) return [];
    const { rootDir } = this.#node.view;
    const capacity = machineMemoryBytes();
    const memory = { capacity, available: Math.max(capacity - machineUsage().workingSetBytes, 0) };
    const levels = new Map<Signal, Level>([["memory.available", memory]]);
    const imagePath = (await this.#runtime.images?.filesystem())?.path ?? rootDir;
    for (const [name, path] of [
      ["nodefs", rootDir],
      ["imagefs", imagePath],
    ] as const) {
      const { availableBytes, capacityBytes, inodesFree, inodes } = await filesystemAt(path, "");
      levels.set(`${name}.available`, { available: availableBytes, capacity: capacityBytes });
      levels.set(`${name}.inodesFree`, { available: inodesFree, capacity: inodes });
    }
    return shortagesOf(thresholds, levels);
  }

  /** A condition outlasts its cause by the transition period, so that a node near a threshold does not flap. */
  #report(present: readonly Pressure[]): void {
    const { clock, view } = this.#node;
    for (const pressure of present) {
      if (!this.#lastSeenMs.has(pressure)) view.setCondition(conditionOf(pressure, "True"));
      this.#lastSeenMs.set(pressure, clock.nowMs());
    }
    for (const [pressure, seenMs] of this.#lastSeenMs) {
      if (present.includes(pressure) || clock.nowMs() - seenMs < this.#settings.pressureTransitionMs) continue;
      this.#lastSeenMs.delete(pressure);
      view.setCondition(conditionOf(pressure, "False"));
    }
  }

  /** Their logs and statuses stay. Says whether there were any that had not been removed before. */
  async #removeDeadContainers(): Promise<boolean> {
    const deadIds = this.#node.view.pods().flatMap(deadContainerIds);
    const newIds = deadIds.filter((id) => !this.#removedIds.has(id));
    for (const id of newIds) await this.#runtime.removeContainer(id);
    this.#removedIds = new Set(deadIds);
    return newIds.length > 0;
  }

  /** Without this wait, a pod could be evicted for space that is about to be free. */
  async #awaitDeletions(signal: AbortSignal): Promise<void> {
    for (let checks = 0; checks < DELETION_CHECKS && !signal.aborted; checks++) {
      if (!(await this.#shortages()).some(isOfDisk)) return;
      await sleep(this.#node.clock, DELETION_CHECK_MS, signal);
    }
  }

  #activePods(): PodView[] {
    return this.#node.view.pods().filter(({ pod }) => !isPodFinished(pod));
  }

  async #layerBytes(): Promise<ReadonlyMap<string, number>> {
    return (await this.#runtime.images?.writableLayerBytes()) ?? new Map();
  }

  async #consumersOf(signal: Signal): Promise<Consumer[]> {
    const pods = this.#activePods();
    if (signal === "memory.available") {
      const usages = await this.#runtime.stats.usageOf(pods.flatMap(({ containers }) => containers));
      const usedBy = ({ containers }: PodView): number =>
        containers.reduce((sum, { id }) => sum + (usages.get(id)?.workingSetBytes ?? 0), 0);
      return pods.map((pod) => ({ ...pod, usedBytes: usedBy(pod) }));
    }
    const layerBytes = await this.#layerBytes();
    const consumers: Consumer[] = [];
    for (const pod of pods) {
      const { totalBytes } = await podDiskUsage(pod, this.#node.view.rootDir, layerBytes);
      consumers.push({ ...pod, usedBytes: totalBytes });
    }
    return consumers;
  }

  async #evictFor(shortage: Shortage): Promise<void> {
    const { view } = this.#node;
    const node = view.node();
    const message = `Attempting to reclaim ${resourceOf(shortage.signal)}`;
    if (node !== undefined) view.events.record(node, { type: "Warning", reason: "EvictionThresholdMet", message });
    const victim = chooseVictim(await this.#consumersOf(shortage.signal), shortage.signal);
    if (victim !== undefined) await this.#evict(victim.uid, evictionMessage(shortage, victim));
  }

  /** What its containers wrote has to go too, or the disk would stay full and the next pod would be evicted. */
  async #evict(uid: string, message: string): Promise<void> {
    const { view } = this.#node;
    await view.evict(uid, message, EVICTION_GRACE_SECONDS);
    const containers = view.pods().find((pod) => pod.uid === uid)?.containers ?? [];
    for (const { id } of containers) await this.#runtime.removeContainer(id);
  }

  /** Evicts the pods that exceed their own storage limits, and says whether there were any. */
  async #evictOverruns(): Promise<boolean> {
    const { view } = this.#node;
    const limited = this.#activePods().filter(({ pod }) => hasStorageLimit(pod));
    if (limited.length === 0) return false;
    const layerBytes = await this.#layerBytes();
    let hasEvicted = false;
    for (const pod of limited) {
      const message = storageOverrun(pod.pod, await podDiskUsage(pod, view.rootDir, layerBytes));
      if (message === undefined) continue;
      await this.#evict(pod.uid, message);
      hasEvicted = true;
    }
    return hasEvicted;
  }
}
