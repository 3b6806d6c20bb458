import { setImmediate as nextTurn } from "node:timers/promises";
import { onAbort } from "./lifetime.ts";

export type Cancel = () => void;

/** All of Flotilla's logic reads the time here, so that a test can move it. */
export interface Clock {
  nowMs(): number;
  /** Calls `action` once, `delayMs` from now. */
  after(delayMs: number, action: () => void): Cancel;
  /**
   * Marks work that finishes outside the promise queue, such as a disk write or a request.
   * Virtual time stands still until it is over. Never track a wait for the clock itself.
   */
  track<T>(work: Promise<T>): Promise<T>;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  after(delayMs, action) {
    let timer: NodeJS.Timeout;
    const arm = (remainingMs: number): void => {
      timer =
        remainingMs > LONGEST_TIMER_MS
          ? setTimeout(arm, LONGEST_TIMER_MS, remainingMs - LONGEST_TIMER_MS)
          : setTimeout(action, Math.max(remainingMs, 0));
    };
    arm(delayMs);
    return () => clearTimeout(timer);
  },
  track: (work) => work,
};

/** Resolves after the delay, or as soon as the signal aborts. It never rejects: check the signal afterwards. */
export function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      detach();
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    const detach = onAbort(signal, finish);
  });
}

/** Lets sockets and timers run. A long loop calls this about every 10 ms. */
export function yieldTurn(clock: Clock): Promise<void> {
  return clock.track(nextTurn());
}
