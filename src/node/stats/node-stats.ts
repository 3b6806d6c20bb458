import { toUnits } from "../../api/quantity.ts";
import { formatTime } from "../../api/time.ts";
import type { Clock } from "../../environment/clock.ts";
import type { NodeView, PodView } from "../node-view.ts";
import { isExecuting } from "../runtimes/executing.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { CpuMeter, type CpuRate } from "./cpu-meter.ts";
import { filesystemAt, podDiskUsage } from "./disk.ts";
import { machineMemoryBytes, machineUsage } from "./machine.ts";
import { addUsage, NO_USAGE, type StatsProvider, type Usage } from "./provider.ts";
import type { FilesystemStats, Measured, PodStats, Summary } from "./summary.ts";

type Reading = Usage & CpuRate;
type Readings = {
  readonly node: Reading;
  readonly memoryCapacityBytes: number;
  /** By container id. */
  readonly containers: ReadonlyMap<string, Reading>;
};

/** A simulated container's usage is stated rather than averaged, so it holds from its first second. */
const SIMULATED_WINDOW_MS = 1000;

function total(readings: Iterable<Reading>): Reading {
  let sum: Reading = { ...NO_USAGE, nanocores: 0, windowMs: 0 };
  for (const each of readings) {
    const rate = { nanocores: sum.nanocores + each.nanocores, windowMs: Math.max(sum.windowMs, each.windowMs) };
    sum = { ...addUsage(sum, each), ...rate };
  }
  return sum;
}

function measured(reading: Reading, time: string, memoryLimitBytes?: number): Measured {
  const {
    nanocores: usageNanoCores,
    cpuNanoseconds: usageCoreNanoSeconds,
    workingSetBytes,
    usageBytes,
    rssBytes,
  } = reading;
  const windowSeconds = Math.max(Math.round(reading.windowMs / 1000), 1);
  const availableBytes = memoryLimitBytes === undefined ? undefined : Math.max(memoryLimitBytes - workingSetBytes, 0);
  return {
    cpu: { time, usageNanoCores, usageCoreNanoSeconds, windowSeconds },
    memory: { time, availableBytes, usageBytes, workingSetBytes, rssBytes },
  };
}

function podStats({ pod, containers }: PodView, readings: Readings, time: string): PodStats[] {
  const running = containers.flatMap((container) => {
    const reading = readings.containers.get(container.id);
    return reading === undefined ? [] : [{ ...container, reading }];
  });
  if (running.length === 0) return [];
  const { name, namespace = "", uid = "" } = pod.metadata;
  const stats: PodStats = {
    podRef: { name, namespace, uid },
    startTime: pod.status?.startTime ?? undefined,
    containers: running.map(({ name, startedAtMs = 0, reading }) => ({
      name,
      startTime: formatTime(startedAtMs),
      ...measured(reading, time),
    })),
    ...measured(total(running.map(({ reading }) => reading)), time),
  };
  return [stats];
}

/** Measures one node and its pods, when asked. */
export class NodeStats {
  readonly #view: NodeView;
  readonly #clock: Clock;
  readonly #startedAtMs: number;
  /** By container id, for the containers that ran at the last reading. */
  #meters = new Map<string, CpuMeter>();
  readonly #machineMeter: CpuMeter;

  constructor(view: NodeView, clock: Clock) {
    this.#view = view;
    this.#clock = clock;
    this.#startedAtMs = clock.nowMs();
    const { cpuNanoseconds } = isExecuting(view.runtime) ? machineUsage() : NO_USAGE;
    this.#machineMeter = new CpuMeter({ cpuNanoseconds, atMs: this.#startedAtMs });
  }

