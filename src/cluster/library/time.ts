import { DAY_MS, parseDurationMs } from "../../api/duration.ts";
import type { Client } from "../../client/client.ts";
import { type Clock, systemClock } from "../../environment/clock.ts";
import { UserError } from "../../environment/errors.ts";
import { VirtualClock } from "../../environment/virtual-clock.ts";

/** Milliseconds, or text such as `90s`, `1h30m` or `7d`. */
export type Duration = number | string;

export type ClusterClock = {
  now(): Date;
  /** Fires every timer that falls due, in order, and resolves when the work that they cause is done. */
  advance(duration: Duration): Promise<void>;
};

/** Go's notation, which has no days, after an optional number of them. */
function parseWithDays(text: string): number | undefined {
  const [, days, rest] = /^(\d+)d(\d.*)?$/.exec(text) ?? [];
  if (days === undefined) return parseDurationMs(text);
  const restMs = parseDurationMs(rest ?? "0");
  return restMs === undefined ? undefined : Number(days) * DAY_MS + restMs;
}

export function millisecondsOf(duration: Duration): number {
  const ms = typeof duration === "number" ? duration : parseWithDays(String(duration));
  if (ms !== undefined && Number.isFinite(ms) && ms >= 0) return ms;
  throw new UserError(
    `${JSON.stringify(duration)} is not a duration. Give milliseconds, or text such as "90s" or "1h30m".`,
  );
}

/** A virtual clock starts at the real time, so that it agrees with the test's own `Date` at first. */
export function createClock(kind: string, runtime: string, startMs: number = Date.now()): Clock {
  if (kind === "real") return systemClock;
  if (kind !== "virtual") throw new UserError(`There is no clock "${kind}". Pass "real" or "virtual".`);
  if (runtime !== "simulated") {
    throw new UserError(
      `Pods on the ${runtime} runtime run in real time. Use runtime: "simulated" with a virtual clock.`,
    );
  }
  return new VirtualClock(startMs);
}

const clocksByClient = new WeakMap<Client, Clock>();

/** Operations get only a client, and must judge a pod's times by the clock that wrote them. */
export function bindClock(client: Client, clock: Clock): void {
  clocksByClient.set(client, clock);
}

export function clockOf(client: Client): Clock {
  return clocksByClient.get(client) ?? systemClock;
}

/** On a virtual clock, finishes all the work that needs no time to pass. */
export async function settle(clock: Clock): Promise<void> {
  if (clock instanceof VirtualClock) await clock.settle();
}

export function publicClock(clock: Clock): ClusterClock {
  return {
    now: () => new Date(clock.nowMs()),
    async advance(duration) {
      if (clock instanceof VirtualClock) return clock.advance(millisecondsOf(duration));
      throw new UserError('Real time cannot be advanced. Start with clock: "virtual".');
    },
  };
}
