import { type Calendar, parseRecurrence, type Recurrence, ScheduleError } from "./cron-syntax.ts";

/** Turns an instant into a Date whose UTC fields read as a clock on the wall does in one time zone. */
type WallClock = (ms: number) => Date;

export type Schedule = { readonly recurrence: Recurrence; readonly wallClock: WallClock };

const MINUTE_MS = 60_000;
const MINUTES_PER_DAY = 24 * 60;
/** No change of the clocks is longer than this, so a jump that stops this short of midnight stays within its day. */
const CLOCK_CHANGE_MINUTES = 120;
/** The 29th of February can be eight years away. A date that has not come by then, such as the 30th, never will. */
const HORIZON_MS = 8 * 366 * MINUTES_PER_DAY * MINUTE_MS;
/** Intl knows many more, such as PST, that are not IANA names. */
const THREE_LETTER_ZONES = "CET EET EST GMT HST MET MST PRC ROC ROK UCT UTC WET".split(" ");
const ZONE_PREFIX = /^(?:CRON_)?TZ=(\S*)\s+/;

/** Why a CronJob's schedule cannot be read, or undefined if it can. */
export function scheduleProblem(text: string): string | undefined {
  try {
    parseSchedule(text);
    return undefined;
  } catch (error) {
    if (error instanceof ScheduleError) return error.message;
    throw error;
  }
}

/** Whether this is an IANA name, such as `Europe/Paris`. */
export function isTimeZone(name: string): boolean {
  return wallClockIn(name) !== undefined;
}

/** A `TZ=` or `CRON_TZ=` prefix in the text wins over `timeZone`. Throws a ScheduleError. */
export function parseSchedule(text: string, timeZone = "UTC"): Schedule {
  const zone = ZONE_PREFIX.exec(text)?.[1] ?? timeZone;
  const wallClock = wallClockIn(zone || "UTC");
  if (wallClock === undefined) throw new ScheduleError(`provided bad location ${zone}: unknown time zone ${zone}`);
  return { recurrence: parseRecurrence(text.replace(ZONE_PREFIX, "")), wallClock };
}

/**
 * The first run after that time, or undefined if there is never one. A time that the clocks skip in spring is
 * skipped, and one that they repeat in autumn runs twice.
 */
export function nextRunMs({ recurrence, wallClock }: Schedule, afterMs: number): number | undefined {
  if (recurrence.type === "interval") return Math.floor(afterMs / 1000) * 1000 + recurrence.everyMs;
  return search(recurrence, wallClock, startOfMinute(afterMs) + MINUTE_MS, afterMs + HORIZON_MS, 1);
}

/** The last run after `afterMs` and no later than `untilMs`, if any. An `@every` interval counts from `afterMs`. */
export function latestRunMs({ recurrence, wallClock }: Schedule, afterMs: number, untilMs: number): number | undefined {
  if (recurrence.type === "calendar") {
    return search(recurrence, wallClock, startOfMinute(untilMs), Math.max(afterMs + 1, untilMs - HORIZON_MS), -1);
  }
  const startMs = Math.floor(afterMs / 1000) * 1000;
  const runs = Math.floor((untilMs - startMs) / recurrence.everyMs);
  return runs > 0 ? startMs + runs * recurrence.everyMs : undefined;
}

function startOfMinute(ms: number): number {
  return Math.floor(ms / MINUTE_MS) * MINUTE_MS;
}

/** Walks through real instants, not wall times, so that changes of the clocks need no special case. */
function search(
  calendar: Calendar,
  wallClock: WallClock,
  fromMs: number,
  toMs: number,
  direction: 1 | -1,
): number | undefined {
  for (let ms = fromMs; (toMs - ms) * direction >= 0; ) {
    const minutes = minutesToSkip(calendar, wallClock(ms), direction);
    if (minutes === 0) return ms;
    ms += direction * minutes * MINUTE_MS;
  }
  return undefined;
}

/** How far the search can jump without passing a run. Zero means that this minute is one. */
function minutesToSkip(calendar: Calendar, wall: Date, direction: 1 | -1): number {
  const minute = wall.getUTCMinutes();
  const toLeaveHour = direction === 1 ? 60 - minute : minute + 1;
  if (!runsOnDay(calendar, wall)) {
    const otherHours = direction === 1 ? 23 - wall.getUTCHours() : wall.getUTCHours();
    return toLeaveHour + Math.max(otherHours * 60 - CLOCK_CHANGE_MINUTES, 0);
  }
  if (!calendar.hours.values.has(wall.getUTCHours())) return toLeaveHour;
  let skipped = 0;
  while (skipped < toLeaveHour && !calendar.minutes.values.has(minute + direction * skipped)) skipped++;
  return skipped;
}

/** As in every cron: if both day fields are restricted, matching either is enough. */
function runsOnDay({ months, days, weekdays }: Calendar, wall: Date): boolean {
  if (!months.values.has(wall.getUTCMonth() + 1)) return false;
  const isDay = days.values.has(wall.getUTCDate());
  const isWeekday = weekdays.values.has(wall.getUTCDay());
  return days.isAny || weekdays.isAny ? isDay && isWeekday : isDay || isWeekday;
}

function wallClockIn(timeZone: string): WallClock | undefined {
  // Intl loads its tables on first use, which most clusters can then do without.
  if (timeZone === "UTC" || timeZone === "Etc/UTC") return (ms) => new Date(ms);
  const format = offsetFormat(timeZone);
  if (format === undefined) return undefined;
  return (ms) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(ms)) ?? [];
    const offsetMs = (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
    return new Date(sign === "-" ? ms - offsetMs : ms + offsetMs);
  };
}

/** Intl keeps some names that the IANA database has dropped. */
const RETIRED_ZONES = /^(SystemV\/.*|US\/Pacific-New|Canada\/East-Saskatchewan)$/;

function offsetFormat(timeZone: string): Intl.DateTimeFormat | undefined {
  // Intl also takes offsets such as +01:00 and names in lower case, which the IANA database does not have.
  if (!/^[A-Z][^/]*(\/[A-Z][^/]*)*$/.test(timeZone)) return undefined;
  if (RETIRED_ZONES.test(timeZone)) return undefined;
  if (/^[A-Z]{3}$/.test(timeZone) && !THREE_LETTER_ZONES.includes(timeZone)) return undefined;
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** A run's time as its own time zone writes it: `2030-01-01T09:00:00+01:00`. */
export function formatRunTime({ wallClock }: Schedule, ms: number): string {
  const wall = wallClock(ms);
  const offsetMs = wall.getTime() - ms;
  const local = wall.toISOString().slice(0, 19);
  if (offsetMs === 0) return `${local}Z`;
  return `${local}${offsetMs < 0 ? "-" : "+"}${new Date(Math.abs(offsetMs)).toISOString().slice(11, 16)}`;
}
