const STREAMS_PER_ROUND = 20;
/** With very many streams the rounds grow instead, so that none waits for more than about this many. */
const MOST_ROUNDS_OF_WAIT = 16;
const REST_PER_BUSY_STREAM_MS = 0.15;
const LONGEST_REST_MS = 3;

/** Writes out what a stream holds, and returns how many events it wrote. It never throws. */
type Flush = () => number;

/**
 * Decides when watches write out their events. A write to a stream costs about the same whatever it holds. So streams
 * take turns, a round at a time, with requests served in between. A round that finds a burst under way is followed by a
 * rest, in which more events gather for each write. The fewer the busy streams, the shorter the rest: a handful get none.
 */
export class FlushRounds {
  readonly #due: Flush[] = [];
  #roundSize = STREAMS_PER_ROUND;
  #restsUntilMs = 0;
  #isBooked = false;

  add(flush: Flush): void {
    this.#due.push(flush);
    this.#roundSize = Math.max(this.#roundSize, Math.ceil(this.#due.length / MOST_ROUNDS_OF_WAIT));
    if (!this.#isBooked) this.#book(process.nextTick);
  }

  #book(soon: (action: () => void) => void): void {
    this.#isBooked = true;
    const restMs = this.#restsUntilMs - performance.now();
    if (restMs < 1) soon(() => this.#run());
    else setTimeout(() => this.#run(), restMs);
  }

  #run(): void {
    let busyStreams = 0;
    for (const flush of this.#due.splice(0, this.#roundSize)) if (flush() > 1) busyStreams++;
    this.#restsUntilMs = performance.now() + Math.min(busyStreams * REST_PER_BUSY_STREAM_MS, LONGEST_REST_MS);
    this.#isBooked = false;
    if (this.#due.length > 0) this.#book(setImmediate);
    else this.#roundSize = STREAMS_PER_ROUND;
  }
}
