import { join } from "node:path";
import type { Pod } from "../../api/types/core-v1.ts";
import { namesIn, removeTree } from "../host-files.ts";
import type { NodePaths } from "../paths.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { unmountWithin } from "./host-mounts.ts";

export async function removeVolumes(paths: NodePaths, uid: string): Promise<void> {
  // Removing through a mount would empty the host's directory behind it.
  await unmountWithin(paths.pod(uid));
  await Promise.all([paths.pod(uid, "volumes"), paths.pod(uid, "subpaths"), join(paths.memory, uid)].map(removeTree));
}

export async function removePodFiles(paths: NodePaths, uid: string, logDirectory: string): Promise<void> {
  await removeVolumes(paths, uid);
  await Promise.all([paths.pod(uid), logDirectory].map(removeTree));
}

/** The log of one run of a container, with its rotated parts, and its termination message. */
export async function removeRunFiles(paths: NodePaths, pod: Pod, run: RuntimeContainer): Promise<void> {
  const directory = join(paths.podLogs(pod), run.name);
  const logs = (await namesIn(directory)).filter((name) => name.startsWith(`${run.attempt}.log`));
  await Promise.all(logs.map((name) => removeTree(join(directory, name))));
  await removeTree(paths.terminationMessage(run.podUid, run.name, run.attempt));
}

/** Removes the files of pods that went away while no agent was running. */
export async function removeStrayFiles(paths: NodePaths, isWanted: (uid: string) => boolean): Promise<void> {
  for (const uid of new Set([...(await namesIn(paths.pods)), ...(await namesIn(paths.memory))])) {
    if (isWanted(uid)) continue;
    await removeVolumes(paths, uid);
    await removeTree(paths.pod(uid));
  }
  for (const name of await namesIn(paths.logs)) {
    if (!isWanted(name.slice(name.lastIndexOf("_") + 1))) await removeTree(join(paths.logs, name));
  }
}
