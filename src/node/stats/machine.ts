import { cpus, freemem, totalmem } from "node:os";
import { cgroupUsage } from "./direct.ts";
import { CGROUP_MOUNT, isCgroupV2, readKernelFile } from "./kernel-files.ts";
import type { Usage } from "./provider.ts";

/** The machine's memory, or less where Flotilla itself runs in a container with a limit. */
export function machineMemoryBytes(): number {
  const limit = readKernelFile(`${CGROUP_MOUNT}/${isCgroupV2() ? "memory.max" : "memory/memory.limit_in_bytes"}`);
  return Math.min(totalmem(), Number(limit) || Number.POSITIVE_INFINITY);
}

/** What the root cgroup uses. Where that is not accounted, what the whole system does. */
export function machineUsage(): Usage {
  const accounted = cgroupUsage("/");
  if (accounted !== undefined) return accounted;
  const busyMs = cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
  const usedBytes = totalmem() - freemem();
  return { cpuNanoseconds: busyMs * 1e6, workingSetBytes: usedBytes, usageBytes: usedBytes, rssBytes: usedBytes };
}
