const FEWEST_PER_TURN = 8;

/**
 * Spreads a burst of requests over several turns of the event loop, in order. The disk then flushes the first while
 * the next are being checked. Served in one turn, they would all wait for one flush, with the processor idle.
 */
export class Pacer {
  readonly #waiting: (() => void)[] = [];
  #passed = 0;

  /** Undefined if the caller need not wait. */
  next(): Promise<void> | undefined {
    if (this.#passed >= FEWEST_PER_TURN) return new Promise((resolve) => this.#waiting.push(resolve));
    if (this.#passed++ === 0) setImmediate(() => this.#startTurn());
    return undefined;
  }

  #startTurn(): void {
    // Busy controllers make turns long, so a backlog must not take many.
    const due = this.#waiting.splice(0, Math.max(FEWEST_PER_TURN, this.#waiting.length >> 1));
    this.#passed = due.length;
    if (due.length > 0) setImmediate(() => this.#startTurn());
    for (const resume of due) resume();
  }
}
