import { setTimeout as pause } from "node:timers/promises";
import { Encoded } from "../../api/encoded.ts";
import { ApiError, tooLarge, unavailable } from "../../api/errors.ts";
import { sleep } from "../../environment/clock.ts";
import type { Environment } from "../../environment/environment.ts";
import { messageOf } from "../../environment/errors.ts";
import { Cache, type Stored, type Write } from "../cache.ts";
import type { EtcdChoice } from "../choice.ts";
import { HISTORY_MS } from "../collection.ts";
import { FORMAT_VERSION } from "../data-directory.ts";
import { writeFor } from "../local-store.ts";
import { type Records, recordName } from "../records.ts";
import { type Change, Entry, StaleWrite, type Store } from "../store.ts";
import { etcdError, type Layout, layoutOf, readMarker, writeMarker } from "./layout.ts";
import { EtcdMembers, isUnreachable } from "./members.ts";
import { Compact, type KeyValue, Txn, type TxnRequest, type WatchResponse } from "./protocol.ts";

type Setting = Pick<Environment, "clock" | "log">;

const REWATCH_PAUSE_MS = 100;
/** A watch that is this late with a revision that we know of is taken for dead, and opened on the next member. */
const WATCH_PATIENCE_MS = 3000;
const WATCH_ATTEMPTS = 4;

/**
 * A store that several servers share. etcd orders the commits, and one watch brings all of them, ours included, into
 * the cache. So there are no pending writes: a writer that read a stale entry loses the compare-and-swap in etcd.
 */
export class EtcdStore implements Store {
  readonly cache: Cache;
  readonly #members: EtcdMembers;
  readonly #layout: Layout;
  readonly #records: Records;
  readonly #environment: Setting;
  readonly #offset: number;
  readonly #waiters = new Set<() => void>();
  #background: Promise<unknown> = Promise.resolve();
  /** The last of etcd's own revisions that the cache is known to be complete for. */
  #followedTo = 0;
  #refreshing: Promise<void> = Promise.resolve();
  #nextRefresh: Promise<void> | undefined;

  private constructor(members: EtcdMembers, layout: Layout, offset: number, records: Records, environment: Setting) {
    this.#members = members;
    this.#layout = layout;
    this.#offset = offset;
    this.#records = records;
    this.#environment = environment;
    this.cache = new Cache(0, environment);
  }

  static async open(choice: EtcdChoice, records: Records, environment: Setting): Promise<EtcdStore> {
    const members = await EtcdMembers.connect(choice);
    const layout = layoutOf(choice);
    try {
      let marker = await readMarker(members, choice);
      while (marker === undefined) {
        if (choice.mustExist) throw etcdError(choice, "it holds no cluster. Check the prefix in --store");
        await writeMarker(members, layout, { format: FORMAT_VERSION, revisionOffset: 0 }, 0);
        marker = await readMarker(members, choice);
      }
      if (marker.isRestoring) throw etcdError(choice, "a restore into it has not finished. Run that restore again");
      const store = new EtcdStore(members, layout, marker.revisionOffset, records, environment);
      await store.#load();
      store.#background = Promise.all([store.#follow(), store.#compactRegularly()]);
      return store;
    } catch (error) {
      members.close();
      if (!isUnreachable(error)) throw error;
      throw etcdError(choice, `it stopped answering (${messageOf(error)}). Check its health, and start again`, error);
    }
  }

  latest(collection: string, key: string): Entry | undefined {
    return this.cache.collection(collection).get(key);
  }

  commit(changes: readonly Change[]): Promise<readonly Entry[]> {
    return this.#environment.clock.track(this.#commit(changes));
  }

  async flush(): Promise<void> {
    // `latest` shows only what is committed.
  }

  /** Callers share one read of the head, but never one that began before they asked. */
  refresh(): Promise<void> {
    const begin = (): Promise<void> => {
      this.#nextRefresh = undefined;
      this.#refreshing = this.#catchUpWithHead();
      return this.#refreshing;
    };
    this.#nextRefresh ??= this.#environment.clock.track(this.#refreshing.then(begin, begin));
    return this.#nextRefresh;
  }

  async close(): Promise<void> {
    this.#members.close();
    this.#wakeWaiters();
    await this.#background;
  }

