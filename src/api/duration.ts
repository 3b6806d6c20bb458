const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;
const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
const YEAR_MS = 365 * DAY_MS;
const NANOS_PER_MS = 1e6;
/** A duration is an int64 of nanoseconds: about 292 years. */
const MAX_NANOS = 2 ** 63;

const UNIT_NANOS: Readonly<Record<string, number>> = {
  ns: 1,
  us: 1e3,
  "\u00b5s": 1e3,
  "\u03bcs": 1e3,
  ms: NANOS_PER_MS,
  s: SECOND_MS * NANOS_PER_MS,
  m: MINUTE_MS * NANOS_PER_MS,
  h: HOUR_MS * NANOS_PER_MS,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|[u\u00b5\u03bc]s|ms|s|m|h)/gy;

/** Reads Go's notation, such as `1h30m`, `1.5s` or `-200ms`. */
export function parseDurationMs(text: string): number | undefined {
  const terms = text.replace(/^[+-]/, "");
  if (terms === "0") return 0;
  let nanos = 0;
  let charactersRead = 0;
  for (const [term, count, unit = ""] of terms.matchAll(TERM)) {
    nanos += Math.round(Number(count) * (UNIT_NANOS[unit] ?? 0));
    charactersRead += term.length;
  }
  if (terms === "" || charactersRead < terms.length || nanos > MAX_NANOS) return undefined;
  return (text.startsWith("-") && nanos > 0 ? -nanos : nanos) / NANOS_PER_MS;
}

/** Writes Go's notation: `1h0m0s`, `1m30s`, `1.5s`, `200ms`. */
export function formatDuration(ms: number): string {
  if (ms < 0) return `-${formatDuration(-ms)}`;
  const minutes = Math.floor(ms / MINUTE_MS);
  const nanos = Math.round((ms % MINUTE_MS) * NANOS_PER_MS);
  if (minutes === 0 && nanos > 0) {
    if (nanos < 1e3) return `${nanos}ns`;
    if (nanos < 1e6) return `${nanos / 1e3}\u00b5s`;
    if (nanos < 1e9) return `${nanos / 1e6}ms`;
  }
  const seconds = `${(nanos / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
  if (minutes === 0) return seconds;
  if (minutes < 60) return `${minutes}m${seconds}`;
  return `${Math.floor(minutes / 60)}h${minutes % 60}m${seconds}`;
}

const AGE_UNIT_MS = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, y: YEAR_MS };
type AgeUnit = keyof typeof AGE_UNIT_MS;

/** An age keeps two or three significant figures, so a second unit shows only while the first is small. */
const AGE_STYLES: readonly { belowMs: number; unit: AgeUnit; remainder?: AgeUnit }[] = [
  { belowMs: 2 * MINUTE_MS, unit: "s" },
  { belowMs: 10 * MINUTE_MS, unit: "m", remainder: "s" },
  { belowMs: 3 * HOUR_MS, unit: "m" },
  { belowMs: 8 * HOUR_MS, unit: "h", remainder: "m" },
  { belowMs: 2 * DAY_MS, unit: "h" },
  { belowMs: 8 * DAY_MS, unit: "d", remainder: "h" },
  { belowMs: 2 * YEAR_MS, unit: "d" },
  { belowMs: 8 * YEAR_MS, unit: "y", remainder: "d" },
  { belowMs: Number.POSITIVE_INFINITY, unit: "y" },
];

/** Writes kubectl's AGE column: `45s`, `3m20s`, `5h`, `12d`. A little below zero is put down to clock skew. */
export function formatAge(ms: number): string {
  const style = AGE_STYLES.find(({ belowMs }) => ms < belowMs);
  if (style === undefined || ms <= -2 * SECOND_MS) return "<invalid>";
  if (ms < 0) return "0s";
  const { unit, remainder } = style;
  const whole = `${Math.floor(ms / AGE_UNIT_MS[unit])}${unit}`;
  const rest = remainder === undefined ? 0 : Math.floor((ms % AGE_UNIT_MS[unit]) / AGE_UNIT_MS[remainder]);
  return rest === 0 ? whole : `${whole}${rest}${remainder}`;
}
