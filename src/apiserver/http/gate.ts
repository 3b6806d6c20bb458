import { ApiError } from "../../api/errors.ts";
import { systemClock } from "../../environment/clock.ts";
import { Pacer } from "../pacer.ts";
import type { RequestLine } from "./request-line.ts";

export type HttpLimits = {
  /** Requests in the pipeline at once. More wait their turn. */
  readonly running: number;
  /** Requests that are running, waiting or still sending their body. More get 429. */
  readonly accepted: number;
  /** How long a request may wait its turn before it gets 429. */
  readonly waitMs: number;
  /** How long a body may take to arrive. */
  readonly bodyMs: number;
  /** How long a connection may go without a complete request. */
  readonly idleMs: number;
};

export const HTTP_LIMITS: HttpLimits = {
  running: 200,
  accepted: 2000,
  waitMs: 10_000,
  bodyMs: 30_000,
  idleMs: 120_000,
};

function tooBusy(): ApiError {
  return new ApiError(429, "TooManyRequests", "Too many requests, please try again later.", { retryAfterSeconds: 1 });
}

/**
 * With a burst spread over several turns, the disk flushes the first writes while the next are being checked. In one
 * turn they would all wait for one flush, with the processor idle. Busy controllers make turns long, so a backlog
 * must not take many.
 */
function requestsPerTurn(backlog: number): number {
  return Math.max(4, Math.floor(backlog / 2));
}

export function isHeartbeat({
  resource,
  name,
  subresource,
}: Pick<RequestLine, "resource" | "name" | "subresource">): boolean {
  const isLease = resource.group === "coordination.k8s.io" && name !== undefined;
  return isLease || (resource.group === "" && resource.plural === "nodes" && subresource === "status");
}

/** Bounds one class of requests. */
class Lane {
  readonly #limits: HttpLimits;
  readonly #waiting = new Set<() => void>();
  readonly #pacer = new Pacer(systemClock, requestsPerTurn);
  accepted = 0;
  #running = 0;

  constructor(limits: HttpLimits) {
    this.#limits = limits;
  }

  /** A body that arrives slowly must not hold a turn, so `read` comes before the wait for one. */
  async pass<Input, Output>(read: () => Promise<Input>, serve: (input: Input) => Promise<Output>): Promise<Output> {
    if (this.accepted >= this.#limits.accepted) throw tooBusy();
    this.accepted++;
    let hasTurn = false;
    try {
      const input = await read();
      if (this.#running < this.#limits.running) this.#running++;
      else await this.#awaitTurn();
      hasTurn = true;
      await this.#pacer.next();
      return await serve(input);
    } finally {
      this.accepted--;
      if (hasTurn) this.#handOn();
    }
  }

  #awaitTurn(): Promise<void> {
    return new Promise((resolve, reject) => {
      const begin = (): void => {
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        this.#waiting.delete(begin);
        reject(tooBusy());
      }, this.#limits.waitMs).unref();
      this.#waiting.add(begin);
    });
  }

  #handOn(): void {
    const [next] = this.#waiting;
    if (next === undefined) this.#running--;
    else this.#waiting.delete(next);
    next?.();
  }
}

/**
 * Keeps an overloaded server answering. Heartbeats have a lane of their own: if they queued with everything else,
 * overload would look like dead nodes and lost leaders, and the evictions that followed would add to it.
 */
export class Gate {
  readonly limits: HttpLimits;
  readonly heartbeats: Lane;
  readonly ordinary: Lane;

  constructor(limits: HttpLimits) {
    this.limits = limits;
    this.heartbeats = new Lane(limits);
    this.ordinary = new Lane(limits);
  }

  laneFor(line: RequestLine): Lane {
    return isHeartbeat(line) ? this.heartbeats : this.ordinary;
  }
}