  /** CPU and memory, which are cheap to read. */
  async summary(): Promise<Summary> {
    const { runtime, name: nodeName } = this.#view;
    const pods = this.#view.pods();
    const running = pods.flatMap(({ containers }) => containers.filter(({ state }) => state === "running"));
    const readings = isExecuting(runtime) ? await this.#measure(runtime.stats, running) : this.#simulate(running);
    const time = formatTime(this.#clock.nowMs());
    const node = measured(readings.node, time, readings.memoryCapacityBytes);
    return {
      node: { nodeName, startTime: formatTime(this.#startedAtMs), ...node },
      pods: pods.flatMap((pod) => podStats(pod, readings, time)),
    };
  }

  /** The summary with disk usage, for which every pod's volumes and logs are walked. */
  async summaryWithDisks(): Promise<Summary> {
    const summary = await this.summary();
    const { runtime, rootDir } = this.#view;
    if (!isExecuting(runtime)) return summary;
    const { time } = summary.node.cpu;
    const fs = await filesystemAt(rootDir, time);
    const store = await runtime.images?.filesystem();
    const imageFs = store ? { ...(await filesystemAt(store.path, time)), usedBytes: store.usedBytes } : undefined;
    const layerBytes = (await runtime.images?.writableLayerBytes()) ?? new Map();
    const share = (usedBytes = 0, of = fs): FilesystemStats => ({ ...of, usedBytes, inodesUsed: undefined });

    const pods: PodStats[] = [];
    for (const stats of summary.pods) {
      const pod = this.#view.findPod(stats.podRef);
      if (pod === undefined) continue;
      const { writableLayers, logs, volumes, totalBytes } = await podDiskUsage(pod, rootDir, layerBytes);
      const containers = stats.containers.map((container) => ({
        ...container,
        rootfs: imageFs && share(writableLayers.get(container.name), imageFs),
        logs: share(logs.get(container.name)),
      }));
      const volume = Array.from(volumes, ([name, bytes]) => ({ name, ...share(bytes) }));
      pods.push({ ...stats, containers, volume, "ephemeral-storage": share(totalBytes) });
    }
    return { node: { ...summary.node, fs, runtime: imageFs && { imageFs } }, pods };
  }

  async #measure(provider: StatsProvider, running: readonly RuntimeContainer[]): Promise<Readings> {
    const usages = await provider.usageOf(running);
    const atMs = this.#clock.nowMs();
    const meters = new Map<string, CpuMeter>();
    const containers = new Map<string, Reading>();
    for (const { id, startedAtMs = atMs } of running) {
      const usage = usages.get(id);
      if (usage === undefined) continue;
      const meter = this.#meters.get(id) ?? new CpuMeter({ atMs: startedAtMs, cpuNanoseconds: 0 });
      meters.set(id, meter);
      containers.set(id, { ...usage, ...meter.read({ ...usage, atMs }) });
    }
    this.#meters = meters;
    const machine = { ...machineUsage(), atMs };
    const node = { ...machine, ...this.#machineMeter.read(machine) };
    return { node, containers, memoryCapacityBytes: machineMemoryBytes() };
  }

  /** A simulated node uses just what its pods are scripted to. */
  #simulate(running: readonly RuntimeContainer[]): Readings {
    const nowMs = this.#clock.nowMs();
    const containers = new Map<string, Reading>();
    for (const { id, startedAtMs = nowMs } of running) {
      const { cpuMillicores = 0, memoryBytes = 0 } = this.#view.runtime.script?.usageOf(id) ?? {};
      const memory = { workingSetBytes: memoryBytes, usageBytes: memoryBytes, rssBytes: memoryBytes };
      const cpuNanoseconds = Math.round(cpuMillicores * 1000 * (nowMs - startedAtMs));
      containers.set(id, { ...memory, cpuNanoseconds, nanocores: cpuMillicores * 1e6, windowMs: SIMULATED_WINDOW_MS });
    }
    const memoryCapacityBytes = toUnits(this.#view.node()?.status?.capacity?.memory ?? "0");
    return { node: total(containers.values()), containers, memoryCapacityBytes };
  }
}
