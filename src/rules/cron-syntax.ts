import { parseDurationMs } from "../api/duration.ts";

/** The values that one field allows. `isAny` is for a plain `*` or `?`, which changes how the two day fields combine. */
export type CronField = { readonly values: ReadonlySet<number>; readonly isAny: boolean };

export type Calendar = {
  readonly type: "calendar";
  readonly minutes: CronField;
  readonly hours: CronField;
  readonly days: CronField;
  readonly months: CronField;
  readonly weekdays: CronField;
};

export type Recurrence = Calendar | { readonly type: "interval"; readonly everyMs: number };

export class ScheduleError extends Error {
  override readonly name: string = "ScheduleError";
}

type Range = { readonly min: number; readonly max: number; readonly names?: readonly string[] };

const MINUTES: Range = { min: 0, max: 59 };
const HOURS: Range = { min: 0, max: 23 };
const DAYS: Range = { min: 1, max: 31 };
const MONTHS: Range = { min: 1, max: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") };
const WEEKDAYS: Range = { min: 0, max: 6, names: "sun mon tue wed thu fri sat".split(" ") };

const MACROS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);
const EVERY = "@every ";

/** Reads five cron fields, a macro such as `@daily`, or `@every 90s`. Throws a ScheduleError. */
export function parseRecurrence(text: string): Recurrence {
  if (text === "") throw new ScheduleError("empty spec string");
  if (text.startsWith(EVERY)) return parseInterval(text);
  if (text.startsWith("@") && !MACROS.has(text)) throw new ScheduleError(`unrecognized descriptor: ${text}`);
  const fields = (MACROS.get(text) ?? text).match(/\S+/g) ?? [];
  if (fields.length !== 5) {
    throw new ScheduleError(`expected exactly 5 fields, found ${fields.length}: [${fields.join(" ")}]`);
  }
  const [minutes = "", hours = "", days = "", months = "", weekdays = ""] = fields;
  return {
    type: "calendar",
    minutes: parseField(minutes, MINUTES),
    hours: parseField(hours, HOURS),
    days: parseField(days, DAYS),
    months: parseField(months, MONTHS),
    weekdays: parseField(weekdays, WEEKDAYS),
  };
}

function parseInterval(text: string): Recurrence {
  const duration = text.slice(EVERY.length);
  const ms = parseDurationMs(duration);
  if (ms === undefined) {
    throw new ScheduleError(`failed to parse duration ${text}: time: invalid duration "${duration}"`);
  }
  return { type: "interval", everyMs: Math.max(Math.floor(ms / 1000), 1) * 1000 };
}

function parseField(text: string, range: Range): CronField {
  const terms = text
    .split(",")
    .filter((term) => term !== "")
    .map((term) => parseTerm(term, range));
  return { values: new Set(terms.flatMap((term) => [...term.values])), isAny: terms.some((term) => term.isAny) };
}

/** One of `*`, `5` or `1-5`, with an optional step. With a step, `5` runs to the end of the range. */
function parseTerm(term: string, range: Range): CronField {
  const [span = "", stepText, ...extraSteps] = term.split("/");
  const [firstText = "", lastText, ...extraEnds] = span.split("-");
  const isStar = firstText === "*" || firstText === "?";
  const first = isStar ? range.min : parseValue(firstText, range);
  if (!isStar && extraEnds.length > 0) throw new ScheduleError(`too many hyphens: ${term}`);
  const impliedLast = isStar || stepText !== undefined ? range.max : first;
  const last = isStar || lastText === undefined ? impliedLast : parseValue(lastText, range);
  if (extraSteps.length > 0) throw new ScheduleError(`too many slashes: ${term}`);
  const step = stepText === undefined ? 1 : parseNumber(stepText);
  const problem = spanProblem(first, last, step, range);
  if (problem) throw new ScheduleError(`${problem}: ${term}`);
  const values = new Set<number>();
  for (let value = first; value <= last; value += step) values.add(value);
  return { values, isAny: isStar && step === 1 };
}

function spanProblem(first: number, last: number, step: number, { min, max }: Range): string | undefined {
  if (first < min) return `beginning of range (${first}) below minimum (${min})`;
  if (last > max) return `end of range (${last}) above maximum (${max})`;
  if (first > last) return `beginning of range (${first}) beyond end of range (${last})`;
  return step === 0 ? "step of range should be a positive number" : undefined;
}

function parseValue(text: string, { min, names = [] }: Range): number {
  const position = names.indexOf(text.toLowerCase());
  return position === -1 ? parseNumber(text) : min + position;
}

function parseNumber(text: string): number {
  if (!/^[+-]?\d+$/.test(text)) {
    throw new ScheduleError(`failed to parse int from ${text}: strconv.Atoi: parsing "${text}": invalid syntax`);
  }
  const value = Number(text);
  if (value < 0) throw new ScheduleError(`negative number (${value}) not allowed: ${text}`);
  return value;
}
