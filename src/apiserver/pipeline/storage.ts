import { Encoded } from "../../api/encoded.ts";
import { ApiError, internalError } from "../../api/errors.ts";
import { type KubeObject, keyOf } from "../../api/object.ts";
import { deepEqual, deepFreeze } from "../../api/values.ts";
import type { Environment } from "../../environment/environment.ts";
import type { Collection } from "../../store/collection.ts";
import { type Change, type Entry, StaleWrite, type Store } from "../../store/store.ts";
import { collectionOf } from "../registry.ts";
import type { Resource } from "../resource.ts";
import { OpenTransaction } from "./transaction.ts";

/** An object as it is stored, and as one resource serves it. Without a conversion the two are the same. */
export type Found = { readonly entry: Entry; readonly served: Encoded };

export type Commit = {
  readonly found: Found | undefined;
  readonly transaction?: OpenTransaction;
  readonly dryRun?: boolean;
  /** Runs with nothing between it and the commit. */
  readonly lastly?: () => void;
};

/** Some writer wins every round, so only an object under constant siege uses these up. */
const MAX_ATTEMPTS = 1000;

/** The store, in terms of resources: their versions, dry runs, and writes that change nothing. */
export class Storage {
  readonly store: Store;
  readonly #environment: Environment;
  readonly #freezes: boolean;
  readonly #converted = new WeakMap<Resource, WeakMap<Entry, Encoded>>();

  constructor(store: Store, environment: Environment, options: { readonly freezeObjects: boolean }) {
    this.store = store;
    this.#environment = environment;
    this.#freezes = options.freezeObjects;
  }

  collection(resource: Resource): Collection {
    return this.store.cache.collection(collectionOf(resource));
  }

  /** Each entry is converted, and later encoded, once per served version. */
  serve(resource: Resource, entries: readonly Entry[]): readonly Encoded[] | Promise<readonly Encoded[]> {
    if (resource.conversion === undefined) return entries;
    const converted = this.#converted.get(resource) ?? new WeakMap<Entry, Encoded>();
    this.#converted.set(resource, converted);
    const missing = entries.filter((entry) => !converted.has(entry));
    const remember = (objects: readonly KubeObject[]): readonly Encoded[] => {
      missing.forEach((entry, index) => {
        const object = objects[index];
        if (object === undefined) throw internalError("a conversion lost an object");
        converted.set(entry, object === entry.object ? entry : new Encoded(object));
      });
      return entries.map((entry) => converted.get(entry) ?? entry);
    };
    const objects = missing.length === 0 ? [] : resource.conversion.fromStored(missing.map(({ object }) => object));
    return objects instanceof Promise ? objects.then(remember) : remember(objects);
  }

  async serveOne(resource: Resource, entry: Entry): Promise<Encoded> {
    return resource.conversion ? ((await this.serve(resource, [entry]))[0] ?? entry) : entry;
  }

  /** What a write builds on, which may not be durable yet. */
  async findLatest(resource: Resource, key: string): Promise<Found | undefined> {
    const entry = this.store.latest(collectionOf(resource), key);
    return entry && { entry, served: resource.conversion ? await this.serveOne(resource, entry) : entry };
  }

  begin(): OpenTransaction {
    return new OpenTransaction(this.store, this.#environment);
  }

  transact(work: (transaction: OpenTransaction) => void): Promise<void> {
    return this.retrying(async () => {
      const transaction = this.begin();
      work(transaction);
      const changes = transaction.changes();
      await (changes.length > 0 ? this.#commit(changes) : this.store.flush());
    });
  }

  /** Runs a read-and-write until no other writer gets in between. */
  async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
      try {
        const refreshing = this.store.refresh();
        if (refreshing) await refreshing;
        return await attempt();
      } catch (error) {
        if (error instanceof StaleWrite) continue;
        // A refusal such as "already exists" may rest on a pending write, which the client's next read must see.
        await this.store.flush();
        throw error;
      }
    }
    throw new ApiError(409, "Conflict", "the object is being changed too often; please try again");
  }

  async put(resource: Resource, object: KubeObject, commit: Commit): Promise<Encoded> {
    const { found, transaction, dryRun, lastly } = commit;
    const stored = resource.conversion ? await resource.conversion.toStored(object) : object;
    if (found && deepEqual(stored, found.entry.object)) return this.#unchanged(resource, found);
    lastly?.();
    // A dry run answers with what a read would find, and reading a custom resource fills in its defaults.
    if (dryRun) return new Encoded((await resource.conversion?.fromStored([stored]))?.[0] ?? object);
    const change = { collection: collectionOf(resource), key: keyOf(object), expected: found?.entry, object: stored };
    const [entry] = await this.#commit([change, ...(transaction?.changes() ?? [])]);
    if (entry === undefined) throw internalError("the store returned nothing");
    return resource.conversion ? this.serveOne(resource, entry) : entry;
  }

  /** Resolves with the object as its DELETED event shows it. */
  async remove(resource: Resource, found: Found, commit: Omit<Commit, "found">): Promise<Encoded> {
    commit.lastly?.();
    if (commit.dryRun) return found.served;
    const change = { collection: collectionOf(resource), key: found.entry.key, expected: found.entry };
    const [last] = await this.#commit([{ ...change, object: undefined }, ...(commit.transaction?.changes() ?? [])]);
    return this.serveOne(resource, last ?? found.entry);
  }

  /** The answer to a write that changes nothing. It too is an acknowledgement, so it waits for the disk. */
  async #unchanged(resource: Resource, { entry, served }: Found): Promise<Encoded> {
    // What was read may have been a pending write that has failed since.
    if (this.store.latest(collectionOf(resource), entry.key) !== entry) throw new StaleWrite("it has changed");
    if (entry.revision > this.store.cache.revision) await this.store.flush();
    return served;
  }

  #commit(changes: readonly Change[]): Promise<readonly Entry[]> {
    const committed = this.store.commit(changes);
    if (this.#freezes)
      for (const { collection, key } of changes) deepFreeze(this.store.latest(collection, key)?.object);
    return committed;
  }
}
