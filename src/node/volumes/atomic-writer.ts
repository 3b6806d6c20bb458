import { chmod, chown, lstat, mkdir, mkdtemp, readFile, readlink, rename, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ifPresent, namesIn, removeTree } from "../host-files.ts";

export type ProjectedFile = { readonly content: Buffer; readonly mode: number; readonly owner?: number };
/** By relative path. */
export type Files = ReadonlyMap<string, ProjectedFile>;

const DATA_LINK = "..data";
const NEXT_LINK = "..data_tmp";
/** To `chown`, this leaves the owner or group as it is. */
export const UNCHANGED = -1;

/**
 * Makes a directory show these files, changing all of them in one step. Each name in it is a link through `..data`,
 * itself a link to the directory of the current version, so one rename switches versions. Programs watch for that.
 */
export async function writeAtomically(directory: string, files: Files, group?: number): Promise<void> {
  for (const path of files.keys()) checkPath(path);
  let version = await versionHolding(directory, files);
  if (version === undefined) {
    version = await writeVersion(directory, files, group);
    await removeTree(join(directory, NEXT_LINK));
    await symlink(version, join(directory, NEXT_LINK));
    await rename(join(directory, NEXT_LINK), join(directory, DATA_LINK));
  }
  const wanted = new Set([...files.keys()].map((path) => path.split("/")[0] ?? path));
  const present = await namesIn(directory);
  const missing = [...wanted].filter((name) => !present.includes(name));
  await Promise.all(missing.map((name) => symlink(join(DATA_LINK, name), join(directory, name))));
  for (const name of present) {
    if (name === DATA_LINK || name === version || wanted.has(name)) continue;
    // Anything that is neither an old version nor a link is the mount point of a volume nested in this one.
    const isOurs = name.startsWith("..") || (await lstat(join(directory, name))).isSymbolicLink();
    if (isOurs) await removeTree(join(directory, name));
  }
}

function checkPath(path: string): void {
  if (path === "" || path.startsWith("/") || path.startsWith("..") || path.split("/").includes("..")) {
    throw new Error(`invalid path "${path}": it must be relative, and stay inside the volume`);
  }
}

/** The current version's name, if it is already what is wanted. */
async function versionHolding(directory: string, files: Files): Promise<string | undefined> {
  const version = await ifPresent(readlink(join(directory, DATA_LINK)));
  if (version === undefined) return undefined;
  const present = await filesUnder(join(directory, version));
  if (present.length !== files.size) return undefined;
  for (const path of present) {
    if (!files.get(path)?.content.equals(await readFile(join(directory, version, path)))) return undefined;
  }
  return version;
}

async function filesUnder(directory: string, prefix = ""): Promise<string[]> {
  const found: string[] = [];
  for (const name of await namesIn(join(directory, prefix))) {
    const path = join(prefix, name);
    found.push(...((await lstat(join(directory, path))).isDirectory() ? await filesUnder(directory, path) : [path]));
  }
  return found;
}

async function writeVersion(directory: string, files: Files, group: number | undefined): Promise<string> {
  const root = await mkdtemp(join(directory, "..version-"));
  const folders = new Set([root]);
  for (const path of files.keys()) {
    for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) folders.add(join(root, folder));
  }
  for (const folder of folders) {
    await mkdir(folder, { recursive: true });
    await setAccess(folder, 0o755, undefined, group);
  }
  const writeOne = async ([path, { content, mode, owner }]: [string, ProjectedFile]): Promise<void> => {
    await writeFile(join(root, path), content, { mode: 0o600 });
    await setAccess(join(root, path), group === undefined ? mode : mode | 0o440, owner, group);
  };
  await Promise.all([...files].map(writeOne));
  return basename(root);
}

async function setAccess(path: string, mode: number, owner?: number, group?: number): Promise<void> {
  if (owner !== undefined || group !== undefined) await chown(path, owner ?? UNCHANGED, group ?? UNCHANGED);
  await chmod(path, mode);
}