  async #commit(changes: readonly Change[]): Promise<readonly Entry[]> {
    const { header, succeeded } = await this.#members.write(Txn, this.#transactionFor(changes)).catch(refuseWrite);
    if (!succeeded) throw new StaleWrite("another writer came first");
    const revision = header.revision + this.#offset;
    await this.#awaitCache(revision).catch(() => {
      throw new ApiError(504, "Timeout", "the write was stored, but this server has since lost touch with etcd");
    });
    return changes.map((change) => {
      const cached = this.latest(change.collection, change.key);
      return cached?.revision === revision ? cached : writeFor(change, revision).entry;
    });
  }

  #transactionFor(changes: readonly Change[]): TxnRequest {
    const { head, objects } = this.#layout;
    const named = changes.map((change) => ({ ...change, name: recordName(change.collection, change.key) }));
    const writes = named.map(({ name, object }) => {
      const key = objects + name;
      if (object === undefined) return { delete: { key } };
      return { put: { key, value: Buffer.concat(this.#records.encode(name, new Encoded(object))) } };
    });
    return {
      compare: named.map(({ name, expected }) => ({
        target: "mod",
        key: objects + name,
        modRevision: expected ? expected.revision - this.#offset : 0,
      })),
      success: [...writes, { put: { key: head } }],
    };
  }

  async #catchUpWithHead(): Promise<void> {
    const alreadySeen = this.cache.revision;
    const { kvs } = await this.#members.range({ key: this.#layout.head }).catch((error: unknown) => {
      throw unavailable(`cannot reach etcd: ${messageOf(error)}`);
    });
    const head = (kvs[0]?.modRevision ?? 0) + this.#offset;
    if (head < alreadySeen)
      throw unavailable("etcd has been emptied or put back to an earlier state; restart this server");
    await this.#awaitCache(head);
  }

  async #awaitCache(revision: number): Promise<void> {
    const isOver = (): boolean => this.cache.revision >= revision || this.#members.signal.aborted;
    for (let attempt = 0; attempt < WATCH_ATTEMPTS && !isOver(); attempt++) {
      const followedTo = this.#followedTo;
      await new Promise<void>((resolve) => {
        const finish = (): void => {
          clearTimeout(timer);
          this.#waiters.delete(check);
          resolve();
        };
        const check = (): void => (isOver() ? finish() : undefined);
        const timer = setTimeout(finish, WATCH_PATIENCE_MS);
        this.#waiters.add(check);
      });
      if (!isOver() && this.#followedTo === followedTo) this.#members.giveUpUnlessNewerThan(WATCH_PATIENCE_MS);
    }
    if (this.cache.revision < revision) throw unavailable("cannot follow etcd's changes");
  }

  #wakeWaiters(): void {
    for (const check of this.#waiters) check();
  }

  #decode({ key, value, modRevision }: KeyValue): Stored {
    return this.#records.decode(key.slice(this.#layout.objects.length), value, modRevision + this.#offset);
  }

  async #load(): Promise<void> {
    const { revision, kvs } = await this.#members.readAll(this.#layout.data);
    const head = kvs.find(({ key }) => key === this.#layout.head);
    const state = kvs.filter((kv) => kv !== head).map((kv) => this.#decode(kv));
    this.cache.replace((head?.modRevision ?? revision) + this.#offset, state);
    this.#followedTo = revision;
    this.#wakeWaiters();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#members;
    let reported: string | undefined;
    while (!signal.aborted) {
      try {
        for await (const response of this.#members.watch(this.#layout.data, this.#followedTo + 1)) {
          this.#publish(response.events);
          // etcd has forgotten changes that we never saw.
          if (response.compactRevision > 0) await this.#load();
          if (response.canceled || response.compactRevision > 0) break;
        }
      } catch (error) {
        const isConnectionFailure = error instanceof Error && ("code" in error || isUnreachable(error));
        // A record that cannot be read, such as one under a key that only other servers have, fails every attempt.
        const why = messageOf(error);
        const isNews = !isConnectionFailure && why !== reported;
        this.#environment.log[isNews ? "error" : "debug"]("lost the watch on etcd", { error: why });
        if (isNews) reported = why;
      }
      if (!signal.aborted) await pause(REWATCH_PAUSE_MS);
    }
  }

  /** A commit's events arrive together and in order, and the head's is the last. */
  #publish(events: WatchResponse["events"]): void {
    let writes: Write[] = [];
    for (const { type, kv } of events) {
      if (kv.key !== this.#layout.head) {
        writes.push(...(type === "put" ? [{ ...this.#decode(kv), isRemoval: false }] : this.#removalOf(kv)));
        continue;
      }
      this.cache.publish(kv.modRevision + this.#offset, writes);
      this.#followedTo = kv.modRevision;
      writes = [];
    }
    this.#wakeWaiters();
  }

  #removalOf({ key, modRevision }: KeyValue): Write[] {
    const name = key.slice(this.#layout.objects.length);
    const collection = name.slice(0, name.indexOf("/"));
    const entries = this.cache.collection(collection);
    // Only a hashed name needs the search.
    const last =
      entries.get(name.slice(collection.length + 1)) ??
      entries.list().find((entry) => recordName(collection, entry.key) === name);
    return last ? [{ collection, entry: new Entry(last.object, modRevision + this.#offset), isRemoval: true }] : [];
  }

  /** Has etcd drop the history that was already old one interval ago. Every server may do so; a repeat is refused. */
  async #compactRegularly(): Promise<void> {
    const { clock, log } = this.#environment;
    const { signal } = this.#members;
    for (;;) {
      const revision = this.#followedTo;
      await sleep(clock, HISTORY_MS, signal);
      if (signal.aborted) return;
      await clock.track(this.#members.write(Compact, { revision })).catch((error: unknown) => {
        log.debug("did not compact etcd", { error: messageOf(error) });
      });
    }
  }
}

function refuseWrite(error: unknown): never {
  const why = messageOf(error);
  if (isUnreachable(error))
    throw new ApiError(504, "Timeout", `etcd did not confirm the write, which may still happen: ${why}`);
  if (/too large|larger than max/.test(why)) throw tooLarge(why);
  // Not "the write was not stored": etcd applies the very write that takes it over its quota, and then reports this.
  throw new ApiError(500, "InternalError", `etcd refused the write: ${why}`);
}
