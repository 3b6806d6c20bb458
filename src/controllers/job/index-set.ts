type Run = readonly [first: number, last: number];

/** A set of completion indexes, held as the API writes it: `0-2,5,7,8`. Its cost follows the runs, not the size. */
export class IndexSet {
  /** Ascending, and neither overlapping nor touching. */
  readonly #runs: readonly Run[];

  private constructor(runs: readonly Run[]) {
    const merged: [number, number][] = [];
    for (const [first, last] of runs.toSorted((a, b) => a[0] - b[0])) {
      const previous = merged.at(-1);
      if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
      else merged.push([first, last]);
    }
    this.#runs = merged;
  }

  /** Leaves out indexes from `end` on, which a Job that was scaled down no longer has. */
  static parse(text: string | undefined, end: number): IndexSet {
    const runs = [...(text ?? "").matchAll(/(\d+)(?:-(\d+))?/g)].map(
      ([, first, last = first]): Run => [Number(first), Math.min(Number(last), end - 1)],
    );
    return new IndexSet(runs.filter(([first, last]) => first <= last));
  }

  get size(): number {
    return this.#runs.reduce((total, [first, last]) => total + last - first + 1, 0);
  }

  has(index: number): boolean {
    return this.#runs.some(([first, last]) => first <= index && index <= last);
  }

  with(indexes: readonly number[]): IndexSet {
    return indexes.length === 0 ? this : new IndexSet([...this.#runs, ...indexes.map((index): Run => [index, index])]);
  }

  union(other: IndexSet): IndexSet {
    return new IndexSet([...this.#runs, ...other.#runs]);
  }

  /** The indexes below `end` that are not in the set, in order. */
  *gaps(end: number): Generator<number> {
    let index = 0;
    for (const [first, last] of [...this.#runs, [end, end] satisfies Run]) {
      for (; index < Math.min(first, end); index++) yield index;
      index = last + 1;
    }
  }

  toString(): string {
    const format = ([first, last]: Run): string => [first, last].join(last === first + 1 ? "," : "-");
    return this.#runs.map((run) => (run[0] === run[1] ? String(run[0]) : format(run))).join(",");
  }
}
