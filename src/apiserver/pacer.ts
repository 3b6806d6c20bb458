import { type Clock, yieldTurn } from "../environment/clock.ts";

/** Lets only so many callers go on in one turn of the event loop. The others follow in later turns, in order. */
export class Pacer {
  readonly #clock: Clock;
  readonly #quotaFor: (backlog: number) => number;
  readonly #waiting: (() => void)[] = [];
  /** How many more may go on in this turn. Undefined if none has yet. */
  #allowance: number | undefined;

  constructor(clock: Clock, quotaFor: (backlog: number) => number) {
    this.#clock = clock;
    this.#quotaFor = quotaFor;
  }

  /** Undefined if the caller need not wait. */
  next(): Promise<void> | undefined {
    if (this.#allowance === 0) return new Promise((resolve) => this.#waiting.push(resolve));
    if (this.#allowance === undefined) this.#bookTurn();
    this.#allowance = (this.#allowance ?? this.#quotaFor(0)) - 1;
    return undefined;
  }

  #bookTurn(): void {
    void yieldTurn(this.#clock).then(() => {
      const quota = this.#quotaFor(this.#waiting.length);
      const due = this.#waiting.splice(0, quota);
      this.#allowance = due.length === 0 ? undefined : quota - due.length;
      if (due.length > 0) this.#bookTurn();
      for (const resume of due) resume();
    });
  }
}
