import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { promisify } from "node:util";
import { ifPresent, readHostFile } from "../host-files.ts";

export type HostMount = { readonly path: string; readonly isShared: boolean };

export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith("/") ? directory : `${directory}/`);
}

/** In the order in which they were mounted. There are none on a system without /proc. */
export async function listMounts(): Promise<HostMount[]> {
  const lines = (await readHostFile("/proc/self/mountinfo")).split("\n").filter(Boolean);
  return lines.map((line) => {
    const [, , , , escaped = "", , ...optional] = line.slice(0, line.indexOf(" - ")).split(" ");
    const path = escaped.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
    return { path, isShared: optional.some((field) => field.startsWith("shared:")) };
  });
}

/** The mount points at or below a directory, the latest first, which is the order in which they can be undone. */
export async function mountsWithin(directory: string): Promise<string[]> {
  const real = await ifPresent(realpath(directory));
  if (real === undefined) return [];
  return (await listMounts()).flatMap(({ path }) => (isWithin(path, real) ? path : [])).reverse();
}

export async function mount(...words: string[]): Promise<void> {
  await promisify(execFile)("mount", words);
}

/** Detaches every mount at or below a directory, even one that is in use. */
export async function unmountWithin(directory: string): Promise<void> {
  // One unmount can take others with it, so the list is read afresh each time.
  for (let [next] = await mountsWithin(directory); next !== undefined; [next] = await mountsWithin(directory)) {
    await unmount(next);
  }
}

export async function unmount(path: string): Promise<void> {
  await promisify(execFile)("umount", ["--lazy", path]);
}
