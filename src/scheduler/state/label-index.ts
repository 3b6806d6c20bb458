const NOTHING: ReadonlySet<never> = new Set();

/** Items filed under label pairs. */
export class LabelIndex<T> {
  readonly #byKey = new Map<string, Map<string, Set<T>>>();

  get(key: string, value: string): ReadonlySet<T> {
    return this.#byKey.get(key)?.get(value) ?? NOTHING;
  }

  add(key: string, value: string, item: T): void {
    const byValue = this.#byKey.get(key) ?? new Map<string, Set<T>>();
    this.#byKey.set(key, byValue.set(value, (byValue.get(value) ?? new Set<T>()).add(item)));
  }

  delete(key: string, value: string, item: T): void {
    const byValue = this.#byKey.get(key);
    const items = byValue?.get(value);
    items?.delete(item);
    if (items?.size === 0) byValue?.delete(value);
    if (byValue?.size === 0) this.#byKey.delete(key);
  }
}

/** Adds to a count, keeping no entry for zero. Returns the new count. */
export function addTo<Key>(counts: Map<Key, number>, key: Key, change: number): number {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
  return count;
}
