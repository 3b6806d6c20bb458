type Table<Key, Value> = {
  get(key: Key): Value | undefined;
  has(key: Key): boolean;
  set(key: Key, value: Value): void;
  delete(key: Key): boolean;
};

/**
 * A cache that remembers at least the `limit / 2` entries used last, and never more than `limit`.
 * It keeps two generations and drops the older whole, which costs less than tracking the order of use.
 */
export class BoundedMap<Key, Value> {
  readonly #generationSize: number;
  readonly #newTable: () => Table<Key, Value>;
  #recent: Table<Key, Value>;
  #older: Table<Key, Value>;
  #recentCount = 0;

  constructor(limit: number, newTable: () => Table<Key, Value> = () => new Map()) {
    this.#generationSize = Math.ceil(limit / 2);
    this.#newTable = newTable;
    this.#recent = newTable();
    this.#older = newTable();
  }

  get(key: Key): Value | undefined {
    const recent = this.#recent.get(key);
    if (recent !== undefined) return recent;
    const older = this.#older.get(key);
    if (older !== undefined) this.set(key, older);
    return older;
  }

  set(key: Key, value: Value): void {
    if (!this.#recent.has(key)) this.#recentCount++;
    this.#recent.set(key, value);
    if (this.#recentCount >= this.#generationSize) this.age();
  }

  /** Drops the entries that have not been used since the last time. */
  age(): void {
    this.#older = this.#recent;
    this.#recent = this.#newTable();
    this.#recentCount = 0;
  }

  delete(key: Key): void {
    if (this.#recent.delete(key)) this.#recentCount--;
    this.#older.delete(key);
  }
}

/** A pure function that remembers its latest answers. An object counts by its identity, and so must never change. */
export function withCache<Argument, Answer>(
  limit: number,
  compute: (argument: Argument) => Answer,
): (argument: Argument) => Answer {
  return remembering(new BoundedMap<Argument, Answer>(limit), compute);
}

/**
 * The same for what users store, which may be large: being remembered does not keep an argument alive. It too has a
 * limit, since a weak map with an entry for each of 150,000 pods slows down every garbage collection.
 */
export function withWeakCache<Argument extends object, Answer>(
  limit: number,
  compute: (argument: Argument) => Answer,
): (argument: Argument) => Answer {
  return remembering(new BoundedMap<Argument, Answer>(limit, () => new WeakMap()), compute);
}

function remembering<Argument, Answer>(
  answers: BoundedMap<Argument, Answer>,
  compute: (argument: Argument) => Answer,
): (argument: Argument) => Answer {
  return (argument) => {
    const known = answers.get(argument);
    if (known !== undefined) return known;
    const answer = compute(argument);
    if (answer !== undefined) answers.set(argument, answer);
    return answer;
  };
}
