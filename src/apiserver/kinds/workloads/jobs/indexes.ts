/** An inclusive range of completion indexes. */
export type IndexRange = { readonly first: number; readonly last: number };

const RANGE = /^(\+?\d+)(?:-(\+?\d+))?$/;

/** Reads a list such as `1,3-5,7`, or says what is wrong with it. */
export function parseIndexes(text: string, completions: number): IndexRange[] | string {
  const ranges: IndexRange[] = [];
  if (text === "") return ranges;
  for (const fragment of text.split(",")) {
    const [, from, to] = RANGE.exec(fragment) ?? [];
    if (from === undefined) return `"${fragment}" is neither an index nor a range`;
    const first = Number(from);
    const last = Number(to ?? from);
    if (last >= completions) return `too large index: "${last}"`;
    const isOrdered = first > (ranges.at(-1)?.last ?? -1) && (to === undefined || last > first);
    if (!isOrdered) return `non-increasing order at "${fragment}"`;
    ranges.push({ first, last });
  }
  return ranges;
}

export function countIndexes(ranges: readonly IndexRange[]): number {
  return ranges.reduce((count, { first, last }) => count + last - first + 1, 0);
}

export function haveCommonIndex(a: readonly IndexRange[], b: readonly IndexRange[]): boolean {
  // Each list is in order and apart, so any overlap shows between neighbours.
  const merged = [...a, ...b].sort((x, y) => x.first - y.first);
  return merged.some(({ first }, index) => first <= (merged[index - 1]?.last ?? -1));
}
