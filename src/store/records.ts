import { createHash } from "node:crypto";
import type { Encoded } from "../api/encoded.ts";
import { MAX_SERVED_NESTING, parseJson } from "../api/json.ts";
import { isKubeObject, type KubeObject } from "../api/object.ts";
import type { Stored } from "./cache.ts";
import { type EncryptionKey, seal, sealingKeyId, unseal } from "./encryption.ts";
import { Entry, StaleWrite, type Store } from "./store.ts";

/** Holds the cluster's own keys. The API does not serve it. */
export const CREDENTIALS_COLLECTION = "credentials.flotilla.dev";
const SECRET_COLLECTIONS = ["secrets", CREDENTIALS_COLLECTION];

/** LMDB's keys hold 1,978 bytes, and some kinds allow longer names. */
const LONGEST_PLAIN_NAME_BYTES = 1024;

export type RecordOptions = {
  readonly keys?: readonly EncryptionKey[];
  /** Lets an object that was just read share its parts with others. */
  readonly share?: (object: KubeObject) => KubeObject;
};

/** `collection/namespace/name`. No object's name holds a percent sign, so a hashed one cannot meet a plain one. */
export function recordName(collection: string, key: string): string {
  const plain = `${collection}/${key}`;
  if (Buffer.byteLength(plain) <= LONGEST_PLAIN_NAME_BYTES) return plain;
  return `${collection}/%${createHash("sha256").update(key).digest("hex")}`;
}

function collectionIn(name: string): string {
  return name.slice(0, name.indexOf("/"));
}

/**
 * An object at rest, the same in LMDB, in etcd and in a snapshot: one line of JSON without the resourceVersion,
 * encrypted if it is secret and there is a key.
 */
export class Records {
  readonly #keys: readonly EncryptionKey[];
  readonly #share: (object: KubeObject) => KubeObject;
  /** The secrets that were read in another form than the one in which they would now be written. */
  readonly #outdated = new WeakSet<Entry>();

  constructor({ keys = [], share = (object) => object }: RecordOptions = {}) {
    this.#keys = keys;
    this.#share = share;
  }

  encode(name: string, { unversioned }: Encoded): readonly Buffer[] {
    const key = this.#keyFor(name);
    return key ? [seal(key, name, Buffer.concat(unversioned))] : unversioned;
  }

  decode(name: string, bytes: Buffer, revision: number): Stored {
    const keyId = sealingKeyId(bytes);
    const json = keyId === undefined ? bytes : unseal(this.#keys, name, bytes);
    const object = parseJson(json.toString(), MAX_SERVED_NESTING);
    if (!isKubeObject(object)) throw new Error(`the record ${name} does not hold an object`);
    const entry = new Entry(this.#share(object), revision);
    if (keyId !== this.#keyFor(name)?.id) this.#outdated.add(entry);
    return { collection: collectionIn(name), entry };
  }

  /** Writes again every secret that is plain, or under an older key. */
  async reencrypt(store: Store): Promise<void> {
    const rewrites = SECRET_COLLECTIONS.flatMap((collection) =>
      store.cache
        .collection(collection)
        .list()
        .filter((entry) => this.#outdated.has(entry))
        .map((entry) => store.commit([{ collection, key: entry.key, expected: entry, object: entry.object }])),
    );
    for (const outcome of await Promise.allSettled(rewrites)) {
      // Another server that wrote it first used its own current key.
      if (outcome.status === "rejected" && !(outcome.reason instanceof StaleWrite)) throw outcome.reason;
    }
  }

  #keyFor(name: string): EncryptionKey | undefined {
    const [key] = this.#keys;
    return key && SECRET_COLLECTIONS.includes(collectionIn(name)) ? key : undefined;
  }
}
