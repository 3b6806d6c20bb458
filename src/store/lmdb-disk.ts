import { createHash } from "node:crypto";
import { open, type RootDatabase } from "lmdb";
import { MAX_SERVED_NESTING, parseJson } from "../api/json.ts";
import { isKubeObject } from "../api/object.ts";
import type { Write } from "./cache.ts";
import { type Disk, FIRST_REVISION } from "./local-store.ts";
import { Entry } from "./store.ts";

/** Holds the last revision. No collection has an empty name, so no object has this key. */
const REVISION_KEY = Buffer.from("/revision");
const REVISION_BYTES = 8;
/** LMDB's keys hold 1,978 bytes, and some kinds allow longer names. */
const LONGEST_PLAIN_KEY_BYTES = 1024;

/** `collection/namespace/name`. No name holds a percent sign, so a hashed key cannot meet a plain one. */
function diskKey(collection: string, key: string): Buffer {
  const plain = Buffer.from(`${collection}/${key}`);
  if (plain.length <= LONGEST_PLAIN_KEY_BYTES) return plain;
  return Buffer.from(`${collection}/%${createHash("sha256").update(key).digest("hex")}`);
}

function revisionBytes(revision: number): Buffer {
  const bytes = Buffer.allocUnsafe(REVISION_BYTES);
  bytes.writeBigUInt64BE(BigInt(revision));
  return bytes;
}

/** One LMDB file. A value is the object's revision (8 bytes, big-endian), then its JSON without a resourceVersion. */
export class LmdbDisk implements Disk {
  readonly revision: number;
  readonly #database: RootDatabase<Buffer, Buffer>;

  constructor(path: string) {
    // With overlapping sync, LMDB would resolve a write before flushing it.
    this.#database = open({ path, noSubdir: true, overlappingSync: false, encoding: "binary", keyEncoding: "binary" });
    this.revision = Number(this.#database.get(REVISION_KEY)?.readBigUInt64BE() ?? FIRST_REVISION);
  }

  *read(): Iterable<{ readonly collection: string; readonly entry: Entry }> {
    for (const { key, value } of this.#database.getRange()) {
      if (REVISION_KEY.equals(key)) continue;
      const name = key.toString();
      const object = parseJson(value.toString("utf8", REVISION_BYTES), MAX_SERVED_NESTING);
      if (!isKubeObject(object)) throw new Error(`the record ${name} does not hold an object`);
      yield { collection: name.slice(0, name.indexOf("/")), entry: new Entry(object, Number(value.readBigUInt64BE())) };
    }
  }

  async write(writes: readonly Write[], revision: number): Promise<void> {
    // Encode first: a failure half-way through the batch would leave the earlier half to be committed.
    const records = writes.map(({ collection, entry, isRemoval }) => ({
      key: diskKey(collection, entry.key),
      value: isRemoval ? undefined : Buffer.concat([revisionBytes(entry.revision), ...entry.unversioned]),
    }));
    await this.#database.batch(() => {
      for (const { key, value } of records) {
        if (value) this.#database.put(key, value);
        else this.#database.remove(key);
      }
      this.#database.put(REVISION_KEY, revisionBytes(revision));
    });
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
