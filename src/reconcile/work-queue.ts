import { type Cancel, type Clock, yieldTurn } from "../environment/clock.ts";
import { untilAborted } from "../environment/lifetime.ts";
import { backoffMs } from "./backoff.ts";

export type WorkQueueOptions = {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /** How many keys may be in hand at once. */
  readonly workers: number;
};

const FIRST_RETRY_MS = 5;
const LONGEST_RETRY_MS = 60_000;
/** Work that writes nothing never leaves the promise queue, so the queue makes way for sockets this often. */
const KEYS_PER_TURN = 64;

/**
 * Keys that need attention, in order of arrival. A key waits at most once, so the queue is bounded by the number of
 * objects, and is never handed to two workers: one that is added while in hand goes round again afterwards.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Set<string>();
  readonly #inHand = new Map<string, Promise<void>>();
  readonly #addedWhileInHand = new Set<string>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, { readonly atMs: number; readonly cancel: Cancel }>();
  #work: ((key: string) => Promise<void>) | undefined;
  #isTurnBooked = false;
  #allowance = 0;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  add(key: string): void {
    if (this.#inHand.has(key)) this.#addedWhileInHand.add(key);
    else this.#waiting.add(key);
    this.#bookTurn();
  }

  /** Of several times asked for one key, the earliest holds. */
  addAt(key: string, atMs: number): void {
    const { clock, signal } = this.#options;
    const existing = this.#timers.get(key);
    if (signal.aborted || (existing && existing.atMs <= atMs)) return;
    existing?.cancel();
    const cancel = clock.after(atMs - clock.nowMs(), () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, { atMs, cancel });
  }

  /** Adds the key again after a delay that grows with its failures, and returns their count. */
  retry(key: string): number {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    this.addAt(key, this.#options.clock.nowMs() + backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS));
    return failures;
  }

  succeeded(key: string): void {
    this.#failures.delete(key);
  }

  /** Drops the key's timer and failures, once its object is gone. */
  forget(key: string): void {
    this.#failures.delete(key);
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }

  /** Hands keys to `work`, which must not reject, until the signal aborts and those in hand are done. */
  async run(work: (key: string) => Promise<void>): Promise<void> {
    this.#work = work;
    this.#bookTurn();
    await untilAborted(this.#options.signal);
    for (const { cancel } of this.#timers.values()) cancel();
    await Promise.all(this.#inHand.values());
  }

  /** Starting in a later turn lets a burst of changes to one object count as one. */
  #bookTurn(): void {
    if (this.#isTurnBooked || this.#waiting.size === 0 || this.#options.signal.aborted) return;
    this.#isTurnBooked = true;
    void yieldTurn(this.#options.clock).then(() => {
      this.#isTurnBooked = false;
      this.#allowance = Math.max(KEYS_PER_TURN, this.#options.workers);
      this.#dispatch();
    });
  }

  #dispatch(): void {
    const { signal, workers } = this.#options;
    for (const key of this.#waiting) {
      if (signal.aborted || this.#work === undefined || this.#inHand.size >= workers) return;
      if (this.#allowance-- <= 0) {
        this.#bookTurn();
        return;
      }
      this.#waiting.delete(key);
      const done = Promise.resolve(key).then(this.#work);
      this.#inHand.set(
        key,
        done.finally(() => this.#release(key)),
      );
    }
  }

  #release(key: string): void {
    this.#inHand.delete(key);
    if (this.#addedWhileInHand.delete(key)) this.#waiting.add(key);
    this.#dispatch();
  }
}
