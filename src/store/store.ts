import { Encoded } from "../api/encoded.ts";
import { type KubeObject, keyOf, withMetadata } from "../api/object.ts";
import type { Cache } from "./cache.ts";

/** One version of one object. */
export class Entry extends Encoded {
  /** `namespace/name`, unique within its collection. */
  readonly key: string;
  readonly revision: number;

  constructor(object: KubeObject, revision: number) {
    super(withMetadata(object, { resourceVersion: String(revision) }));
    this.key = keyOf(object);
    this.revision = revision;
  }
}

/** A compare-and-swap on one key. */
export type Change = {
  /** One resource's objects, such as `pods` or `deployments.apps`. */
  readonly collection: string;
  readonly key: string;
  /** What the writer read, or undefined if it found nothing there. */
  readonly expected: Entry | undefined;
  /** Undefined removes the key. */
  readonly object: KubeObject | undefined;
};

/** A key no longer holds what the writer read. Nothing was written: read again and retry. */
export class StaleWrite extends Error {
  override readonly name: string = "StaleWrite";
}

/** Holds every object of a cluster. Revisions count the commits across all collections and are never reused. */
export interface Store {
  /** What is committed. Readers and watchers see nothing else. */
  readonly cache: Cache;
  /** What a write must build on: the cache, plus the writes that are still on their way to disk. */
  latest(collection: string, key: string): Entry | undefined;
  /**
   * Makes all the changes at one revision, or none. It resolves once they are durable and published, with an entry
   * per change; that of a removal is the last object at the removal's revision.
   */
  commit(changes: readonly Change[]): Promise<readonly Entry[]>;
  /** Resolves when all that `latest` has shown so far is committed, and rejects if it was lost. */
  flush(): Promise<void>;
  /** Resolves when the cache has what other servers had committed by now. Undefined if there are no others. */
  refresh(): Promise<void> | undefined;
  close(): Promise<void>;
}
