import { lstat, readdir, statfs } from "node:fs/promises";
import { join } from "node:path";
import { systemCodeOf } from "../../environment/errors.ts";
import type { PodView } from "../node-view.ts";
import type { FilesystemStats } from "./summary.ts";

const BYTES_PER_BLOCK = 512;

/** What one pod has on the node's disk, in bytes, by container or volume name. */
export type PodDiskUsage = {
  readonly writableLayers: ReadonlyMap<string, number>;
  readonly logs: ReadonlyMap<string, number>;
  readonly volumes: ReadonlyMap<string, number>;
  readonly totalBytes: number;
};

export async function filesystemAt(path: string, time: string): Promise<FilesystemStats> {
  const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(path);
  const space = { availableBytes: bavail * bsize, capacityBytes: blocks * bsize, usedBytes: (blocks - bfree) * bsize };
  return { time, ...space, inodesFree: ffree, inodes: files, inodesUsed: files - ffree };
}

/** The space that a tree takes on one filesystem. Links are not followed, and files may vanish meanwhile. */
async function bytesUnder(path: string, device: number): Promise<number> {
  try {
    const entry = await lstat(path);
    if (entry.dev !== device) return 0;
    let bytes = entry.blocks * BYTES_PER_BLOCK;
    if (entry.isDirectory())
      for (const name of await readdir(path)) bytes += await bytesUnder(join(path, name), device);
    return bytes;
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG"].includes(systemCodeOf(error) ?? "")) return 0;
    throw error;
  }
}

/** `layerBytes` is by container id. A volume in memory is on another filesystem, and so counts as nothing. */
export async function podDiskUsage(
  { pod, containers, directory, logDirectory }: PodView,
  rootDir: string,
  layerBytes: ReadonlyMap<string, number>,
): Promise<PodDiskUsage> {
  const { dev: device } = await lstat(`${rootDir}/.`);
  const [writableLayers, logs, volumes] = [
    new Map<string, number>(),
    new Map<string, number>(),
    new Map<string, number>(),
  ];
  for (const { id, name } of containers) {
    writableLayers.set(name, (writableLayers.get(name) ?? 0) + (layerBytes.get(id) ?? 0));
    if (!logs.has(name)) logs.set(name, await bytesUnder(join(logDirectory, name), device));
  }
  for (const { name, hostPath, persistentVolumeClaim } of pod.spec.volumes ?? []) {
    if (!hostPath && !persistentVolumeClaim)
      volumes.set(name, await bytesUnder(join(directory, "volumes", name), device));
  }
  const parts = [...writableLayers.values(), ...logs.values(), ...volumes.values()];
  return { writableLayers, logs, volumes, totalBytes: parts.reduce((sum, bytes) => sum + bytes, 0) };
}
