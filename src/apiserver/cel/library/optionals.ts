import { numberIn } from "../compare.ts";
import { type Overload, overload, SCANS } from "../overload.ts";
import { Duration } from "../time.ts";
import { CelList, CelMap, fail, Optional, type Value } from "../values.ts";

export function optionalLibrary(): Overload[] {
  return [
    overload("optional.of(T): optional<T>", (value: Value) => new Optional(value)),
    overload(
      "optional.ofNonZeroValue(T): optional<T>",
      (value: Value) => new Optional(isZero(value) ? undefined : value),
    ),
    overload("optional.none(): optional<T>", () => new Optional(undefined)),
    overload(".hasValue(optional<T>): bool", ({ value }: Optional) => value !== undefined),
    overload(".value(optional<T>): T", ({ value }: Optional) =>
      value === undefined ? fail("optional.none() dereference") : value,
    ),
    // The evaluator calls these two only if the first is empty.
    overload(".or(optional<T>, optional<T>): optional<T>", (_: Value, alternative: Value) => alternative),
    overload(".orValue(optional<T>, T): T", (_: Value, alternative: Value) => alternative),
    overload(".first(list<T>): optional<T>", ({ items }: CelList) => new Optional(items[0])),
    overload(".last(list<T>): optional<T>", ({ items }: CelList) => new Optional(items.at(-1))),
    overload("optional.unwrap(list<optional<T>>): list<T>", unwrap, SCANS),
    overload(".unwrapOpt(list<optional<T>>): list<T>", unwrap, SCANS),
  ];
}

function isZero(value: Value): boolean {
  if (value instanceof CelList) return value.items.length === 0;
  if (value instanceof CelMap) return value.keys().length === 0;
  if (value instanceof Uint8Array) return value.length === 0;
  return !(value instanceof Duration ? value.identity : (numberIn(value) ?? value));
}

function unwrap({ items }: CelList): CelList {
  const values = items.map((item) => (item instanceof Optional ? item.value : fail("no such overload")));
  return new CelList(values.filter((value) => value !== undefined));
}
