import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";
import { makeDirectories, readIfPresent, writeAtomically } from "../environment/files.ts";
import { type DirectoryLock, lockDirectory } from "./directory-lock.ts";

/** Raise this, and add a migration, whenever an older release would misread what this one stores. */
export const FORMAT_VERSION = 1;
export const STORE_FILE = "store.mdb";
const FORMAT_FILE = "format";

const READ_ONLY = "it is read-only, or belongs to another user. Make it writable";
const REMEDIES: Readonly<Record<string, string>> = {
  EACCES: READ_ONLY,
  EPERM: READ_ONLY,
  EROFS: "it is on a read-only file system. Make that writable",
  ENOENT: "it does not exist and cannot be made there. Check the path",
  ENOSPC: "the disk is full. Free some space",
  ENOTDIR: "it is not a directory. Move the file that is in the way",
  EEXIST: "it is not a directory. Move the file that is in the way",
};

/** Says what a failure to use a data directory means, and what to do about it. */
export function dataDirectoryError(dataDir: string, cause: unknown): UserError {
  if (cause instanceof UserError) return cause;
  const advice = REMEDIES[systemCodeOf(cause) ?? ""] ?? `${messageOf(cause)}. Put that right`;
  return new UserError(`Cannot open ${dataDir}: ${advice}, or pass another --data-dir.`, { cause });
}

/** Returns whether the directory has been used before. It changes nothing. */
async function checkFormat(dataDir: string): Promise<boolean> {
  const path = join(dataDir, FORMAT_FILE);
  const text = await readIfPresent(path);
  if (text === undefined) return false;
  const version = /^flotilla data format (\d+)$/.exec(text.trim())?.[1] ?? /^\d+$/.exec(text.trim())?.[0];
  if (version === undefined) {
    throw new UserError(`Cannot open ${dataDir}: ${path} was not written by Flotilla. Pass another --data-dir.`);
  }
  if (Number(version) > FORMAT_VERSION) {
    throw new UserError(
      `Cannot open ${dataDir}: it has format ${version}, and this Flotilla reads formats up to ${FORMAT_VERSION}. ` +
        "Upgrade Flotilla, or pass another --data-dir.",
    );
  }
  return true;
}

export type DataDirectory = DirectoryLock & {
  readonly path: string;
  /** Whether no store has been opened in it yet. */
  readonly isNew: boolean;
  /** Records the format, once the store's file exists. */
  stamp(): Promise<void>;
};

/** Checks a data directory and locks it, creating it if need be. */
export async function openDataDirectory(dataDir: string): Promise<DataDirectory> {
  try {
    const isNew = !(await checkFormat(dataDir));
    await makeDirectories(dataDir, 0o700);
    await access(dataDir, constants.W_OK);
    const lock = await lockDirectory(dataDir);
    const stamp = async (): Promise<void> => {
      if (isNew) await writeAtomically(join(dataDir, FORMAT_FILE), `flotilla data format ${FORMAT_VERSION}\n`);
    };
    return { ...lock, path: dataDir, isNew, stamp };
  } catch (error) {
    throw dataDirectoryError(dataDir, error);
  }
}
