/** Where the keys that sort after this one begin. */
export function firstIndexAfter(sorted: readonly string[], key: string): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? "") <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A sorted list that has lost those of the changed keys that it had, and gained the others. */
export function toggled(sorted: readonly string[], changed: Iterable<string>): readonly string[] {
  const changes = [...changed].sort();
  if (changes.length === 0) return sorted;
  const result: string[] = [];
  let next = 0;
  const copyUpTo = (end: number): void => {
    for (; next < end; next++) result.push(sorted[next] ?? "");
  };
  for (const key of changes) {
    copyUpTo(firstIndexAfter(sorted, key));
    if (result.at(-1) === key) result.pop();
    else result.push(key);
  }
  copyUpTo(sorted.length);
  return result;
}

/** A set of strings that is sorted when someone asks, so that writers never pay for the order. */
export class SortedKeys {
  #sorted: readonly string[] = [];
  /** The keys that have come or gone since the last sort. */
  readonly #changed = new Set<string>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** The key must be absent. */
  add(key: string): void {
    this.#size++;
    this.#toggle(key);
  }

  /** The key must be present. */
  delete(key: string): void {
    this.#size--;
    this.#toggle(key);
  }

  sorted(): readonly string[] {
    if (this.#changed.size === 0) return this.#sorted;
    this.#sorted = toggled(this.#sorted, this.#changed);
    this.#changed.clear();
    return this.#sorted;
  }

  #toggle(key: string): void {
    if (!this.#changed.delete(key)) this.#changed.add(key);
  }
}
