import { Duration, Timestamp } from "./time.ts";
import { CelList, CelMap, fail, Opaque, typeNameOf, Uint, type Value } from "./values.ts";

export function numberIn(value: Value): number | bigint | undefined {
  if (value instanceof Uint) return value.identity;
  return typeof value === "number" || typeof value === "bigint" ? value : undefined;
}

export function equals(a: Value, b: Value): boolean {
  if (a === b) return true;
  const [x, y] = [numberIn(a), numberIn(b)];
  if (x !== undefined && y !== undefined) return x <= y && x >= y;
  if (a instanceof CelList) return b instanceof CelList && listsEqual(a, b);
  if (a instanceof CelMap) return b instanceof CelMap && mapsEqual(a, b);
  if (a instanceof Opaque) return b instanceof Opaque && a.typeName === b.typeName && equals(a.identity, b.identity);
  return a instanceof Uint8Array && b instanceof Uint8Array && Buffer.compare(a, b) === 0;
}

/** The left-hand list decides whether order counts. */
function listsEqual(a: CelList, b: CelList): boolean {
  const { keys } = a;
  if (a.items.length !== b.items.length) return false;
  if (keys === undefined) return a.items.every((item, index) => equals(item, b.items[index] ?? null));
  const byIdentity = new Map(a.items.map((item) => [itemIdentity(item, keys), item]));
  return b.items.every((item) => {
    const counterpart = byIdentity.get(itemIdentity(item, keys));
    return counterpart !== undefined && equals(counterpart, item);
  });
}

function mapsEqual(a: CelMap, b: CelMap): boolean {
  if (a.keys().length !== b.keys().length) return false;
  return a.entries().every(([key, value]) => {
    const other = b.get(key);
    return other !== undefined && equals(value, other);
  });
}

/** What tells the items of a set or of a keyed list apart. */
export function itemIdentity(item: Value, keys: readonly string[]): string {
  if (keys.length === 0 || !(item instanceof CelMap)) return fingerprint(item);
  return keys.map((key) => fingerprint(item.get(key) ?? null)).join();
}

function fingerprint(value: Value): string {
  if (value instanceof Opaque) return fingerprint(value.identity);
  if (value instanceof CelList) return `[${value.items.map(fingerprint)}]`;
  if (!(value instanceof CelMap)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const entries = value.entries().map((entry) => entry.map(fingerprint).join(":"));
  return `{${entries.sort()}}`;
}

/** Negative, zero or positive. */
export function order(a: Value, b: Value): number {
  const [x, y] = [numberIn(a), numberIn(b)];
  if (Number.isNaN(x) || Number.isNaN(y)) fail("NaN values cannot be ordered");
  if (x !== undefined && y !== undefined) return sign(x, y);
  if (typeNameOf(a) !== typeNameOf(b)) fail("no such overload");
  if (typeof a === "string" && typeof b === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (typeof a === "boolean") return Number(a) - Number(b);
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  return isTime(a) && isTime(b) ? sign(a.identity, b.identity) : fail("no such overload");
}

function isTime(value: Value): value is Timestamp | Duration {
  return value instanceof Timestamp || value instanceof Duration;
}

function sign(a: number | bigint, b: number | bigint): number {
  return Number(a > b) - Number(a < b);
}
