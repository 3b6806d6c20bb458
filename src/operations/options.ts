import type { Clock } from "../environment/clock.ts";

/** What every operation takes. */
export type OperationOptions = {
  /** The default is `default`. */
  readonly namespace?: string;
  /** Stops the operation, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Is told of each step, and of what is being waited for, in a line of text for people. */
  readonly onProgress?: (message: string) => void;
  readonly clock?: Clock;
};

/** For an operation that waits for pods. */
export type WaitingOptions = {
  /** How long each pod must have been ready and running. A restart starts it again. The default is 0. */
  readonly settleMs?: number;
  /** The default is five minutes, and 0 sets no limit. */
  readonly timeoutMs?: number;
};

export const DEFAULT_TIMEOUT_MS = 300_000;
