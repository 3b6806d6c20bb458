/** About what one write to a stream costs, whatever it holds. */
const REST_PER_STREAM_MS = 0.075;
const LONGEST_REST_MS = 25;

/**
 * Decides when watches write out their events. All those of one commit batch leave together, at once. But after a
 * round that wrote to many streams comes a rest about as long, so that in a burst each write carries many events and
 * the writers keep their share of the processor: 200 streams rest for 15 ms, and a dozen do not rest.
 */
export class FlushRounds {
  #due = new Set<() => void>();
  #restsUntilMs = 0;
  #lastJoin: { readonly pieces: readonly Buffer[]; readonly joined: Buffer } | undefined;

  add(flush: () => void): void {
    if (this.#due.size === 0) this.#book();
    this.#due.add(flush);
  }

  /** Watches of the same objects send the same bytes in a round, and so share one copy. */
  join(pieces: readonly Buffer[]): Buffer {
    const last = this.#lastJoin;
    if (last?.pieces.length === pieces.length && last.pieces.every((piece, index) => piece === pieces[index])) {
      return last.joined;
    }
    this.#lastJoin = { pieces, joined: Buffer.concat(pieces) };
    return this.#lastJoin.joined;
  }

  #book(): void {
    const restMs = this.#restsUntilMs - performance.now();
    if (restMs < 1) process.nextTick(() => this.#run());
    else setTimeout(() => this.#run(), restMs);
  }

  #run(): void {
    const due = this.#due;
    this.#due = new Set();
    for (const flush of due) flush();
    this.#lastJoin = undefined;
    this.#restsUntilMs = performance.now() + Math.min(due.size * REST_PER_STREAM_MS, LONGEST_REST_MS);
  }
}
