import { DAY_MS } from "../../../api/duration.ts";
import { type Overload, overload } from "../overload.ts";
import { Duration, NANOS_PER_MS, NANOS_PER_SECOND, Timestamp } from "../time.ts";
import { fail } from "../values.ts";

/** Looking up a named zone takes as long as about this many plain steps. */
const NAMED_ZONE_COST = 200;

/** Each reads a Date whose UTC fields show the local time. */
const CALENDAR: Readonly<Record<string, (date: Date) => number>> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: (date) => Math.round((date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDate: (date) => date.getUTCDate(),
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_UNITS: Readonly<Record<string, bigint>> = {
  getHours: 3600n * NANOS_PER_SECOND,
  getMinutes: 60n * NANOS_PER_SECOND,
  getSeconds: NANOS_PER_SECOND,
  getMilliseconds: NANOS_PER_MS,
};

type Time = Timestamp | Duration;

export function timeLibrary(): Overload[] {
  return [
    overload("_+_(timestamp, duration): timestamp", (a: Time, b: Time) => new Timestamp(a.identity + b.identity)),
    overload("_+_(duration, timestamp): timestamp", (a: Time, b: Time) => new Timestamp(a.identity + b.identity)),
    overload("_+_(duration, duration): duration", (a: Time, b: Time) => new Duration(a.identity + b.identity)),
    overload("_-_(timestamp, duration): timestamp", (a: Time, b: Time) => new Timestamp(a.identity - b.identity)),
    overload("_-_(timestamp, timestamp): duration", (a: Time, b: Time) => new Duration(a.identity - b.identity)),
    overload("_-_(duration, duration): duration", (a: Time, b: Time) => new Duration(a.identity - b.identity)),
    ...Object.entries(CALENDAR).flatMap(([name, read]) => [
      overload(`.${name}(timestamp): int`, ({ ms }: Timestamp) => BigInt(read(new Date(ms)))),
      overload(
        `.${name}(timestamp, string): int`,
        ({ ms }: Timestamp, zone: string) => BigInt(read(new Date(ms + offsetMs(zone, ms)))),
        { growth: (_: Timestamp, zone: string) => (zone.includes(":") ? 0 : NAMED_ZONE_COST) },
      ),
    ]),
    ...Object.entries(DURATION_UNITS).map(([name, nanos]) =>
      overload(`.${name}(duration): int`, ({ identity }: Duration) => identity / nanos),
    ),
  ];
}

/** A zone is an offset such as `-08:00`, or a name such as `Europe/Paris`. */
function offsetMs(zone: string, atMs: number): number {
  const offset = zone.includes(":") ? zone : namedOffset(zone || "UTC", atMs);
  const [, sign, hours, minutes] = /^([+-]?)(\d\d?):(\d\d?)/.exec(offset) ?? fail(`unknown time zone ${zone}`);
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

function namedOffset(timeZone: string, atMs: number): string {
  try {
    const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(atMs);
    return text.split("GMT")[1] || "00:00";
  } catch (error) {
    if (error instanceof RangeError) fail(`unknown time zone ${timeZone}`);
    throw error;
  }
}
