/** A set of strings that is sorted when someone asks, so that writers never pay for the order. */
export class SortedKeys {
  #keys = new Set<string>();
  #sorted: readonly string[] | undefined;

  get size(): number {
    return this.#keys.size;
  }

  add(key: string): void {
    this.#keys.add(key);
    this.#sorted = undefined;
  }

  delete(key: string): void {
    this.#keys.delete(key);
    this.#sorted = undefined;
  }

  sorted(): readonly string[] {
    if (this.#sorted === undefined) {
      this.#sorted = [...this.#keys].sort();
      // The next sort then starts from an almost sorted list, and takes close to linear time.
      this.#keys = new Set(this.#sorted);
    }
    return this.#sorted;
  }
}
