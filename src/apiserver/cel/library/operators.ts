import { equals, itemIdentity, order } from "../compare.ts";
import { scanCost } from "../cost.ts";
import { type Overload, overload, type Pricing } from "../overload.ts";
import { CelList, type CelMap, checkedInt, fail, Uint, type Value } from "../values.ts";

export const ORDERED_TYPES = ["int", "uint", "double", "bool", "string", "bytes", "duration", "timestamp"];
const NUMBER_TYPES = ["int", "uint", "double"];
const COMPARES: Pricing = { cost: (a, b) => scanCost(Math.min(a, b)) };
const CONCATENATES: Pricing = { cost: (a, b) => scanCost(a + b), size: (a, b) => a + b };

const INTEGER_OPERATIONS: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (b === 0n ? fail("division by zero") : a / b),
  "%": (a, b) => (b === 0n ? fail("modulus by zero") : a % b),
};

const RELATIONS: Readonly<Record<string, (sign: number) => boolean>> = {
  "<": (sign) => sign < 0,
  "<=": (sign) => sign <= 0,
  ">": (sign) => sign > 0,
  ">=": (sign) => sign >= 0,
};

export function operatorLibrary(): Overload[] {
  return [
    overload("!_(bool): bool", (value: boolean) => !value),
    overload("_==_(T, T): bool", equals, COMPARES),
    overload("_!=_(T, T): bool", (a: Value, b: Value) => !equals(a, b), COMPARES),
    overload("@in(T, list<T>): bool", (value: Value, { items }: CelList) => items.some((item) => equals(value, item)), {
      cost: (_, size) => size,
    }),
    overload("@in(K, map<K, V>): bool", (key: Value, map: CelMap) => map.get(key) !== undefined),
    ...arithmetic(),
    ...relations(),
    overload("_+_(string, string): string", (a: string, b: string) => a + b, CONCATENATES),
    overload("_+_(bytes, bytes): bytes", (a: Uint8Array, b: Uint8Array) => Buffer.concat([a, b]), CONCATENATES),
    overload("_+_(list<T>, list<T>): list<T>", concatenated, {
      size: (a, b) => a + b,
      growth: (a: CelList, b: CelList) => Math.floor((a.items.length + b.items.length) / 10),
    }),
    ...["size", ".size"].flatMap((name) => [
      overload(`${name}(string): int`, (text: string) => BigInt(codePointCount(text)), {
        growth: (text: string) => Math.floor(text.length / 1000),
      }),
      overload(`${name}(bytes): int`, (bytes: Uint8Array) => BigInt(bytes.length)),
      overload(`${name}(list<T>): int`, ({ items }: CelList) => BigInt(items.length)),
      overload(`${name}(map<K, V>): int`, (map: CelMap) => BigInt(map.keys().length)),
    ]),
  ];
}

export function codePointCount(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);
}

function arithmetic(): Overload[] {
  return [
    ...Object.entries(INTEGER_OPERATIONS).flatMap(([symbol, operate]) => [
      overload(`_${symbol}_(int, int): int`, (a: bigint, b: bigint) => checkedInt(operate(a, b))),
      overload(`_${symbol}_(uint, uint): uint`, (a: Uint, b: Uint) => new Uint(operate(a.identity, b.identity))),
    ]),
    overload("_+_(double, double): double", (a: number, b: number) => a + b),
    overload("_-_(double, double): double", (a: number, b: number) => a - b),
    overload("_*_(double, double): double", (a: number, b: number) => a * b),
    overload("_/_(double, double): double", (a: number, b: number) => a / b),
    overload("-_(int): int", (value: bigint) => checkedInt(-value)),
    overload("-_(double): double", (value: number) => -value),
  ];
}

/** Numbers of different types can be ordered, although only as `dyn` can they be tested for equality. */
function relations(): Overload[] {
  const pairs = ORDERED_TYPES.flatMap((left) =>
    (NUMBER_TYPES.includes(left) ? NUMBER_TYPES : [left]).map((right) => ({ left, right })),
  );
  return Object.entries(RELATIONS).flatMap(([symbol, holds]) =>
    pairs.map(({ left, right }) => {
      const pricing = left === "string" || left === "bytes" ? COMPARES : {};
      return overload(`_${symbol}_(${left}, ${right}): bool`, (a: Value, b: Value) => holds(order(a, b)), pricing);
    }),
  );
}

/** Adding to a set is a union, and adding to a keyed list replaces the items whose keys are there already. */
function concatenated({ items, keys }: CelList, other: CelList): CelList {
  const all = items.concat(other.items);
  if (keys === undefined) return new CelList(all);
  return new CelList([...new Map(all.map((item) => [itemIdentity(item, keys), item])).values()], keys);
}
