/** Doubles with each failure: with 100 and 1,000, the first five give 100, 200, 400, 800 and 1,000. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** Math.max(failures - 1, 0), longestMs);
}
