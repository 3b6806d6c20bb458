import type { EventEmitter } from "node:events";

type Activity = { requests: number; idleSinceMs: number; readonly close: () => void };

/** Closes connections that carry no request: unused ones, and those whose headers never finish arriving. */
export class IdleConnections {
  readonly #activities = new Map<EventEmitter, Activity>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(idleMs: number) {
    this.#sweeper = setInterval(() => {
      for (const { requests, idleSinceMs, close } of this.#activities.values()) {
        if (requests === 0 && performance.now() - idleSinceMs > idleMs) close();
      }
    }, idleMs / 4).unref();
  }

  add(connection: EventEmitter, close: () => void): void {
    this.#activities.set(connection, { requests: 0, idleSinceMs: performance.now(), close });
    connection.once("close", () => this.#activities.delete(connection));
  }

  /** The connection is in use until `request` emits `close`. */
  use(connection: EventEmitter | undefined, request: EventEmitter): void {
    const activity = connection && this.#activities.get(connection);
    if (activity === undefined) return;
    activity.requests++;
    request.on("close", () => {
      activity.requests--;
      activity.idleSinceMs = performance.now();
    });
  }

  stop(): void {
    clearInterval(this.#sweeper);
  }
}
