import { mkdir, statfs } from "node:fs/promises";
import { availableParallelism, release, totalmem, type } from "node:os";
import { formatBytes } from "../../api/quantity.ts";
import { own } from "../../api/values.ts";
import type { ResourceList } from "../../rules/pod-resources.ts";
import { readHostFile } from "../host-files.ts";

/** What a node reports about its hardware and system. */
export type Machine = {
  readonly operatingSystem: string;
  readonly architecture: string;
  readonly osImage: string;
  readonly kernelVersion: string;
  readonly machineId: string;
  readonly bootId: string;
  readonly capacity: ResourceList;
  /** Kept back from pods, as the margin at which eviction starts. */
  readonly reserved: ResourceList;
};

const PODS_PER_NODE = "110";
const ARCHITECTURES = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };

export const SIMULATED_MACHINE: Machine = {
  operatingSystem: "linux",
  architecture: "amd64",
  osImage: "Flotilla (simulated)",
  kernelVersion: "",
  machineId: "",
  bootId: "",
  capacity: { cpu: "32", memory: "256Gi", "ephemeral-storage": "1Ti", pods: PODS_PER_NODE },
  reserved: {},
};

export async function inspectMachine(rootDir: string): Promise<Machine> {
  await mkdir(rootDir, { recursive: true });
  const [disk, osRelease, machineId, bootId] = await Promise.all([
    statfs(rootDir),
    readHostFile("/etc/os-release"),
    readHostFile("/etc/machine-id"),
    readHostFile("/proc/sys/kernel/random/boot_id"),
  ]);
  const diskBytes = disk.blocks * disk.bsize;
  const inKibibytes = (bytes: number): string => formatBytes(Math.floor(bytes / 1024) * 1024);
  return {
    operatingSystem: process.platform === "win32" ? "windows" : process.platform,
    architecture: own(ARCHITECTURES, process.arch) ?? process.arch,
    osImage: /^PRETTY_NAME="?([^"\n]*)/m.exec(osRelease)?.[1] ?? type(),
    kernelVersion: release(),
    machineId: machineId.trim(),
    bootId: bootId.trim(),
    capacity: {
      cpu: String(availableParallelism()),
      memory: inKibibytes(totalmem()),
      "ephemeral-storage": inKibibytes(diskBytes),
      pods: PODS_PER_NODE,
    },
    reserved: { memory: "100Mi", "ephemeral-storage": inKibibytes(diskBytes / 10) },
  };
}
