import { chmod, statfs, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import { open, type RootDatabase } from "lmdb";
import { messageOf, UserError } from "../environment/errors.ts";
import { syncDirectory } from "../environment/files.ts";
import type { Stored, Write } from "./cache.ts";
import { checkLmdbFile, damagedFileError } from "./lmdb-file.ts";
import { type Disk, FIRST_REVISION } from "./local-store.ts";
import { type Records, recordName } from "./records.ts";

/** Holds the last revision. No collection has an empty name, so no object has this key. */
const REVISION_KEY = Buffer.from("/revision");
/** Offsets in a value. The checksum is a CRC-32 of the key and of all that follows it. */
const VALUE = { checksum: 0, revision: 4, record: 12 };
/** With less free than this, a failed write is put down to a full disk, and none is tried until there is more. */
const LEAST_FREE_BYTES = 1024 * 1024;
/** The library prints every failure itself, so a disk that fails for another reason is not tried more often. */
const RETRY_PAUSE_MS = 1000;
const LOCK_FILE_BYTES = 16 * 1024;

type Value = { readonly revision: number; readonly record: Buffer };

function checksumOf(key: Buffer, value: Buffer): number {
  return crc32(value.subarray(VALUE.revision), crc32(key));
}

function sizeOfValue(record: readonly Buffer[]): number {
  return record.reduce((sum, piece) => sum + piece.length, VALUE.record);
}

/** Fills `value`, which has the size for it. */
function packValue(value: Buffer, key: Buffer, revision: number, record: readonly Buffer[]): Buffer {
  let at = VALUE.record;
  for (const piece of record) {
    value.set(piece, at);
    at += piece.length;
  }
  value.writeBigUInt64BE(BigInt(revision), VALUE.revision);
  value.writeUInt32BE(checksumOf(key, value), VALUE.checksum);
  return value;
}

function unpackValue(key: Buffer, value: Buffer): Value {
  if (value.length < VALUE.record || value.readUInt32BE(VALUE.checksum) !== checksumOf(key, value)) {
    throw new Error(`the checksum of ${JSON.stringify(key.toString())} does not match`);
  }
  return { revision: Number(value.readBigUInt64BE(VALUE.revision)), record: value.subarray(VALUE.record) };
}

/** The library reports a failed commit in general terms, and puts the reason in a promise of its own. */
async function reasonFor(error: unknown): Promise<unknown> {
  if (!(error instanceof Error && "commitError" in error)) return error;
  return Promise.resolve(error.commitError).then(
    () => error,
    (reason: unknown) => reason,
  );
}

async function requireRoom(path: string): Promise<void> {
  const { bavail, bsize } = await statfs(dirname(path));
  if (bavail * bsize >= LEAST_FREE_BYTES) return;
  throw Object.assign(new Error("no space left on the disk of the data directory"), { code: "ENOSPC" });
}

/** One LMDB file, in which a key is a record's name. */
export class LmdbDisk implements Disk {
  readonly #path: string;
  readonly #records: Records;
  readonly #database: RootDatabase<Buffer, Buffer>;
  #revision = FIRST_REVISION;
  /** Set from a failed write until the next that succeeds. */
  #failure: { readonly reason: unknown; readonly retryAtMs: number } | undefined;

  private constructor(path: string, records: Records) {
    this.#path = path;
    this.#records = records;
    // With overlapping sync, LMDB would resolve a write before flushing it.
    const durability = { overlappingSync: false, eventTurnBatching: false };
    this.#database = open({ path, noSubdir: true, encoding: "binary", keyEncoding: "binary", ...durability });
  }

  /** The caller holds the directory's lock. */
  static async open(path: string, records: Records, options: { readonly isNew: boolean }): Promise<LmdbDisk> {
    await checkLmdbFile(path, options);
    if (options.isNew) await requireRoom(path);
    // LMDB would map this file with holes in it, and filling a hole on a full disk kills the process.
    await writeFile(`${path}-lock`, Buffer.alloc(LOCK_FILE_BYTES), { mode: 0o600 });
    const disk = new LmdbDisk(path, records);
    try {
      disk.#revision = disk.#readRevision();
    } catch (error) {
      await disk.close();
      throw disk.#asDamage(error);
    }
    if (disk.#revision === FIRST_REVISION) await Promise.all([chmod(path, 0o600), syncDirectory(dirname(path))]);
    return disk;
  }

  /** As it was when the file was opened. */
  get revision(): number {
    return this.#revision;
  }

  *read(): Iterable<Stored> {
    try {
      for (const { key, value } of this.#database.getRange()) {
        if (REVISION_KEY.equals(key)) continue;
        const { revision, record } = unpackValue(key, value);
        yield this.#records.decode(key.toString(), record, revision);
      }
    } catch (error) {
      throw this.#asDamage(error);
    }
  }

  async write(writes: readonly Write[], revision: number): Promise<void> {
    if (this.#failure) {
      await requireRoom(this.#path);
      if (performance.now() < this.#failure.retryAtMs) throw this.#failure.reason;
    }
    // Encode first: a failure half-way through the batch would leave the earlier half to be committed.
    const records = this.#pack(writes);
    try {
      await this.#database.batch(() => {
        for (const { key, value } of records) {
          if (value) this.#database.put(key, value);
          else this.#database.remove(key);
        }
        this.#database.put(REVISION_KEY, packValue(Buffer.alloc(VALUE.record), REVISION_KEY, revision, []));
      });
      this.#failure = undefined;
    } catch (error) {
      const reason = await reasonFor(error);
      // LMDB calls a write that the disk took only part of an I/O error, so the disk is asked.
      this.#failure = { reason, retryAtMs: 0 };
      await requireRoom(this.#path);
      this.#failure = { reason, retryAtMs: performance.now() + RETRY_PAUSE_MS };
      throw reason;
    }
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /** The values share one buffer. Taken from Node's pool, each would live as long as the object's JSON beside it. */
  #pack(writes: readonly Write[]): { readonly key: Buffer; readonly value: Buffer | undefined }[] {
    const encoded = writes.map(({ collection, entry, isRemoval }) => {
      const name = recordName(collection, entry.key);
      const record = isRemoval ? undefined : this.#records.encode(name, entry);
      return { key: Buffer.from(name), revision: entry.revision, record, size: record ? sizeOfValue(record) : 0 };
    });
    const values = Buffer.allocUnsafeSlow(encoded.reduce((sum, { size }) => sum + size, 0));
    let end = 0;
    return encoded.map(({ key, revision, record, size }) => {
      end += size;
      return { key, value: record && packValue(values.subarray(end - size, end), key, revision, record) };
    });
  }

  #readRevision(): number {
    const value = this.#database.get(REVISION_KEY);
    if (value) return unpackValue(REVISION_KEY, value).revision;
    if (this.#database.getKeysCount({ limit: 1 }) === 0) return FIRST_REVISION;
    throw damagedFileError(this.#path, "it is damaged, or another program's database");
  }

  #asDamage(error: unknown): UserError {
    if (error instanceof UserError) return error;
    return damagedFileError(this.#path, `it is damaged (${messageOf(error)})`, error);
  }
}
