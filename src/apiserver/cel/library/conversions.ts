import { isUtf8 } from "node:buffer";
import { type Overload, overload, type Pricing, SCANS } from "../overload.ts";
import { NANOS_PER_SECOND, parseDuration, parseTimestamp, Timestamp } from "../time.ts";
import { checkedInt, fail, TypeValue, typeNameOf, Uint, type Value } from "../values.ts";

const BOOLEANS = new Map([
  ...["1", "t", "T", "true", "TRUE", "True"].map((text): [string, boolean] => [text, true]),
  ...["0", "f", "F", "false", "FALSE", "False"].map((text): [string, boolean] => [text, false]),
]);

/** Kubernetes sets no bound on these strings, so it refuses a rule that concatenates one. `format` is the way out. */
const UNBOUNDED: Pricing = { size: () => 2 ** 64 };

export function conversionLibrary(): Overload[] {
  const unchanged = ["int", "uint", "double", "string", "bytes", "bool", "timestamp", "duration"];
  return [
    ...unchanged.map((type) => overload(`${type}(${type}): ${type}`, (value: Value) => value)),
    overload("dyn(T): dyn", (value: Value) => value),
    overload("type(T): type", (value: Value) => new TypeValue(typeNameOf(value))),
    overload("int(uint): int", (value: Uint) => checkedInt(value.identity)),
    overload("int(double): int", (value: number) => checkedInt(truncated(value))),
    overload("int(string): int", (text: string) => checkedInt(parseInteger(text, "int"))),
    overload("int(timestamp): int", (time: Timestamp) => BigInt(Math.floor(time.ms / 1000))),
    overload("int(duration): int", ({ identity }: Timestamp) => identity),
    overload("uint(int): uint", (value: bigint) => new Uint(value)),
    overload("uint(double): uint", (value: number) => new Uint(truncated(value))),
    overload("uint(string): uint", (text: string) => new Uint(parseInteger(text, "uint"))),
    overload("double(int): double", (value: bigint) => Number(value)),
    overload("double(uint): double", (value: Uint) => Number(value.identity)),
    overload("double(string): double", parseDouble),
    overload("bool(string): bool", (text: string) => BOOLEANS.get(text) ?? cannotConvert("bool")),
    overload("bytes(string): bytes", (text: string) => Buffer.from(text), SCANS),
    overload("string(bytes): string", decoded, SCANS),
    overload("string(uint): string", (value: Uint) => String(value.identity), UNBOUNDED),
    overload("string(double): string", formatDouble, UNBOUNDED),
    ...["int", "bool", "timestamp", "duration"].map((type) => overload(`string(${type}): string`, String, UNBOUNDED)),
    overload("timestamp(string): timestamp", (text: string) => parseTimestamp(text) ?? cannotConvert("timestamp")),
    overload("timestamp(int): timestamp", (seconds: bigint) => new Timestamp(seconds * NANOS_PER_SECOND)),
    overload("duration(string): duration", (text: string) => parseDuration(text) ?? cannotConvert("duration")),
  ];
}

function cannotConvert(type: string): never {
  return fail(`type conversion error from 'string' to '${type}'`);
}

function truncated(value: number): bigint {
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : fail("integer overflow");
}

function parseInteger(text: string, type: string): bigint {
  return /^[+-]?\d{1,100}$/.test(text) ? BigInt(text) : cannotConvert(type);
}

function parseDouble(text: string): number {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^([+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan)$/i.test(text) ? Number(text) : cannotConvert("double");
}

function decoded(bytes: Uint8Array): string {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : fail("invalid UTF-8 in bytes, cannot convert to string");
}

/** Go's shortest form, which has an exponent of two digits or more below 0.0001 and from a million. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value))
    return String(value)
      .replace(/^Infinity/, "+Inf")
      .replace("Infinity", "Inf");
  const magnitude = Math.abs(value);
  if (magnitude === 0 || (magnitude >= 1e-4 && magnitude < 1e6)) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
}
