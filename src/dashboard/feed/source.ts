import { ApiError, isExpired, isNotFound } from "../../api/errors.ts";
import { type KubeObject, keyOf } from "../../api/object.ts";
import type { WatchEvent } from "../../api/request.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { type Clock, sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import type { Batch, Row, SourceState } from "../protocol.ts";

/** How one resource becomes rows. An object that the page has no use for gives none. */
export type Projection<T> = {
  readonly type: ResourceType<T>;
  rowsOf(object: T, cluster: string): readonly Row[];
  /** If set, only this many objects are kept, those with the highest `rank`, and the page is not told of the rest. */
  readonly keep?: { readonly count: number; rank(row: Row): number };
};

export type SourceOptions = {
  readonly client: Client;
  readonly clock: Clock;
  readonly cluster: string;
  readonly namespace: string | undefined;
  readonly signal: AbortSignal;
  /** Called when there is something new to `take`. */
  onNews(): void;
};

const PAGE_SIZE = 500;
/** Objects beyond this many are left out, and the page says so. */
const MAX_OBJECTS = 20_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;

/**
 * Lists and watches one resource of one cluster. Unlike an Informer it keeps small rows in place of objects, and it
 * reports a refusal. Changes to a row replace each other until they are taken, so a slow page needs no queue.
 */
export class Source<T extends KubeObject> {
  readonly #projection: Projection<T>;
  readonly #options: SourceOptions;
  /** By the object's key. */
  readonly #rows = new Map<string, readonly Row[]>();
  /** By the row's id. Undefined is a removal. */
  readonly #unsent = new Map<string, Row | undefined>();
  /** The ids that the page holds. A row that comes and goes between two batches leaves nothing to send. */
  readonly #sent = new Set<string>();
  #state: SourceState = { type: "loading" };
  #sentState: SourceState | undefined;

  constructor(projection: Projection<T>, options: SourceOptions) {
    this.#projection = projection;
    this.#options = options;
    void this.#run();
  }

  get hasStopped(): boolean {
    return this.#options.signal.aborted;
  }

  /** What has changed since the last call, if anything has. */
  take(): Batch | undefined {
    const state: SourceState = this.hasStopped ? { type: "gone" } : this.#state;
    if (this.#unsent.size === 0 && deepEqual(state, this.#sentState)) return undefined;
    const put = [...this.#unsent.values()].filter((row) => row !== undefined);
    const drop = [...this.#unsent].flatMap(([id, row]) => (row ? [] : [id]));
    for (const { id } of put) this.#sent.add(id);
    for (const id of drop) this.#sent.delete(id);
    this.#unsent.clear();
    this.#sentState = state;
    return { cluster: this.#options.cluster, resource: this.#projection.type.plural, state, put, drop };
  }

  async #run(): Promise<void> {
    const { clock, cluster, signal } = this.#options;
    let failures = 0;
    while (!signal.aborted) {
      const startedMs = clock.nowMs();
      let resourceVersion: string | undefined;
      try {
        resourceVersion = await this.#list();
        await this.#watch(resourceVersion);
      } catch (error) {
        failures = clock.nowMs() - startedMs > LONGEST_RETRY_MS ? 1 : failures + 1;
        // The cluster does not have this kind. Members have all that is asked of them, so there it is the proxy's word.
        if (isNotFound(error) && cluster === "") return this.#enter({ type: "live" });
        this.#report(error, resourceVersion !== undefined);
      }
      await sleep(clock, backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
    }
  }

  #report(error: unknown, wasListed: boolean): void {
    const isRefused = error instanceof ApiError && [401, 403].includes(error.code);
    // What could not be reached stays on show. What may no longer be read does not.
    if (isRefused && !wasListed) for (const key of this.#rows.keys()) this.#set(key, []);
    if (!isExpired(error)) this.#enter({ type: isRefused ? "refused" : "failed", message: messageOf(error) });
  }

  async #list(): Promise<string> {
    const { client, namespace, signal } = this.#options;
    const unlisted = new Set(this.#rows.keys());
    let next: string | undefined;
    for (;;) {
      const page = await client.list(this.#projection.type, { namespace, limit: PAGE_SIZE, continue: next });
      if (next === undefined && this.#state.type !== "loading") this.#enter({ type: "loading" });
      for (const object of page.items) {
        unlisted.delete(keyOf(object));
        this.#put(object);
      }
      next = page.continue;
      const isFull = this.#state.type === "partial";
      if (next !== undefined && !isFull && !signal.aborted) continue;
      for (const key of unlisted) this.#set(key, []);
      if (!isFull) this.#enter({ type: "live" });
      return page.resourceVersion;
    }
  }

  /** Servers end watches as a matter of course, so it goes on from where it was. */
  async #watch(from: string): Promise<void> {
    const { client, clock, namespace, signal } = this.#options;
    let resourceVersion = from;
    const receive = (event: WatchEvent<T>): void => {
      const seen = event.type === "BOOKMARK" ? event : event.object.metadata;
      resourceVersion = seen.resourceVersion ?? resourceVersion;
      if (event.type === "DELETED") this.#set(keyOf(event.object), []);
      else if (event.type !== "BOOKMARK") this.#put(event.object);
    };
    while (!signal.aborted) {
      const query = { namespace, resourceVersion, allowWatchBookmarks: true };
      await client.watch(this.#projection.type, query, receive, signal);
      await sleep(clock, FIRST_RETRY_MS, signal);
    }
  }

  #put(object: T): void {
    const key = keyOf(object);
    if (this.#rows.size < MAX_OBJECTS || this.#rows.has(key)) {
      this.#set(key, this.#projection.rowsOf(object, this.#options.cluster));
      this.#trim();
    } else {
      this.#enter({ type: "partial", message: `Only ${MAX_OBJECTS} are shown. Choose a namespace to see the rest.` });
    }
  }

  /** It waits until there are twice too many, so that the sorting is rare. */
  #trim(): void {
    const { keep } = this.#projection;
    if (keep === undefined || this.#rows.size < 2 * keep.count) return;
    const ranked = [...this.#rows].map(([key, rows]) => ({ key, rank: Math.max(...rows.map(keep.rank)) }));
    for (const { key } of ranked.sort((a, b) => b.rank - a.rank).slice(keep.count)) this.#set(key, []);
  }

  #set(key: string, rows: readonly Row[]): void {
    const previous = this.#rows.get(key) ?? [];
    if (deepEqual(previous, rows)) return;
    for (const { id } of previous) {
      if (this.#sent.has(id)) this.#unsent.set(id, undefined);
      else this.#unsent.delete(id);
    }
    for (const row of rows) this.#unsent.set(row.id, row);
    if (rows.length > 0) this.#rows.set(key, rows);
    else this.#rows.delete(key);
    this.#options.onNews();
  }

  #enter(state: SourceState): void {
    this.#state = state;
    this.#options.onNews();
  }
}
