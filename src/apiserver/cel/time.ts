import { checkedInt, fail, Opaque } from "./values.ts";

export const NANOS_PER_MS = 1_000_000n;
export const NANOS_PER_SECOND = 1_000_000_000n;
/** The years 1 to 9999. */
const EARLIEST_NANOS = -62_135_596_800n * NANOS_PER_SECOND;
const LATEST_NANOS = 253_402_300_800n * NANOS_PER_SECOND - 1n;

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/;
const DURATION_TERM = /(\d*)(?:\.(\d*))?(ns|[u\u00b5\u03bc]s|ms|s|m|h)/gy;
const UNIT_NANOS = new Map([
  ["ns", 1n],
  ["ms", NANOS_PER_MS],
  ["s", NANOS_PER_SECOND],
  ["m", 60n * NANOS_PER_SECOND],
  ["h", 3600n * NANOS_PER_SECOND],
]);
const NANOS_PER_MICROSECOND = 1000n;
/** No duration that fits an int64 needs more, and big numbers are slow to read. */
const MAX_DIGITS = 30;

/** Its identity is the nanoseconds since 1970. */
export class Timestamp extends Opaque {
  readonly typeName = "timestamp";
  readonly identity: bigint;

  constructor(nanos: bigint) {
    super();
    this.identity = nanos >= EARLIEST_NANOS && nanos <= LATEST_NANOS ? nanos : fail("timestamp overflow");
  }

  get ms(): number {
    return Number((this.identity - EARLIEST_NANOS) / NANOS_PER_MS + EARLIEST_NANOS / NANOS_PER_MS);
  }

  override toString(): string {
    const fraction = fractionOf((this.identity - EARLIEST_NANOS) % NANOS_PER_SECOND);
    return new Date(this.ms).toISOString().replace(/\.\d+/, fraction);
  }
}

/** Its identity is in nanoseconds. */
export class Duration extends Opaque {
  readonly typeName = "duration";
  readonly identity: bigint;

  constructor(nanos: bigint) {
    super();
    this.identity = checkedInt(nanos);
  }

  override toString(): string {
    const nanos = this.identity < 0n ? -this.identity : this.identity;
    return `${this.identity < 0n ? "-" : ""}${nanos / NANOS_PER_SECOND}${fractionOf(nanos % NANOS_PER_SECOND)}s`;
  }
}

function fractionOf(nanos: bigint): string {
  return `.${String(nanos).padStart(9, "0")}`.replace(/\.?0*$/, "");
}

/** Whether `2030-02-28` is a day of the calendar. */
export function isDate(text: string): boolean {
  const date = new Date(`${text}T00:00:00Z`);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(date.getTime()) && date.toISOString().startsWith(text);
}

export function parseTimestamp(text: string): Timestamp | undefined {
  const [, date = "", time, fraction = "", zone] = RFC_3339.exec(text) ?? [];
  const ms = isDate(date) ? Date.parse(`${date}T${time}${zone}`) : Number.NaN;
  if (Number.isNaN(ms)) return undefined;
  return new Timestamp(BigInt(ms) * NANOS_PER_MS + BigInt(fraction.slice(0, 9).padEnd(9, "0")));
}

/** Go's notation, such as `1h30m`, exact to the nanosecond. */
export function parseDuration(text: string): Duration | undefined {
  const terms = text.replace(/^[+-]/, "");
  let nanos = 0n;
  let length = 0;
  for (const [term, whole = "", fraction = "", unit = ""] of terms.matchAll(DURATION_TERM)) {
    if (whole + fraction === "" || whole.length > MAX_DIGITS) return undefined;
    const decimals = fraction.slice(0, MAX_DIGITS);
    const unitNanos = UNIT_NANOS.get(unit) ?? NANOS_PER_MICROSECOND;
    nanos += (BigInt(whole + decimals) * unitNanos) / 10n ** BigInt(decimals.length);
    length += term.length;
  }
  if (terms !== "0" && (length === 0 || length < terms.length)) return undefined;
  const signed = text.startsWith("-") ? -nanos : nanos;
  return BigInt.asIntN(64, signed) === signed ? new Duration(signed) : undefined;
}

const NAMED_UNITS: readonly (readonly [RegExp, bigint])[] = [
  [/^(ns|nano.*)$/, 1n],
  [/^(us|\u00b5s|micro.*)$/, NANOS_PER_MICROSECOND],
  [/^(ms|milli.*)$/, NANOS_PER_MS],
  [/^(s|sec.*)$/, NANOS_PER_SECOND],
  [/^(m|min.*)$/, 60n * NANOS_PER_SECOND],
  [/^(h|hr|hour.*)$/, 3600n * NANOS_PER_SECOND],
  [/^(d|day.*)$/, 86_400n * NANOS_PER_SECOND],
  [/^(w|wk|week.*)$/, 604_800n * NANOS_PER_SECOND],
];

/** OpenAPI's `duration` format, which beside Go's notation takes `3 days` or `1w`. */
export function parseLooseDuration(text: string): Duration | undefined {
  const exact = parseDuration(text);
  if (exact) return exact;
  let nanos: bigint | undefined;
  for (const [, count = "", word = ""] of text.toLowerCase().matchAll(/(?<!\d)(\d{1,18})\s*([a-z\u00b5]+)/g)) {
    const unit = NAMED_UNITS.find(([name]) => name.test(word));
    if (unit) nanos = (nanos ?? 0n) + BigInt(count) * unit[1];
  }
  return nanos === undefined ? undefined : new Duration(BigInt.asIntN(64, nanos));
}
