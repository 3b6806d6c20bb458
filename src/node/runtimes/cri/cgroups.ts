import { existsSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { messageOf, systemCodeOf } from "../../../environment/errors.ts";
import type { Logger } from "../../../environment/log.ts";
import type { QosClass } from "../../../rules/pod-resources.ts";
import { CGROUP_MOUNT, isCgroupV2, readKernelFile } from "../../stats/kernel-files.ts";
import type { Resources } from "../runtime.ts";

export const CPU_PERIOD_MICROSECONDS = 100_000;
const SHORTEST_QUOTA_MICROSECONDS = 1000;
const SHARES_PER_CORE = 1024;
const FEWEST_SHARES = 2;
const MOST_SHARES = 262_144;
const HEAVIEST_WEIGHT = 10_000;

export function cpuShares(millicores = 0): number {
  return Math.min(Math.max(Math.floor((millicores * SHARES_PER_CORE) / 1000), FEWEST_SHARES), MOST_SHARES);
}

/** Maps the range of shares onto cgroup v2's weights. */
function cpuWeight(shares: number): number {
  return 1 + Math.floor(((shares - FEWEST_SHARES) * (HEAVIEST_WEIGHT - 1)) / (MOST_SHARES - FEWEST_SHARES));
}

export function cpuQuotaMicroseconds(millicores: number | undefined): number | undefined {
  if (!millicores) return undefined;
  return Math.max((millicores * CPU_PERIOD_MICROSECONDS) / 1000, SHORTEST_QUOTA_MICROSECONDS);
}

type Setting = { readonly hierarchy: string; readonly file: string; readonly value: string | number };

/** The files that give a cgroup these resources. Cgroup v2 has one hierarchy, and weights in place of shares. */
export function cgroupSettings(resources: Resources, isV2: boolean): Setting[] {
  const shares = cpuShares(resources.cpuRequestMillicores);
  const quota = cpuQuotaMicroseconds(resources.cpuLimitMillicores);
  if (isV2) {
    return [
      { hierarchy: "", file: "cpu.weight", value: cpuWeight(shares) },
      { hierarchy: "", file: "cpu.max", value: `${quota ?? "max"} ${CPU_PERIOD_MICROSECONDS}` },
      { hierarchy: "", file: "memory.max", value: resources.memoryLimitBytes ?? "max" },
    ];
  }
  return [
    { hierarchy: "cpu", file: "cpu.shares", value: shares },
    { hierarchy: "cpu", file: "cpu.cfs_quota_us", value: quota ?? -1 },
    { hierarchy: "memory", file: "memory.limit_in_bytes", value: resources.memoryLimitBytes ?? -1 },
  ];
}

function subdirectories(path: string): string[] {
  const entries = readdirSync(path, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => `${path}/${name}`);
}

/** The directories of a cgroup and of all below it, in every hierarchy, deepest first. */
export function cgroupDirectories(cgroup: string): string[] {
  if (!existsSync(CGROUP_MOUNT)) return [];
  const below = (path: string): string[] => (existsSync(path) ? [...subdirectories(path).flatMap(below), path] : []);
  return (isCgroupV2() ? [CGROUP_MOUNT] : subdirectories(CGROUP_MOUNT)).flatMap((mount) => below(mount + cgroup));
}

/** Whether it is gone. A cgroup that holds a process stays. */
export function removeCgroup(cgroup: string): boolean {
  try {
    for (const directory of cgroupDirectories(cgroup)) rmdirSync(directory);
    return true;
  } catch (error) {
    if (systemCodeOf(error) === "EBUSY" || systemCodeOf(error) === "ENOENT") return false;
    throw error;
  }
}

/**
 * A node's cgroups. Guaranteed pods sit in its root, and the other classes each in a cgroup of their own, so that
 * a thousand BestEffort pods together weigh as little as one:
 *
 *   ROOT/podUID   ROOT/burstable/podUID   ROOT/besteffort/podUID
 */
export class PodCgroups {
  readonly #root: string;
  readonly #log: Logger;
  readonly #isV2 = isCgroupV2();

  constructor(root: string, log: Logger) {
    this.#root = root;
    this.#log = log;
    this.#write(root, { cpuRequestMillicores: availableParallelism() * 1000 });
    this.#write(`${root}/besteffort`, {});
    this.#weighBurstable();
  }

  pathOf(uid: string, qosClass: QosClass): string {
    const parent = qosClass === "Guaranteed" ? this.#root : `${this.#root}/${qosClass.toLowerCase()}`;
    return `${parent}/pod${uid}`;
  }

  /** Creates a pod's cgroup, or changes it. */
  apply(cgroup: string, resources: Resources): void {
    this.#write(cgroup, resources);
    this.#weighBurstable();
  }

  remove(cgroup: string): void {
    if (removeCgroup(cgroup)) this.#weighBurstable();
  }

  /** The class weighs as much as its pods together. They are read from the kernel, so adopted pods count too. */
  #weighBurstable(): void {
    const burstable = `${this.#root}/burstable`;
    const [mount, file, perCore] = this.#isV2
      ? [CGROUP_MOUNT, "cpu.weight", cpuWeight(SHARES_PER_CORE)]
      : [`${CGROUP_MOUNT}/cpu`, "cpu.shares", SHARES_PER_CORE];
    const pods = existsSync(mount + burstable) ? subdirectories(mount + burstable) : [];
    const total = pods.reduce((sum, pod) => sum + Number(readKernelFile(`${pod}/${file}`) ?? 0), 0);
    this.#write(burstable, { cpuRequestMillicores: (total * 1000) / perCore });
  }

  #write(cgroup: string, resources: Resources): void {
    try {
      for (const { hierarchy, file, value } of cgroupSettings(resources, this.#isV2)) {
        const directory = `${CGROUP_MOUNT}/${hierarchy}${cgroup}`;
        const isNew = mkdirSync(directory, { recursive: true }) !== undefined;
        // In cgroup v2 a cgroup has just the controllers that its parent hands down.
        if (isNew && this.#isV2) writeFileSync(`${directory}/../cgroup.subtree_control`, "+cpu +memory");
        writeFileSync(`${directory}/${file}`, String(value));
      }
    } catch (error) {
      this.#log.warn("cannot limit pods as a whole; their containers' own limits still hold", {
        cgroup,
        error: messageOf(error),
      });
    }
  }
}
