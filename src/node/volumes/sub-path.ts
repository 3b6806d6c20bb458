import { constants } from "node:fs";
import { chmod, type FileHandle, mkdir, open, realpath, stat, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { systemCodeOf } from "../../environment/errors.ts";
import { ifPresent, removeTree } from "../host-files.ts";
import { isWithin, mount, unmountWithin } from "./host-mounts.ts";

/** Linux's flag for a descriptor that only names a file, so that opening a FIFO or a device does nothing. */
const O_PATH = 0o10000000;

/** Follows the links in as much of the path as exists. */
async function resolveExisting(path: string): Promise<string> {
  return (await ifPresent(realpath(path))) ?? join(await resolveExisting(dirname(path)), basename(path));
}

/** The volume's real path, and the names that lead from it to the subPath with no link among them. */
async function locate(volumePath: string, subPath: string): Promise<{ root: string; names: string[] }> {
  if (isAbsolute(subPath) || subPath.split("/").includes("..")) {
    throw new Error(`subPath "${subPath}" must be a relative path without '..'`);
  }
  const root = await realpath(volumePath);
  const target = await resolveExisting(join(root, subPath));
  if (!isWithin(target, root)) throw new Error(`subPath "${subPath}" leads outside its volume`);
  return { root, names: relative(root, target).split("/").filter(Boolean) };
}

/** For runtimes without mounts: checks the subPath, creates it if need be, and returns its path. */
export async function plainSubPath(volumePath: string, subPath: string): Promise<string> {
  const { root, names } = await locate(volumePath, subPath);
  await makeIfAbsent(join(root, ...names), true);
  // A link that led nowhere a moment ago cannot be vouched for.
  await realpath(join(root, subPath));
  return join(root, subPath);
}

/**
 * Binds the subPath at `target`, where no container can reach it. A running container can swap any name in the volume
 * for a link at any moment, so we walk down by descriptors without following links, and mount the descriptor.
 */
export async function bindSubPath(volumePath: string, subPath: string, target: string): Promise<void> {
  const { root, names } = await locate(volumePath, subPath);
  const { mode } = await stat(root);
  const pathOf = ({ fd }: FileHandle): string => `/proc/${process.pid}/fd/${fd}`;
  let handle = await open(root, O_PATH);
  try {
    for (const name of names) {
      const parent = handle;
      const isNew = await makeIfAbsent(join(pathOf(parent), name), false);
      handle = await open(join(pathOf(parent), name), O_PATH | constants.O_NOFOLLOW);
      await parent.close();
      if ((await handle.stat()).isSymbolicLink()) throw new Error(`subPath "${subPath}" passes through a stray link`);
      if (isNew) await chmod(pathOf(handle), mode);
    }
    await unmountWithin(target);
    await removeTree(target);
    const isDirectory = (await handle.stat()).isDirectory();
    await mkdir(isDirectory ? target : dirname(target), { recursive: true });
    if (!isDirectory) await writeFile(target, "");
    await mount("--no-canonicalize", "--bind", pathOf(handle), target);
  } finally {
    await handle.close();
  }
}

/** Returns whether it made the directory. */
async function makeIfAbsent(path: string, recursive: boolean): Promise<boolean> {
  try {
    await mkdir(path, { recursive });
    return true;
  } catch (error) {
    if (systemCodeOf(error) === "EEXIST") return false;
    throw error;
  }
}
