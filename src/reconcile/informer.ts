import { isExpired, isNotFound } from "../api/errors.ts";
import { type KubeObject, keyOf } from "../api/object.ts";
import type { WatchEvent } from "../api/request.ts";
import { qualifiedName, type ResourceType } from "../api/resource-type.ts";
import type { Client, Query } from "../client/client.ts";
import { sleep } from "../environment/clock.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { onAbort } from "../environment/lifetime.ts";
import { backoffMs } from "./backoff.ts";
import { Buckets, byNamespace, type Index, type Indexer } from "./indexes.ts";

/** `previous` is undefined for a new object, and `current` for a deleted one. Listeners only note work to do. */
export type ChangeListener<T> = (current: T | undefined, previous: T | undefined) => void;

export type InformerOptions = Environment & {
  readonly client: Client;
  readonly signal: AbortSignal;
  readonly query?: Pick<Query, "namespace" | "labelSelector" | "fieldSelector">;
};

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
/** A watch that ends sooner than this is treated as a failure, so that a broken server is not hammered. */
const SHORTEST_HEALTHY_WATCH_MS = 1000;

/** A live, indexed copy of one resource: it lists, then watches, and lists again if it falls too far behind. */
export class Informer<T extends KubeObject> {
  readonly type: ResourceType<T>;
  /** Resolves once the first list is in, or the informer has stopped. */
  readonly synced: Promise<void>;
  readonly #options: InformerOptions;
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<Indexer<T>, Buckets<T>>();
  readonly #listeners = new Set<ChangeListener<T>>();
  readonly #waiters = new Set<() => void>();
  #resourceVersion = "";
  #hasSynced = false;

  constructor(type: ResourceType<T>, options: InformerOptions) {
    this.type = type;
    this.#options = options;
    this.synced = new Promise((resolve) => {
      void this.#run(resolve).finally(resolve);
    });
  }

  get hasSynced(): boolean {
    return this.#hasSynced;
  }

  /** The last resourceVersion seen. */
  get revision(): number {
    return Number(this.#resourceVersion);
  }

  /** By `namespace/name`. */
  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  inNamespace(namespace: string | undefined): T[] {
    if (this.#objects.size === 0) return [];
    return this.index(byNamespace).get(namespace ?? "");
  }

  /** Built on first use, kept current from then on, and shared by all who pass the same function. */
  index(indexer: Indexer<T>): Index<T> {
    const existing = this.#indexes.get(indexer);
    if (existing) return existing;
    const buckets = new Buckets(indexer);
    for (const [key, object] of this.#objects) buckets.replace(key, object, undefined);
    this.#indexes.set(indexer, buckets);
    return buckets;
  }

  /** Reports what is already cached as new, then every change, until the signal (if any) aborts. */
  onChange(listener: ChangeListener<T>, signal?: AbortSignal): void {
    this.#listeners.add(listener);
    if (signal) onAbort(signal, () => this.#listeners.delete(listener));
    for (const object of this.list()) listener(object, undefined);
  }

  /** Resolves true once the cache satisfies the condition, or false after the time-out or when the informer stops. */
  async until(condition: () => boolean, timeoutMs: number): Promise<boolean> {
    const { clock, signal } = this.#options;
    if (condition() || signal.aborted) return condition();
    await new Promise<void>((resolve) => {
      const finish = (): void => {
        cancel();
        this.#waiters.delete(check);
        resolve();
      };
      const check = (): void => {
        if (signal.aborted || condition()) finish();
      };
      const cancel = clock.after(timeoutMs, finish);
      this.#waiters.add(check);
    });
    return condition();
  }

  async #run(markSynced: () => void): Promise<void> {
    const { clock, signal } = this.#options;
    let failures = 0;
    let needsList = true;
    while (!signal.aborted) {
      const startedMs = clock.nowMs();
      try {
        if (needsList) await this.#relist();
        needsList = false;
        markSynced();
        await this.#watch();
      } catch (error) {
        needsList ||= isExpired(error) || isNotFound(error);
        this.#report(error, failures);
      }
      failures = clock.nowMs() - startedMs < SHORTEST_HEALTHY_WATCH_MS ? failures + 1 : 0;
      if (failures > 1) await sleep(clock, backoffMs(failures - 1, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
    }
    this.#wakeWaiters();
  }

  #report(error: unknown, failures: number): void {
    const { log, signal } = this.#options;
    // One failure is routine. Warn once when it proves to last.
    const level = failures === 3 && !signal.aborted && !isNotFound(error) ? "warn" : "debug";
    log[level]("cannot watch", { resource: qualifiedName(this.type), error: messageOf(error) });
  }

  /** Swaps the whole list in before telling anyone, so that nobody reads a half-filled cache. */
  async #relist(): Promise<void> {
    const { items, resourceVersion } = await this.#options.client.list(this.type, this.#options.query);
    const listed = new Map(items.map((object) => [keyOf(object), object]));
    const changes: Parameters<ChangeListener<T>>[] = [];
    for (const [key, previous] of this.#objects) {
      if (listed.get(key)?.metadata.uid !== previous.metadata.uid) changes.push([undefined, this.#set(key, undefined)]);
    }
    for (const [key, object] of listed) {
      const isUnchanged = this.get(key)?.metadata.resourceVersion === object.metadata.resourceVersion;
      if (!isUnchanged || !this.#objects.has(key)) changes.push([object, this.#set(key, object)]);
    }
    this.#resourceVersion = resourceVersion;
    this.#hasSynced = true;
    for (const [current, previous] of changes) this.#notify(current, previous);
    this.#wakeWaiters();
  }

  #watch(): Promise<void> {
    const { client, query, signal } = this.#options;
    const from = { ...query, resourceVersion: this.#resourceVersion, allowWatchBookmarks: true };
    return client.watch(this.type, from, (event) => this.#receive(event), signal);
  }

  #receive(event: WatchEvent<T>): void {
    if (event.type === "BOOKMARK") {
      this.#resourceVersion = event.resourceVersion;
    } else {
      const current = event.type === "DELETED" ? undefined : event.object;
      const previous = this.#set(keyOf(event.object), current);
      this.#resourceVersion = event.object.metadata.resourceVersion ?? this.#resourceVersion;
      this.#notify(current, current ? previous : event.object);
    }
    this.#wakeWaiters();
  }

  /** Returns what the key held before. */
  #set(key: string, current: T | undefined): T | undefined {
    const previous = this.#objects.get(key);
    if (current) this.#objects.set(key, current);
    else this.#objects.delete(key);
    for (const buckets of this.#indexes.values()) buckets.replace(key, current, previous);
    return previous;
  }

  #notify(current: T | undefined, previous: T | undefined): void {
    for (const listener of this.#listeners) {
      try {
        listener(current, previous);
      } catch (error) {
        this.#options.log.error("a listener failed", { resource: qualifiedName(this.type), error: messageOf(error) });
      }
    }
  }

  #wakeWaiters(): void {
    for (const check of this.#waiters) check();
  }
}
