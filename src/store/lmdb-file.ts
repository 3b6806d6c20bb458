import { execFile } from "node:child_process";
import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { systemCodeOf, UserError } from "../environment/errors.ts";

/** An LMDB file starts with two meta pages. These are the offsets in each of the fields that tell its extent. */
const META = { magic: 24, version: 28, pageSize: 48, lastPage: 144, transaction: 152, bytes: 160 };
const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;

const READ_EVERYTHING = `
  const [, library, path] = process.argv;
  const database = require(library).open({ path, noSubdir: true, readOnly: true, encoding: "binary", keyEncoding: "binary" });
  for (const { value } of database.getRange()) value.at(-1);`;

export function damagedFileError(path: string, why: string, cause?: unknown): UserError {
  const remedy = "It has been left as it is. Restore a snapshot into a new directory, or pass another --data-dir";
  return new UserError(`Cannot open ${path}: ${why}. ${remedy}.`, { cause });
}

/** LMDB maps its file, so reading a page that is missing kills the process. Another process takes that risk. */
async function survivesReading(path: string): Promise<boolean> {
  const library = createRequire(import.meta.url).resolve("lmdb");
  const reading = promisify(execFile)(process.execPath, ["--eval", READ_EVERYTHING, library, path]);
  return reading.then(
    () => true,
    () => false,
  );
}

/** Refuses a file that LMDB would crash on or overwrite. A missing one is fine, and an empty one if it is new. */
export async function checkLmdbFile(path: string, { mayBeEmpty }: { readonly mayBeEmpty: boolean }): Promise<void> {
  const file = await open(path, "r").catch((error: unknown) => {
    if (systemCodeOf(error) !== "ENOENT") throw error;
  });
  if (file === undefined) return;
  try {
    const { size } = await file.stat();
    if (size === 0 && mayBeEmpty) return;
    const readMeta = async (position: number): Promise<Buffer> => {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(META.bytes), 0, META.bytes, position);
      const isMeta = buffer.readUInt32LE(META.magic) === MAGIC && buffer.readUInt16LE(META.version) === DATA_VERSION;
      if (isMeta && bytesRead === META.bytes) return buffer;
      throw damagedFileError(path, position > 0 || size === 0 ? "it is truncated" : "it is not a Flotilla store");
    };
    const first = await readMeta(0);
    const pageSize = first.readUInt32LE(META.pageSize);
    const second = await readMeta(pageSize);
    const newest = first.readBigUInt64LE(META.transaction) > second.readBigUInt64LE(META.transaction) ? first : second;
    const fullSize = (Number(newest.readBigUInt64LE(META.lastPage)) + 1) * pageSize;
    // A sound file can end early too, when its last pages were freed before they were ever written.
    const isWhole = size >= fullSize || (size % pageSize === 0 && (await survivesReading(path)));
    if (!isWhole) throw damagedFileError(path, `it is truncated (${size} of ${fullSize} bytes)`);
  } finally {
    await file.close();
  }
}
