import { setImmediate as nextTurn } from "node:timers/promises";
import { ApiError, unavailable } from "../api/errors.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { Cache, type Stored, type Write } from "./cache.ts";
import { type Change, Entry, StaleWrite, type Store } from "./store.ts";

/** Where a store that belongs to one server keeps its writes. */
export interface Disk {
  /** The last revision written. */
  readonly revision: number;
  read(): Iterable<Stored>;
  /** Writes all of them or none, and resolves when they would survive a power cut. */
  write(writes: readonly Write[], revision: number): Promise<void>;
  close(): Promise<void>;
}

type Commit = {
  readonly revision: number;
  readonly writes: readonly Write[];
  succeed(): void;
  fail(error: unknown): void;
};

/** Clients read a resourceVersion of 0 as "any", so an empty store is already at 1. */
export const FIRST_REVISION = 1;

/**
 * The memory store, and with a disk the embedded one. One batch is written at a time; the commits that arrive
 * meanwhile form the next, so that many writers share one flush.
 */
export class LocalStore implements Store {
  readonly cache: Cache;
  readonly #environment: Pick<Environment, "clock" | "log">;
  readonly #disk: Disk | undefined;
  /** The newest write to each key that is not yet durable, by collection and key. */
  readonly #pending = new Map<string, Map<string, Write>>();
  #queued: Commit[] = [];
  #lastWritten: readonly Write[] = [];
  #lastAssigned: number;
  #lastCommit: Promise<unknown> | undefined;
  #writing: Promise<void> | undefined;
  #isClosed = false;
  /** Why writes have been failing. It is logged when it changes, and not for every write. */
  #trouble: string | undefined;

  constructor(environment: Pick<Environment, "clock" | "log">, disk?: Disk) {
    this.#environment = environment;
    this.#disk = disk;
    this.#lastAssigned = disk?.revision ?? FIRST_REVISION;
    this.cache = new Cache(this.#lastAssigned, environment);
    for (const { collection, entry } of disk?.read() ?? []) this.cache.collection(collection).load(entry);
  }

  latest(collection: string, key: string): Entry | undefined {
    const pending = this.#pending.get(collection)?.get(key);
    if (pending === undefined) return this.cache.collection(collection).get(key);
    return pending.isRemoval ? undefined : pending.entry;
  }

  commit(changes: readonly Change[]): Promise<readonly Entry[]> {
    if (this.#isClosed) return Promise.reject(unavailable("the server is shutting down"));
    const stale = changes.find(({ collection, key, expected }) => this.latest(collection, key) !== expected);
    if (stale) return Promise.reject(new StaleWrite(`${stale.collection} ${stale.key} has changed`));

    const revision = ++this.#lastAssigned;
    const writes = changes.map((change) => writeFor(change, revision));
    for (const write of writes) this.#pendingIn(write.collection).set(write.entry.key, write);
    const committed = new Promise<readonly Entry[]>((resolve, reject) => {
      this.#queued.push({ revision, writes, succeed: () => resolve(writes.map(({ entry }) => entry)), fail: reject });
    });
    this.#lastCommit = committed;
    this.#writing ??= this.#environment.clock.track(this.#writeBatches());
    return committed;
  }

  async flush(): Promise<void> {
    await this.#lastCommit;
  }

  refresh(): undefined {
    return undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#writing;
    await this.#disk?.close();
  }

  #pendingIn(collection: string): Map<string, Write> {
    const writes = this.#pending.get(collection) ?? new Map<string, Write>();
    this.#pending.set(collection, writes);
    return writes;
  }

  async #writeBatches(): Promise<void> {
    while (this.#queued.length > 0) {
      // Everything that this turn of the event loop writes goes into one batch.
      await nextTurn();
      // By now the last batch's writers and watchers have taken what they want.
      for (const { entry } of this.#lastWritten) entry.forgetUnreadJson();
      const batch = this.#queued;
      this.#queued = [];
      try {
        this.#lastWritten = batch.flatMap((commit) => commit.writes);
        await this.#disk?.write(this.#lastWritten, this.#lastAssigned);
        for (const commit of batch) this.#publish(commit);
        if (this.#trouble !== undefined) this.#environment.log.warn("writing to the store again");
        this.#trouble = undefined;
      } catch (error) {
        this.#abandon(batch, error);
      }
    }
    this.#writing = undefined;
    this.#lastCommit = undefined;
  }

  #publish(commit: Commit): void {
    for (const write of commit.writes) {
      const pending = this.#pendingIn(write.collection);
      if (pending.get(write.entry.key) === write) pending.delete(write.entry.key);
    }
    this.cache.publish(commit.revision, commit.writes);
    commit.succeed();
  }

  /** The commits queued behind a failed batch may have built on it, so they fail with it. */
  #abandon(batch: readonly Commit[], cause: unknown): void {
    const why = messageOf(cause);
    if (why !== this.#trouble) this.#environment.log.error("cannot write to the store", { error: why });
    this.#trouble = why;
    const error = new ApiError(500, "InternalError", `the write was not stored: ${why}`);
    for (const commit of [...batch, ...this.#queued]) commit.fail(error);
    this.#queued = [];
    this.#pending.clear();
  }
}

export function writeFor({ collection, key, expected, object }: Change, revision: number): Write {
  const content = object ?? expected?.object;
  if (content === undefined) throw new TypeError(`cannot remove ${collection} ${key}, which does not exist`);
  return { collection, entry: new Entry(content, revision), isRemoval: object === undefined };
}
