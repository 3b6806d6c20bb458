import { type KubeObject, keyOfRef, type ObjectRef } from "../api/object.ts";
import { qualifiedName, type ResourceType } from "../api/resource-type.ts";
import type { Cache } from "../store/cache.ts";
import type { Collection } from "../store/collection.ts";
import type { Entry } from "../store/store.ts";
import type { Reader } from "./context.ts";

function objectIn<T>(type: ResourceType<T>, entry: Entry | undefined): T | undefined {
  const object = entry?.object;
  return type.is(object) ? object : undefined;
}

/** Lets admission and authorization read the store's cache by type. */
export class CacheReader implements Reader {
  readonly #cache: Cache;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  get<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): T | undefined {
    return objectIn(type, this.#collection(type).get(type.namespaced ? keyOfRef(ref) : ref.name));
  }

  list<T extends KubeObject>(type: ResourceType<T>, namespace?: string): T[] {
    const collection = this.#collection(type);
    if (collection.size === 0) return [];
    return collection
      .list(type.namespaced ? namespace : undefined)
      .map((entry) => objectIn(type, entry))
      .filter((object) => object !== undefined);
  }

  onChange<T extends KubeObject>(
    type: ResourceType<T>,
    listener: (current: T | undefined, previous: T | undefined) => void,
  ): void {
    for (const object of this.list(type)) listener(object, undefined);
    this.#collection(type).listen((event) => {
      listener(event.type === "DELETED" ? undefined : objectIn(type, event.entry), objectIn(type, event.previous));
    });
  }

  derived<Value>(types: readonly ResourceType<KubeObject>[], compute: () => Value): () => Value {
    const collections = types.map((type) => this.#collection(type));
    let cached: { readonly stamp: number; readonly value: Value } | undefined;
    return () => {
      // Revisions only rise, so their sum changes exactly when one of them does.
      const stamp = collections.reduce((sum, collection) => sum + collection.lastChange, 0);
      if (cached?.stamp !== stamp) cached = { stamp, value: compute() };
      return cached.value;
    };
  }

  #collection(type: ResourceType<unknown>): Collection {
    return this.#cache.collection(qualifiedName(type));
  }
}
