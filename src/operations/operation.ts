import { formatDuration } from "../api/duration.ts";
import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { Client } from "../client/client.ts";
import { type Clock, systemClock } from "../environment/clock.ts";
import { UserError } from "../environment/errors.ts";
import { childLifetime, onAbort } from "../environment/lifetime.ts";
import { createLogger, formatRecord } from "../environment/log.ts";
import { systemRandom } from "../environment/random.ts";
import { Informer, type InformerOptions } from "../reconcile/informer.ts";
import { DEFAULT_TIMEOUT_MS, type OperationOptions } from "./options.ts";

/** Something that has not happened yet. */
export type Holdup = {
  /** What is missing, in one line. */
  readonly summary: string;
  /** Which pods are to blame, and why. Asked for only when the time is up. */
  readonly details?: () => readonly string[];
  /** When it will end by itself, with no event to mark the moment. */
  readonly recheckAtMs?: number;
  /** Normally over in a moment, and so worth a line of progress only if it lasts. */
  readonly isRoutine?: boolean;
};

type Query = InformerOptions["query"];

/** A thousand pods that become ready together are worth a few lines of progress, not a thousand. */
const PROGRESS_INTERVAL_MS = 1000;

/** One run of an operation: its watches, its waits and its progress. */
export class Operation {
  readonly client: Client;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly #onProgress: OperationOptions["onProgress"];
  #lastMessage = "";
  #hasNews = false;
  #wake: (() => void) | undefined;

  /** Whatever `work` starts through its Operation ends with it. */
  static async run<T>(client: Client, options: OperationOptions, work: (run: Operation) => Promise<T>): Promise<T> {
    const lifetime = childLifetime(options.signal);
    try {
      lifetime.signal.throwIfAborted();
      return await work(new Operation(client, options, lifetime.signal));
    } finally {
      lifetime.abort();
    }
  }

  private constructor(client: Client, { clock = systemClock, onProgress }: OperationOptions, signal: AbortSignal) {
    this.client = client;
    this.clock = clock;
    this.signal = signal;
    this.#onProgress = onProgress;
    onAbort(signal, () => this.#noteNews());
  }

  report(message: string): void {
    if (message !== this.#lastMessage) this.#onProgress?.(message);
    this.#lastMessage = message;
  }

  /** A live copy of some objects. Any change to them ends a `pause`. */
  async watch<T extends KubeObject>(type: ResourceType<T>, query: Query = {}): Promise<Informer<T>> {
    const { client, clock, signal } = this;
    // An informer retries for ever, so a refusal has to be met before it starts.
    await client.list(type, { ...query, limit: 1 });
    const log = createLogger((record) => this.report(formatRecord(record)), "warn");
    const informer = new Informer(type, { client, clock, random: systemRandom, log, signal, query });
    informer.onChange(() => this.#noteNews());
    const hasSynced = await informer.until(() => informer.hasSynced, DEFAULT_TIMEOUT_MS);
    signal.throwIfAborted();
    if (!hasSynced) throw new UserError(`Cannot list ${type.plural}: the server has stopped answering.`);
    return informer;
  }

  /** Resolves when something watched has changed since the last pause, or at that time. */
  async pause(untilMs: number): Promise<void> {
    if (!this.#hasNews) {
      const delayMs = untilMs - this.clock.nowMs();
      const cancel = Number.isFinite(delayMs) ? this.clock.after(delayMs, () => this.#noteNews()) : undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      cancel?.();
    }
    this.#hasNews = false;
    this.signal.throwIfAborted();
  }

  /** Looks again after every change, until nothing holds things up. A timeout of 0 sets no limit. */
  async until(
    look: (nowMs: number) => Holdup | undefined | Promise<Holdup | undefined>,
    timeoutMs: number = DEFAULT_TIMEOUT_MS,
  ): Promise<void> {
    const startMs = this.clock.nowMs();
    const deadlineMs = timeoutMs > 0 ? startMs + timeoutMs : Number.POSITIVE_INFINITY;
    let quietUntilMs = 0;
    for (;;) {
      this.signal.throwIfAborted();
      const nowMs = this.clock.nowMs();
      const holdup = await look(nowMs);
      if (holdup === undefined) return;
      if (nowMs >= deadlineMs) throw timedOut(holdup, timeoutMs);
      const dueMs = holdup.isRoutine ? Math.max(quietUntilMs, startMs + PROGRESS_INTERVAL_MS) : quietUntilMs;
      if (nowMs >= dueMs && holdup.summary !== this.#lastMessage) {
        this.report(holdup.summary);
        quietUntilMs = nowMs + PROGRESS_INTERVAL_MS;
      }
      const reportAtMs = holdup.summary === this.#lastMessage ? deadlineMs : dueMs;
      await this.pause(Math.min(deadlineMs, reportAtMs, holdup.recheckAtMs ?? deadlineMs));
    }
  }

  #noteNews(): void {
    this.#hasNews = true;
    this.#wake?.();
  }
}

export class TimeoutError extends UserError {}

function timedOut({ summary, details }: Holdup, timeoutMs: number): TimeoutError {
  const lines = (details?.() ?? []).map((line) => `\n  ${line}`);
  return new TimeoutError(`Timed out after ${formatDuration(timeoutMs)}: ${summary}.${lines.join("")}`);
}
