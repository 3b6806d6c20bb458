import { expired } from "../api/errors.ts";
import { Listeners, type Partition } from "./listeners.ts";
import { SortedKeys, toggled } from "./sorted-keys.ts";
import type { Entry } from "./store.ts";

/** A committed change. For a deletion, `entry` is the last object at the deletion's revision. */
export type StoreEvent = {
  readonly type: "ADDED" | "MODIFIED" | "DELETED";
  readonly entry: Entry;
  readonly previous: Entry | undefined;
};

/** A collection as it stood at one revision. Use it before the next commit. */
export type Snapshot = { readonly keys: readonly string[]; get(key: string): Entry | undefined };

/** A watch or a paged list that needs older changes than these gets 410, and starts again from a fresh list. */
export const HISTORY_EVENTS = 5000;
export const HISTORY_MS = 5 * 60_000;
export const HISTORY_BYTES = 64 * 1024 * 1024;

/**
 * `bytes` is the size of the version that the change replaced, which only the history keeps alive. It is not encoded just
 * to be weighed: one that has been on a disk or on the wire has been measured already.
 */
type Remembered = { readonly event: StoreEvent; readonly atMs: number; readonly bytes: number };

/** The objects of one resource, their recent history, and those who watch them. */
export class Collection {
  readonly #entries = new Map<string, Entry>();
  readonly #allKeys = new SortedKeys();
  readonly #keysByNamespace = new Map<string, SortedKeys>();
  readonly #listeners = new Listeners();
  #history: (Remembered | undefined)[] = [];
  #historyBytes = 0;
  /** How many slots at the start of the history have been emptied. */
  #dropped = 0;
  /** Every change after this revision is still in the history. */
  #historyStart: number;
  #lastChange = 0;

  constructor(historyStart: number) {
    this.#historyStart = historyStart;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** The revision of the last change since the server started, or 0. */
  get lastChange(): number {
    return this.#lastChange;
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key);
  }

  /** In key order. */
  list(namespace?: string): Entry[] {
    return this.#keysIn(namespace)
      .map((key) => this.#entries.get(key))
      .filter((entry) => entry !== undefined);
  }

  /** Undoes the changes made since the revision. */
  snapshot(namespace: string | undefined, revision: number): Snapshot {
    const asItWas = new Map<string, Entry | undefined>();
    for (const { entry, previous } of this.eventsAfter(revision).reverse()) {
      if (namespace === undefined || entry.object.metadata.namespace === namespace) asItWas.set(entry.key, previous);
    }
    const cameOrWent = [...asItWas.keys()].filter((key) => this.#entries.has(key) === (asItWas.get(key) === undefined));
    return {
      keys: toggled(this.#keysIn(namespace), cameOrWent),
      get: (key) => (asItWas.has(key) ? asItWas.get(key) : this.#entries.get(key)),
    };
  }

  /** Oldest first. Throws 410 if some have been forgotten. */
  eventsAfter(revision: number): StoreEvent[] {
    if (revision < this.#historyStart) throw expired(`too old resource version: ${revision} (${this.#historyStart})`);
    const events: StoreEvent[] = [];
    for (let index = this.#history.length - 1; index >= 0; index--) {
      const event = this.#history[index]?.event;
      if (event === undefined || event.entry.revision <= revision) break;
      events.push(event);
    }
    return events.reverse();
  }

  /**
   * Returns a function that stops the listening. If the store ever has to skip changes, `onGap` is called first;
   * a listener that stays then hears the net difference. With a partition, it hears only of objects that are in it or
   * have just left it.
   */
  listen(hear: (event: StoreEvent) => void, onGap?: () => void, partition?: Partition): () => void {
    return this.#listeners.add({ hear, onGap }, partition);
  }

  announceGap(): void {
    this.#listeners.announceGap();
  }

  forgetHistory(revision: number): void {
    this.#history = [];
    this.#historyBytes = 0;
    this.#dropped = 0;
    this.#historyStart = revision;
    this.#lastChange = revision;
  }

  /** Adds or replaces an entry, and leaves no trace in the history. */
  load(entry: Entry): void {
    const { namespace } = entry.object.metadata;
    const isKnown = this.#entries.has(entry.key);
    this.#entries.set(entry.key, entry);
    if (isKnown) return;
    this.#allKeys.add(entry.key);
    if (namespace === undefined) return;
    const keys = this.#keysByNamespace.get(namespace) ?? new SortedKeys();
    keys.add(entry.key);
    this.#keysByNamespace.set(namespace, keys);
  }

  /** Changes the state without telling anyone yet. */
  apply(entry: Entry, isRemoval: boolean, nowMs: number): StoreEvent {
    const previous = this.#entries.get(entry.key);
    if (isRemoval) this.#remove(entry);
    else this.load(entry);
    const typeOfWrite = previous ? "MODIFIED" : "ADDED";
    const event: StoreEvent = { type: isRemoval ? "DELETED" : typeOfWrite, entry, previous };
    this.#lastChange = entry.revision;
    const bytes = previous?.encodedBytes ?? 0;
    this.#history.push({ event, atMs: nowMs, bytes });
    this.#historyBytes += bytes;
    this.#forgetOldEvents(nowMs);
    return event;
  }

  announce(event: StoreEvent, onFailure: (error: unknown) => void): void {
    this.#listeners.announce(event, onFailure);
  }

  #keysIn(namespace: string | undefined): readonly string[] {
    return (namespace === undefined ? this.#allKeys : this.#keysByNamespace.get(namespace))?.sorted() ?? [];
  }

  #remove({ key, object }: Entry): void {
    const namespace = object.metadata.namespace ?? "";
    const keys = this.#keysByNamespace.get(namespace);
    if (!this.#entries.delete(key)) return;
    this.#allKeys.delete(key);
    keys?.delete(key);
    if (keys?.size === 0) this.#keysByNamespace.delete(namespace);
  }

  #forgetOldEvents(nowMs: number): void {
    for (let oldest = this.#history[this.#dropped]; oldest; oldest = this.#history[this.#dropped]) {
      const hasRoom = this.#history.length - this.#dropped <= HISTORY_EVENTS && this.#historyBytes <= HISTORY_BYTES;
      if (hasRoom && nowMs - oldest.atMs <= HISTORY_MS) break;
      this.#historyBytes -= oldest.bytes;
      this.#historyStart = oldest.event.entry.revision;
      this.#history[this.#dropped++] = undefined;
    }
    if (this.#dropped < HISTORY_EVENTS) return;
    this.#history = this.#history.slice(this.#dropped);
    this.#dropped = 0;
  }
}
