import { type FileHandle, open, rm } from "node:fs/promises";
import { systemCodeOf, UserError } from "../environment/errors.ts";
import { BadFile, checkPages, type Extent, type Tree, wordAt } from "./lmdb-pages.ts";

/** An LMDB file starts with two meta pages, which commits overwrite in turn. These are the offsets in each. */
const META = {
  pageFlags: 18,
  magic: 24,
  version: 28,
  pageSize: 48,
  freeLists: 48,
  records: 96,
  lastPage: 144,
  transaction: 152,
  bytes: 160,
};
/** Offsets in the description of a tree. */
const TREE = { flags: 4, depth: 6, entries: 32, root: 40 };
const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
const META_PAGE = 8;
const PAGE_SIZES = [4096, 8192, 16_384, 32_768, 65_536];
/** Of a file with integer keys for its free lists, that is not in a directory of its own. */
const FILE_FLAGS = 0x4008;
/** A sound file can end early, when its last pages were freed before they were ever written; but not by this much. */
const MOST_UNWRITTEN_BYTES = 2 ** 32;

export function damagedFileError(path: string, why: string, cause?: unknown): UserError {
  const remedy = "It has been left as it is. Restore a snapshot into a new directory, or pass another --data-dir";
  return new UserError(`Cannot open ${path}: ${why}. ${remedy}.`, { cause });
}

async function readMeta(file: FileHandle, position: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(META.bytes), 0, META.bytes, position);
  const isOurs = buffer.readUInt32LE(META.magic) === MAGIC && buffer.readUInt32LE(META.version) === DATA_VERSION;
  if (!isOurs && position === 0 && bytesRead > 0) throw new BadFile("it is not a Flotilla store");
  if (bytesRead < META.bytes) throw new BadFile("it is truncated");
  const isSound =
    isOurs && buffer.readUInt16LE(META.pageFlags) === META_PAGE && PAGE_SIZES.includes(pageSizeIn(buffer));
  if (!isSound) throw new BadFile("it is damaged (in its header)");
  const flagsOf = (tree: number): number => buffer.readUInt16LE(tree + TREE.flags);
  if (flagsOf(META.freeLists) !== FILE_FLAGS || flagsOf(META.records) !== 0) {
    throw new BadFile("it is damaged, or another program's database");
  }
  return buffer;
}

function pageSizeIn(meta: Buffer): number {
  return meta.readUInt32LE(META.pageSize);
}

function extentIn(meta: Buffer): Extent {
  const treeAt = (offset: number): Tree => ({
    depth: meta.readUInt16LE(offset + TREE.depth),
    entries: wordAt(meta, offset + TREE.entries),
    root: wordAt(meta, offset + TREE.root),
  });
  return {
    pageSize: pageSizeIn(meta),
    lastPage: wordAt(meta, META.lastPage),
    transaction: wordAt(meta, META.transaction),
    records: treeAt(META.records),
    freeLists: treeAt(META.freeLists),
  };
}

/** Even transactions go to the first page and odd ones to the second. Anything else could bring back an old state. */
function areConsecutive(first: Extent, second: Extent): boolean {
  if (first.transaction === 0 && second.transaction === 0) return second.records.entries === 0;
  return first.transaction % 2 === 0 && Math.abs(first.transaction - second.transaction) === 1;
}

async function checkContent(file: FileHandle, size: number): Promise<void> {
  const firstMeta = await readMeta(file, 0);
  const first = extentIn(firstMeta);
  const second = extentIn(await readMeta(file, first.pageSize));
  const newest = first.transaction > second.transaction ? first : second;
  const isPlausible = newest.lastPage > 0 && newest.lastPage * newest.pageSize < size + MOST_UNWRITTEN_BYTES;
  if (!areConsecutive(first, second) || first.pageSize !== second.pageSize || !isPlausible) {
    throw new BadFile("it is damaged (in its header)");
  }
  checkPages(file.fd, newest);
}

/** A crash or a full disk can stop LMDB part of the way through the two pages with which it begins a file. */
async function isUnfinished(file: FileHandle, size: number): Promise<boolean> {
  if (size === 0) return true;
  const { transaction, pageSize } = extentIn(await readMeta(file, 0));
  return transaction === 0 && size < 2 * pageSize;
}

/**
 * Refuses a file that LMDB would crash on or overwrite. A missing one is fine. In a directory that has never held a
 * store, one that was only begun is removed.
 */
export async function checkLmdbFile(path: string, { isNew }: { readonly isNew: boolean }): Promise<void> {
  const file = await open(path, "r").catch((error: unknown) => {
    if (systemCodeOf(error) !== "ENOENT") throw error;
  });
  if (file === undefined) return;
  try {
    const { size } = await file.stat();
    if (isNew && (await isUnfinished(file, size))) await rm(path);
    else await checkContent(file, size);
  } catch (error) {
    throw error instanceof BadFile ? damagedFileError(path, error.message) : error;
  } finally {
    await file.close();
  }
}
