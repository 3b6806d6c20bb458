import { chmod } from "node:fs/promises";
import { dirname } from "node:path";
import { open, type RootDatabase } from "lmdb";
import { messageOf, UserError } from "../environment/errors.ts";
import { syncDirectory } from "../environment/files.ts";
import type { Stored, Write } from "./cache.ts";
import { checkLmdbFile, damagedFileError } from "./lmdb-file.ts";
import { type Disk, FIRST_REVISION } from "./local-store.ts";
import { type Records, recordName } from "./records.ts";

/** Holds the last revision. No collection has an empty name, so no object has this key. */
const REVISION_KEY = Buffer.from("/revision");
const REVISION_BYTES = 8;

function revisionBytes(revision: number): Buffer {
  const bytes = Buffer.allocUnsafe(REVISION_BYTES);
  bytes.writeBigUInt64BE(BigInt(revision));
  return bytes;
}

/** The library reports a failed commit in general terms, and puts the reason in a promise of its own. */
async function reasonFor(error: unknown): Promise<unknown> {
  if (!(error instanceof Error && "commitError" in error)) return error;
  return Promise.resolve(error.commitError).then(
    () => error,
    (reason: unknown) => reason,
  );
}

/** One LMDB file. A key is a record's name; a value is its revision (8 bytes, big-endian), then the record. */
export class LmdbDisk implements Disk {
  readonly revision: number;
  readonly #path: string;
  readonly #records: Records;
  readonly #database: RootDatabase<Buffer, Buffer>;

  private constructor(path: string, records: Records) {
    this.#path = path;
    this.#records = records;
    // With overlapping sync, LMDB would resolve a write before flushing it.
    const durability = { overlappingSync: false, eventTurnBatching: false };
    this.#database = open({ path, noSubdir: true, encoding: "binary", keyEncoding: "binary", ...durability });
    this.revision = Number(this.#database.get(REVISION_KEY)?.readBigUInt64BE() ?? FIRST_REVISION);
  }

  static async open(path: string, records: Records, options: { readonly mayBeEmpty: boolean }): Promise<LmdbDisk> {
    await checkLmdbFile(path, options);
    const disk = new LmdbDisk(path, records);
    if (disk.revision !== FIRST_REVISION) return disk;
    if (disk.#database.getKeysCount({ limit: 1 }) > 0) {
      await disk.close();
      throw damagedFileError(path, "it is another program's database");
    }
    await Promise.all([chmod(path, 0o600), syncDirectory(dirname(path))]);
    return disk;
  }

  *read(): Iterable<Stored> {
    try {
      for (const { key, value } of this.#database.getRange()) {
        if (REVISION_KEY.equals(key)) continue;
        yield this.#records.decode(key.toString(), value.subarray(REVISION_BYTES), Number(value.readBigUInt64BE()));
      }
    } catch (error) {
      throw error instanceof UserError
        ? error
        : damagedFileError(this.#path, `it is damaged (${messageOf(error)})`, error);
    }
  }

  async write(writes: readonly Write[], revision: number): Promise<void> {
    // Encode first: a failure half-way through the batch would leave the earlier half to be committed.
    const records = writes.map(({ collection, entry, isRemoval }) => {
      const name = recordName(collection, entry.key);
      const value = isRemoval
        ? undefined
        : Buffer.concat([revisionBytes(entry.revision), ...this.#records.encode(name, entry)]);
      return { key: Buffer.from(name), value };
    });
    try {
      await this.#database.batch(() => {
        for (const { key, value } of records) {
          if (value) this.#database.put(key, value);
          else this.#database.remove(key);
        }
        this.#database.put(REVISION_KEY, revisionBytes(revision));
      });
    } catch (error) {
      throw await reasonFor(error);
    }
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
