import { controllerOf, type KubeObject } from "../api/object.ts";

/** The values under which an object is found. Define it once, outside any function: its identity names the index. */
export type Indexer<T> = (object: T) => readonly string[];

export type Index<T> = { get(value: string): T[] };

export const byNamespace: Indexer<KubeObject> = ({ metadata }) => [metadata.namespace ?? ""];

/** By the uid of the controlling owner. Orphans are found under `orphansIn(namespace)`. */
export const byController: Indexer<KubeObject> = (object) => [
  controllerOf(object)?.uid ?? orphansIn(object.metadata.namespace),
];

export function orphansIn(namespace: string | undefined): string {
  return `orphans/${namespace ?? ""}`;
}

/** One index: for each value, the objects that have it, by key. */
export class Buckets<T> implements Index<T> {
  readonly #indexer: Indexer<T>;
  readonly #buckets = new Map<string, Map<string, T>>();

  constructor(indexer: Indexer<T>) {
    this.#indexer = indexer;
  }

  get(value: string): T[] {
    return [...(this.#buckets.get(value)?.values() ?? [])];
  }

  replace(key: string, current: T | undefined, previous: T | undefined): void {
    const values = current === undefined ? [] : this.#indexer(current);
    for (const value of previous === undefined ? [] : this.#indexer(previous)) {
      if (values.includes(value)) continue;
      const bucket = this.#buckets.get(value);
      bucket?.delete(key);
      if (bucket?.size === 0) this.#buckets.delete(value);
    }
    if (current === undefined) return;
    for (const value of values) {
      const bucket = this.#buckets.get(value) ?? new Map<string, T>();
      this.#buckets.set(value, bucket.set(key, current));
    }
  }
}
