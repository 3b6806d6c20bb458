import type { Cancel, Clock } from "../environment/clock.ts";
import { onAbort } from "../environment/lifetime.ts";

const TICK_MS = 5000;
const LONGEST_ORDINARY_GAP_MS = 2 * TICK_MS;

/** Notices that this process was frozen, by a laptop's sleep or a debugger: its timer comes far too late. */
export class Stalls {
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #isNeeded: () => boolean;
  #tick: { readonly setAtMs: number; readonly cancel: Cancel } | undefined;
  #resumedAtMs = 0;

  /** The timer runs from the first question for as long as `isNeeded` holds. */
  constructor(clock: Clock, signal: AbortSignal, isNeeded: () => boolean) {
    this.#clock = clock;
    this.#signal = signal;
    this.#isNeeded = isNeeded;
    onAbort(signal, () => this.#tick?.cancel());
  }

  /** When the last stall ended. No waiting period counts from earlier than this. */
  resumedAtMs(): number {
    // After a stall, other overdue timers may fire before ours does.
    if (this.#tick === undefined || this.#isOverdue()) this.#restart();
    return this.#resumedAtMs;
  }

  #isOverdue(): boolean {
    return this.#tick !== undefined && this.#clock.nowMs() - this.#tick.setAtMs > LONGEST_ORDINARY_GAP_MS;
  }

  #restart(): void {
    const nowMs = this.#clock.nowMs();
    if (this.#isOverdue()) this.#resumedAtMs = nowMs;
    this.#tick?.cancel();
    this.#tick = undefined;
    if (this.#signal.aborted || !this.#isNeeded()) return;
    this.#tick = { setAtMs: nowMs, cancel: this.#clock.after(TICK_MS, () => this.#restart()) };
  }
}
