import { existsSync, readFileSync } from "node:fs";
import { systemCodeOf } from "../../environment/errors.ts";

export const CGROUP_MOUNT = "/sys/fs/cgroup";

const GONE = new Set(["ENOENT", "ESRCH", "ENODEV", "EACCES"]);

/** Whether one hierarchy holds every controller. On a hybrid machine the controllers are in v1's hierarchies. */
export function isCgroupV2(): boolean {
  return existsSync(`${CGROUP_MOUNT}/cgroup.controllers`);
}

/** A file of /proc or a cgroup, or undefined if what it describes has gone. These never wait for a disk. */
export function readKernelFile(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (GONE.has(systemCodeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** The number on a line such as `inactive_file 4096` or `MemTotal:  16 kB`, or 0. */
export function figureIn(text: string | undefined, name: string): number {
  return Number(text?.match(new RegExp(`^${name}:?\\s+(\\d+)`, "m"))?.[1] ?? 0);
}
