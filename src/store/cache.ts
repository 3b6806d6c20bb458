import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { Collection } from "./collection.ts";
import type { Entry } from "./store.ts";

/** A change with its revision assigned. */
export type Write = { readonly collection: string; readonly entry: Entry; readonly isRemoval: boolean };

/** A store's committed state, whole and in memory. Every read and watch is served from here. */
export class Cache {
  readonly #environment: Pick<Environment, "clock" | "log">;
  readonly #collections = new Map<string, Collection>();
  readonly #openedAt: number;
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

  collectionNames(): string[] {
    return [...this.#collections.keys()];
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
