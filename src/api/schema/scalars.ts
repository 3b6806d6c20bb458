import { withCache } from "../../environment/bounded-map.ts";
import { formatDuration, parseDurationMs } from "../duration.ts";
import { canonicalQuantity, MALFORMED_QUANTITY } from "../quantity.ts";
import type { ScalarSchema } from "./schema.ts";

type ScalarType = ScalarSchema["type"];

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const LINE_BREAKS = /[\r\n]/g;
const DATE = String.raw`\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`;
const TIME_OF_DAY = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const ZONE = String.raw`Z|[+-](?:[01]\d|2[0-3]):[0-5]\d`;
const RFC_3339 = new RegExp(String.raw`^(${DATE})T(${TIME_OF_DAY})(\.\d+)?(${ZONE})$`);
const MICROSECONDS_LENGTH = ".000000".length;
const DAYS_IN_EVERY_MONTH = 28;

/** What Go writes for a value that was never set. */
const ZERO_VALUES: Readonly<Record<ScalarType, string | number | boolean>> = {
  string: "",
  boolean: false,
  int32: 0,
  int64: 0,
  number: 0,
  bytes: "",
  time: "0001-01-01T00:00:00Z",
  "micro-time": "0001-01-01T00:00:00.000000Z",
  duration: "0s",
  quantity: "0",
  "int-or-string": 0,
};

export function zeroScalar(type: ScalarType): string | number | boolean {
  return ZERO_VALUES[type];
}

/** The one form in which the API holds a scalar, or undefined if the value is not of that type. */
export function canonicalScalar(type: ScalarType, value: unknown): unknown {
  switch (type) {
    case "string":
      return typeof value === "string" ? value : undefined;
    case "boolean":
      return typeof value === "boolean" ? value : undefined;
    case "int32":
      return canonicalInt32(value);
    case "int64":
      return canonicalInt64(value);
    case "number":
      return typeof value === "bigint" || Number.isFinite(value) ? value : undefined;
    case "int-or-string":
      return typeof value === "string" ? value : canonicalInt32(value);
    case "quantity":
      return isNumber(value) || typeof value === "string" ? canonicalQuantity(String(value).trim()) : undefined;
    case "bytes":
      return typeof value === "string" ? canonicalBase64(value) : undefined;
    case "duration":
      return typeof value === "string" ? canonicalDuration(value) : undefined;
    case "time":
      return typeof value === "string" ? canonicalSeconds(value) : undefined;
    case "micro-time":
      return typeof value === "string" ? canonicalTime(value, true) : undefined;
  }
}

/** What is wrong with a string that `canonicalScalar` refused. Undefined if the type takes no strings at all. */
export function describeBadText(type: ScalarType, text: string): string | undefined {
  const quoted = JSON.stringify(text.slice(0, 64));
  switch (type) {
    case "quantity":
      return MALFORMED_QUANTITY;
    case "bytes":
      // The text stays out of the message: it may be most of a secret.
      return "illegal base64 data";
    case "duration":
      return `invalid duration ${quoted}`;
    case "time":
      return `parsing time ${quoted} as "2006-01-02T15:04:05Z07:00"`;
    case "micro-time":
      return `parsing time ${quoted} as "2006-01-02T15:04:05.000000Z07:00"`;
    default:
      return undefined;
  }
}

function isNumber(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

function canonicalInt32(value: unknown): number | undefined {
  return typeof value === "number" && (value | 0) === value ? value : undefined;
}

function canonicalInt64(value: unknown): unknown {
  if (typeof value !== "bigint") return Number.isSafeInteger(value) ? value : undefined;
  if (BigInt.asIntN(64, value) !== value) return undefined;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function canonicalBase64(text: string): string | undefined {
  const joined = text.replace(LINE_BREAKS, "");
  if (joined.length % 4 !== 0 || !BASE64.test(joined)) return undefined;
  // Only the last four characters can carry spare bits, which decoding forgets.
  const ending = joined.slice(-4);
  const canonicalEnding = Buffer.from(ending, "base64").toString("base64");
  return canonicalEnding === ending ? joined : joined.slice(0, -4) + canonicalEnding;
}

function canonicalDuration(text: string): string | undefined {
  const durationMs = parseDurationMs(text);
  return durationMs === undefined ? undefined : formatDuration(durationMs);
}

/** UTC, to the second or to the microsecond. Like Kubernetes, a micro-time takes six decimals and no other number. */
function canonicalTime(text: string, withMicroseconds: boolean): string | undefined {
  const [, date, timeOfDay, fraction = "", zone] = RFC_3339.exec(text) ?? [];
  if (date === undefined || !dateExists(date)) return undefined;
  if (withMicroseconds && fraction.length !== MICROSECONDS_LENGTH) return undefined;
  const keptFraction = withMicroseconds ? fraction : "";
  if (zone === "Z" && keptFraction === fraction) return text;
  const utc = new Date(`${date}T${timeOfDay}${zone}`).toISOString().replace(".000", keptFraction);
  // The zone may have moved the time out of the years that have four digits.
  return RFC_3339.test(utc) ? utc : undefined;
}

/** Most times in a write are the present one. */
const canonicalSeconds = withCache(16, (text: string) => canonicalTime(text, false));

/** `Date` reads the 30th of February as a day in March. */
function dateExists(date: string): boolean {
  const day = Number(date.slice(-2));
  return day <= DAYS_IN_EVERY_MONTH || new Date(date).getUTCDate() === day;
}
