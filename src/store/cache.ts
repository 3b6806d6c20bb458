import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { Collection } from "./collection.ts";
import { Entry } from "./store.ts";

export type Stored = { readonly collection: string; readonly entry: Entry };

/** A change with its revision assigned. */
export type Write = Stored & { readonly isRemoval: boolean };

/** A store's committed state, whole and in memory. Every read and watch is served from here. */
export class Cache {
  readonly #environment: Pick<Environment, "clock" | "log">;
  readonly #collections = new Map<string, Collection>();
  /** No change from before this revision is known. */
  #openedAt: number;
  #revision: number;

  constructor(revision: number, environment: Pick<Environment, "clock" | "log">) {
    this.#environment = environment;
    this.#openedAt = revision;
    this.#revision = revision;
  }

  get revision(): number {
    return this.#revision;
  }

  collection(name: string): Collection {
    const existing = this.#collections.get(name);
    if (existing) return existing;
    const collection = new Collection(this.#openedAt);
    this.#collections.set(name, collection);
    return collection;
  }

  /** The number of objects in each collection. */
  sizes(): [collection: string, size: number][] {
    return [...this.#collections].map(([name, { size }]) => [name, size]);
  }

  /** Everything, as it stands at the current revision. */
  all(): Stored[] {
    return [...this.#collections].flatMap(([collection, each]) => each.list().map((entry) => ({ collection, entry })));
  }

  /** Jumps to a later state whose history is lost. Watches end with 410, since they promise every change. */
  replace(revision: number, state: readonly Stored[]): void {
    const kept = new Set(state.map(({ collection, entry }) => `${collection}/${entry.key}`));
    const removals = this.all()
      .filter(({ collection, entry }) => !kept.has(`${collection}/${entry.key}`))
      .map(({ collection, entry }) => ({ collection, entry: new Entry(entry.object, revision), isRemoval: true }));
    const changes = state
      .filter(({ collection, entry }) => this.collection(collection).get(entry.key)?.revision !== entry.revision)
      .map((stored) => ({ ...stored, isRemoval: false }));
    for (const collection of this.#collections.values()) collection.announceGap();
    this.publish(revision, [...removals, ...changes]);
    this.#openedAt = revision;
    for (const collection of this.#collections.values()) collection.forgetHistory(revision);
  }

  /** Makes one revision's writes visible together, then tells the watchers. */
  publish(revision: number, writes: readonly Write[]): void {
    const { clock, log } = this.#environment;
    const nowMs = clock.nowMs();
    const changes = writes.map(({ collection: name, entry, isRemoval }) => {
      const collection = this.collection(name);
      return { collection, event: collection.apply(entry, isRemoval, nowMs) };
    });
    this.#revision = revision;
    const report = (error: unknown): void => log.error("a watcher failed", { error: messageOf(error) });
    for (const { collection, event } of changes) collection.announce(event, report);
  }
}
