import type { Stats } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { systemCodeOf } from "../environment/errors.ts";
import { readIfPresent } from "../environment/files.ts";

/** The outcome of a file operation, or undefined if there is no such file. */
export async function ifPresent<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** A missing file reads as an empty one. */
export async function readHostFile(path: string): Promise<string> {
  return (await readIfPresent(path)) ?? "";
}

export async function namesIn(directory: string): Promise<string[]> {
  return (await ifPresent(readdir(directory))) ?? [];
}

export function statIfPresent(path: string): Promise<Stats | undefined> {
  return ifPresent(stat(path));
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}
