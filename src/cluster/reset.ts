import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { systemClock } from "../environment/clock.ts";
import { UserError } from "../environment/errors.ts";
import { stderrLogger } from "../environment/log.ts";
import { systemRandom } from "../environment/random.ts";
import { ifPresent, statIfPresent } from "../node/host-files.ts";
import { removeNodeNetwork } from "../node/network/bridge/remove.ts";
import { NodePaths } from "../node/paths.ts";
import { startContainerdRuntime } from "../node/runtimes/containerd/containerd-runtime.ts";
import { containerdLayout } from "../node/runtimes/containerd/layout.ts";
import { releaseRoot } from "../node/volumes/node-root.ts";
import { parseNodeName } from "../rules/node-name.ts";
import { openDataDirectory } from "../store/data-directory.ts";

export type ResetOptions = { readonly dataDir: string; readonly criEndpoint?: string };
/** A node that ran containers, and the pods that it had left, as `namespace/name`. */
export type ResetNode = { readonly name: string; readonly pods: readonly string[] };

/** The runtime takes its own pods apart best, so it is started for that. */
async function removePods(name: string, rootDir: string, criEndpoint: string | undefined): Promise<string[]> {
  const environment = { clock: systemClock, random: systemRandom, log: stderrLogger("warn") };
  const runtime = await startContainerdRuntime({
    ...environment,
    nodeName: parseNodeName(name),
    nodeAddress: "",
    rootDir,
    criEndpoint,
  });
  try {
    const sandboxes = (await runtime.list()).filter((report) => report.type === "sandbox");
    await Promise.all(sandboxes.map(({ id }) => runtime.stopSandbox(id).then(() => runtime.removeSandbox(id))));
    return [...new Set(sandboxes.map(({ pod }) => `${pod.namespace}/${pod.name}`))].sort();
  } finally {
    await runtime.close();
  }
}

/** Clears the host of what the nodes of a data directory left on it. Objects, images and volumes' data stay. */
export async function resetHost({ dataDir: given, criEndpoint }: ResetOptions): Promise<ResetNode[]> {
  const dataDir = resolve(given);
  if ((await statIfPresent(dataDir)) === undefined) {
    throw new UserError(`There is no ${dataDir}. Pass the --data-dir that the cluster or agent was started with.`);
  }
  const lock = await openDataDirectory(dataDir);
  try {
    const cleared: ResetNode[] = [];
    for (const name of (await ifPresent(readdir(join(dataDir, "nodes")))) ?? []) {
      const rootDir = join(dataDir, "nodes", name);
      // Host processes and simulated pods leave nothing behind.
      if (criEndpoint === undefined && (await statIfPresent(containerdLayout(rootDir).configFile)) === undefined)
        continue;
      cleared.push({ name, pods: await removePods(name, rootDir, criEndpoint) });
      await releaseRoot(new NodePaths(rootDir));
      await removeNodeNetwork(rootDir);
    }
    return cleared;
  } finally {
    await lock.release();
  }
}
