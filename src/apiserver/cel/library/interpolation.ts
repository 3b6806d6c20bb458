import { numberIn } from "../compare.ts";
import { costSize, scanCost } from "../cost.ts";
import { type Overload, overload, SCANS } from "../overload.ts";
import { Duration, Timestamp } from "../time.ts";
import { CelList, CelMap, fail, Opaque, typeNameOf, type Value } from "../values.ts";
import { formatDouble } from "./conversions.ts";
import { quote } from "./strings.ts";

const CLAUSE = /%(?:\.(\d+))?(.?)/gs;
const DEFAULT_PRECISION = 6;
const MAX_PRECISION = 100;
const RADIXES = new Map(Object.entries({ d: 10, b: 2, o: 8, x: 16, X: 16 }));

/** `"%s has %d".format([name, count])`. */
export function interpolationLibrary(): Overload[] {
  const growth = (_: string, { items }: CelList): number =>
    items.reduce((cost: number, item) => cost + (typeof item === "string" ? scanCost(item.length) : costSize(item)), 0);
  return [overload(".format(string, list<dyn>): string", interpolate, { ...SCANS, growth })];
}

function interpolate(template: string, { items }: CelList): string {
  let index = 0;
  return template.replace(CLAUSE, (_, precision: string | undefined, verb: string) => {
    if (verb === "%") return "%";
    const value = items[index++];
    if (value === undefined) fail(`index ${index - 1} out of range`);
    const text = formatted(value, verb, Math.min(Number(precision ?? DEFAULT_PRECISION), MAX_PRECISION));
    return text ?? fail(`error during formatting: %${verb} cannot be used on ${typeNameOf(value)}`);
  });
}

function formatted(value: Value, verb: string, precision: number): string | undefined {
  if (verb === "s") return plain(value);
  if (verb === "f") return typeof value === "number" ? fixed(value, precision) : undefined;
  if (verb === "e") return typeof value === "number" ? value.toExponential(precision) : undefined;
  const radix = RADIXES.get(verb);
  const digits = radix === undefined ? undefined : inRadix(value, radix);
  return verb === "X" ? digits?.toUpperCase() : digits;
}

function fixed(value: number, digits: number): string {
  const [whole = "", fraction] = value.toFixed(digits).split(".");
  return [whole.replace(/\B(?=(\d{3})+$)/g, ","), fraction].filter(Boolean).join(".");
}

function inRadix(value: Value, radix: number): string | undefined {
  const number = numberIn(value);
  if (typeof number === "bigint") return number.toString(radix);
  if (radix === 2 && typeof value === "boolean") return value ? "1" : "0";
  const isText = typeof value === "string" || value instanceof Uint8Array;
  return radix === 16 && isText ? Buffer.from(value).toString("hex") : undefined;
}

function plain(value: Value): string {
  if (typeof value === "number") return formatDouble(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (value instanceof CelList) return `[${value.items.map(nested).join(", ")}]`;
  if (value instanceof CelMap) {
    const entries = value.entries().map((entry) => entry.map(nested).join(":"));
    return `{${entries.sort().join(", ")}}`;
  }
  if (value instanceof Timestamp || value instanceof Duration || !(value instanceof Opaque)) return String(value);
  const isPrintable = value.typeName === "uint" || value.typeName === "type";
  return isPrintable ? String(value.identity) : fail(`error during formatting: %s cannot be used on ${value.typeName}`);
}

/** Inside a list or a map, a value is written as its literal. */
function nested(value: Value): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "number") return value.toFixed(DEFAULT_PRECISION);
  if (value instanceof Uint8Array) return `b${quote(plain(value))}`;
  return value instanceof Timestamp || value instanceof Duration ? `${value.typeName}("${value}")` : plain(value);
}
