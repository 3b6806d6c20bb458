import { mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UserError } from "../../environment/errors.ts";
import { statIfPresent } from "../host-files.ts";
import type { NodePaths } from "../paths.ts";
import type { RuntimeFeatures } from "../runtimes/runtime.ts";
import { isWithin, listMounts, mount, mountsWithin, unmount, unmountWithin } from "./host-mounts.ts";

/** Tells our own bind mount of the root from a disk that the administrator mounted there. */
const BIND_MARKER = ".bound";

/** Makes the node's directories. With real containers, mounts made under the root must reach them and come back. */
export async function prepareRoot(paths: NodePaths, { executes, isolates }: RuntimeFeatures): Promise<void> {
  if (!executes) return;
  const directories = [paths.pods, paths.memory, paths.logs, paths.claims];
  await Promise.all(directories.map((path) => mkdir(path, { recursive: true, mode: 0o700 })));
  if (!isolates) return;
  try {
    await share(await realpath(paths.root));
    const isMounted = (await mountsWithin(paths.memory)).length > 0;
    if (!isMounted) await mount("-t", "tmpfs", "-o", "mode=0700", "tmpfs", paths.memory);
  } catch (cause) {
    const remedy = "Run as root with the right to mount, or use --runtime process.";
    throw new UserError(`Cannot make ${paths.root} a shared mount: ${messageOf(cause).trim()}. ${remedy}`, { cause });
  }
}

async function share(root: string): Promise<void> {
  const holders = (await listMounts()).filter(({ path }) => isWithin(root, path));
  const holder = holders.sort((a, b) => a.path.length - b.path.length).at(-1);
  if (holder?.isShared) return;
  // Only a mount point can be shared, and binding a directory onto itself makes it one.
  if (holder?.path !== root) {
    await writeFile(join(root, BIND_MARKER), "");
    await mount("--rbind", root, root);
  }
  await mount("--make-rshared", root);
}

/** Undoes every mount that the agent made. No pod may be running. */
export async function releaseRoot(paths: NodePaths): Promise<void> {
  await unmountWithin(paths.pods);
  await unmountWithin(paths.memory);
  const marker = join(paths.root, BIND_MARKER);
  if ((await statIfPresent(marker)) === undefined) return;
  const root = await realpath(paths.root);
  if ((await mountsWithin(root)).includes(root)) await unmount(root);
  await rm(marker);
}
