import { setImmediate as nextTurn } from "node:timers/promises";
import type { Cancel, Clock } from "./clock.ts";

type Timer = { readonly atMs: number; readonly action: () => void };

/** A clock that moves only when told to. */
export class VirtualClock implements Clock {
  #nowMs: number;
  /** Latest first, so that the next to fire is the last. */
  readonly #timers: Timer[] = [];
  readonly #tracked = new Set<Promise<unknown>>();

  constructor(startMs: number = Date.parse("2030-01-01T00:00:00Z")) {
    this.#nowMs = startMs;
  }

  nowMs(): number {
    return this.#nowMs;
  }

  after(delayMs: number, action: () => void): Cancel {
    const timer = { atMs: this.#nowMs + Math.max(delayMs, 0), action };
    // Timers for the same instant fire in the order in which they were set.
    const position = this.#timers.findLastIndex((other) => other.atMs > timer.atMs) + 1;
    this.#timers.splice(position, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index !== -1) this.#timers.splice(index, 1);
    };
  }

  track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#tracked.delete(work);
    this.#tracked.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Runs everything that can happen without time passing. */
  settle(): Promise<void> {
    return this.advance(0);
  }

  /** Fires the timers that fall due, in order, and finishes the work of each instant before the next. */
  async advance(durationMs: number): Promise<void> {
    const endMs = this.#nowMs + durationMs;
    await this.#drain();
    for (let next = this.#timers.at(-1); next && next.atMs <= endMs; next = this.#timers.at(-1)) {
      this.#timers.pop();
      this.#nowMs = Math.max(this.#nowMs, next.atMs);
      next.action();
      await this.#drain();
    }
    this.#nowMs = Math.max(this.#nowMs, endMs);
  }

  /** Moves the time without running anything, as a frozen process finds it on waking. */
  jump(durationMs: number): void {
    this.#nowMs += durationMs;
  }

  async #drain(): Promise<void> {
    await nextTurn();
    while (this.#tracked.size > 0) {
      await Promise.allSettled(this.#tracked);
      await nextTurn();
    }
  }
}
