import { equals, order } from "../compare.ts";
import { type Overload, overload, type Pricing } from "../overload.ts";
import { Duration } from "../time.ts";
import { type CelList, checkedInt, fail, Uint, type Value } from "../values.ts";
import { ORDERED_TYPES } from "./operators.ts";

const WALKS: Pricing = { cost: (size) => size };
const COMPARES_ALL: Pricing = { cost: (a, b) => 1 + a * b };

export function listLibrary(): Overload[] {
  return [
    ...ORDERED_TYPES.flatMap((type) => [
      overload(`.isSorted(list<${type}>): bool`, isSorted, WALKS),
      overload(`.min(list<${type}>): ${type}`, (list: CelList) => extreme(list, "min"), WALKS),
      overload(`.max(list<${type}>): ${type}`, (list: CelList) => extreme(list, "max"), WALKS),
    ]),
    overload(".sum(list<int>): int", (list: CelList) => checkedInt(wholeSum(list)), WALKS),
    overload(".sum(list<uint>): uint", (list: CelList) => new Uint(wholeSum(list)), WALKS),
    overload(".sum(list<duration>): duration", (list: CelList) => new Duration(wholeSum(list)), WALKS),
    overload(".sum(list<double>): double", doubleSum, WALKS),
    overload(
      ".indexOf(list<T>, T): int",
      ({ items }: CelList, value: Value) => BigInt(items.findIndex(equalTo(value))),
      WALKS,
    ),
    overload(
      ".lastIndexOf(list<T>, T): int",
      ({ items }: CelList, value: Value) => BigInt(items.findLastIndex(equalTo(value))),
      WALKS,
    ),
    overload("sets.contains(list<T>, list<T>): bool", containsAll, COMPARES_ALL),
    overload(
      "sets.equivalent(list<T>, list<T>): bool",
      (a: CelList, b: CelList) => containsAll(a, b) && containsAll(b, a),
      { cost: (a, b) => 1 + 2 * a * b },
    ),
    overload(
      "sets.intersects(list<T>, list<T>): bool",
      (a: CelList, b: CelList) => a.items.some((item) => b.items.some(equalTo(item))),
      COMPARES_ALL,
    ),
  ];
}

function equalTo(value: Value): (item: Value) => boolean {
  return (item) => equals(item, value);
}

function containsAll(list: CelList, wanted: CelList): boolean {
  return wanted.items.every((item) => list.items.some(equalTo(item)));
}

function isSorted({ items }: CelList): boolean {
  return items.every((item, index) => order(items[index - 1] ?? item, item) <= 0);
}

function extreme({ items }: CelList, which: "min" | "max"): Value {
  if (items.length === 0) fail(`${which} called on empty list`);
  const direction = which === "min" ? -1 : 1;
  return items.reduce((best, item) => (order(item, best) * direction > 0 ? item : best));
}

function wholeSum({ items }: CelList): bigint {
  return items.reduce((sum: bigint, item) => {
    const term = item instanceof Uint || item instanceof Duration ? item.identity : item;
    return typeof term === "bigint" ? sum + term : fail("no such overload");
  }, 0n);
}

function doubleSum({ items }: CelList): number {
  return items.reduce((sum: number, item) => (typeof item === "number" ? sum + item : fail("no such overload")), 0);
}
