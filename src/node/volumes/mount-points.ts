import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { statIfPresent } from "../host-files.ts";
import type { NodePaths } from "../paths.ts";
import type { Mount } from "../runtimes/runtime.ts";
import { isWithin } from "./host-mounts.ts";

/**
 * A ConfigMap, Secret or other projected volume is read-only in the container, so the runtime cannot make the place
 * for a mount that lies inside it. No container can write to such a volume, so the links in it are the agent's own.
 */
export async function makeNestedMountPoints(mounts: readonly Mount[], paths: NodePaths): Promise<void> {
  for (const outer of mounts.filter(({ hostPath }) => isWithin(hostPath, paths.memory))) {
    for (const inner of mounts.filter(({ containerPath }) => isWithin(containerPath, outer.containerPath))) {
      const point = join(outer.hostPath, relative(outer.containerPath, inner.containerPath));
      if (await statIfPresent(point)) continue;
      const isDirectory = (await stat(inner.hostPath)).isDirectory();
      await mkdir(isDirectory ? point : dirname(point), { recursive: true });
      if (!isDirectory) await writeFile(point, "");
    }
  }
}
