/**
 * A cache that remembers at least the `limit / 2` entries used last, and never more than `limit`.
 * It keeps two generations and drops the older whole, which costs less than tracking the order of use.
 */
export class BoundedMap<Key, Value> {
  readonly #generationSize: number;
  #recent = new Map<Key, Value>();
  #older = new Map<Key, Value>();

  constructor(limit: number) {
    this.#generationSize = Math.ceil(limit / 2);
  }

  get(key: Key): Value | undefined {
    const recent = this.#recent.get(key);
    if (recent !== undefined) return recent;
    const older = this.#older.get(key);
    if (older !== undefined) this.set(key, older);
    return older;
  }

  set(key: Key, value: Value): void {
    this.#recent.set(key, value);
    if (this.#recent.size >= this.#generationSize) this.age();
  }

  /** Drops the entries that have not been used since the last time. */
  age(): void {
    this.#older = this.#recent;
    this.#recent = new Map();
  }

  delete(key: Key): void {
    this.#recent.delete(key);
    this.#older.delete(key);
  }
}

/** A pure function that remembers its latest answers. An object counts by its identity, and so must never change. */
export function withCache<Argument, Answer>(
  limit: number,
  compute: (argument: Argument) => Answer,
): (argument: Argument) => Answer {
  const answers = new BoundedMap<Argument, Answer>(limit);
  return (argument) => {
    const known = answers.get(argument);
    if (known !== undefined) return known;
    const answer = compute(argument);
    if (answer !== undefined) answers.set(argument, answer);
    return answer;
  };
}
