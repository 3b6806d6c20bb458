import type { ListSchema, Schema } from "../../api/schema/schema.ts";
import { deepEqual, isList, isRecord, type JsonRecord, own } from "../../api/values.ts";
import { type FieldSet, isEmptyRecord, LEAF, SELF, SetBuilder } from "./field-set.ts";
import { Shape } from "./intern.ts";
import { fieldStep, hasDivisibleFields, hasDivisibleItems, itemsByStep, schemaOfField } from "./steps.ts";

/** The paths that a write added or gave a new value, and those that it removed. */
export type Comparison = { readonly changed: FieldSet; readonly removed: FieldSet };

const SAME: Comparison = { changed: undefined, removed: undefined };
const CHANGED: Comparison = { changed: LEAF, removed: undefined };

/** Compares two versions of a value, where undefined means absent. Parts that they share cost nothing. */
export function compare(schema: Schema, before: unknown, after: unknown): Comparison {
  if (before === after) return SAME;
  if (before === undefined) return { changed: allPaths(schema, after), removed: undefined };
  if (after === undefined) return { changed: undefined, removed: allPaths(schema, before) };
  if (hasDivisibleItems(schema) && (hasItems(before) || hasItems(after))) return compareItems(schema, before, after);
  if (hasDivisibleFields(schema) && (hasFields(before) || hasFields(after)))
    return compareFields(schema, before, after);
  return deepEqual(before, after) ? SAME : CHANGED;
}

function hasItems(value: unknown): boolean {
  return isList(value) && value.length > 0;
}

function hasFields(value: unknown): boolean {
  return isRecord(value) && !isEmptyRecord(value);
}

/** The path of every part of a value, at every depth. It is most of what a create owns, so it is born interned. */
function allPaths(schema: Schema, value: unknown): FieldSet {
  if (value === undefined) return undefined;
  if (typeof value !== "object") return LEAF;
  const empty = Shape.empty();
  let paths = empty;
  if (isRecord(value) && hasDivisibleFields(schema)) {
    for (const name in value) {
      const part = value[name];
      const child = typeof part === "string" ? LEAF : allPaths(schemaOfField(schema, name), part);
      if (child) paths = paths.with(fieldStep(name), child);
    }
  } else if (hasDivisibleItems(schema)) {
    itemsByStep(schema, value).forEach((items, step) => {
      const child = pathsOfItems(schema, items);
      if (child) paths = paths.with(step, child);
    });
  }
  return paths === empty ? LEAF : paths.with(SELF, LEAF).set;
}

/** Items that share a key cannot be told apart, so together they are one indivisible part. */
function pathsOfItems(schema: ListSchema, items: readonly unknown[]): FieldSet {
  return items.length > 1 ? LEAF : allPaths(schema.items, items[0]);
}

class ComparisonBuilder {
  readonly #changed = new SetBuilder();
  readonly #removed = new SetBuilder();

  add(step: string, { changed, removed }: Comparison): void {
    this.#changed.add(step, changed);
    this.#removed.add(step, removed);
  }

  build(selfChanged: boolean): Comparison {
    return { changed: this.#changed.build(selfChanged), removed: this.#removed.build(false) };
  }
}

function compareFields(schema: Schema, before: unknown, after: unknown): Comparison {
  const old: JsonRecord = isRecord(before) ? before : {};
  const next: JsonRecord = isRecord(after) ? after : {};
  const result = new ComparisonBuilder();
  for (const name in next) {
    const previous = own(old, name);
    if (previous !== next[name])
      result.add(fieldStep(name), compare(schemaOfField(schema, name), previous, next[name]));
  }
  for (const name in old) {
    if (!Object.hasOwn(next, name))
      result.add(fieldStep(name), compare(schemaOfField(schema, name), old[name], undefined));
  }
  // Where there is no schema, an object can take the place of a scalar or a list.
  const changesType = (old !== before && before !== null) || (next !== after && after !== null);
  return result.build(changesType);
}

function compareItems(schema: ListSchema, before: unknown, after: unknown): Comparison {
  const old = itemsByStep(schema, before);
  const next = itemsByStep(schema, after);
  const result = new ComparisonBuilder();
  for (const [step, items] of next) result.add(step, compareGroups(schema, old.get(step) ?? [], items));
  for (const [step, items] of old) if (!next.has(step)) result.add(step, compareGroups(schema, items, []));
  return result.build(false);
}

function compareGroups(schema: ListSchema, before: readonly unknown[], after: readonly unknown[]): Comparison {
  if (before.length <= 1 && after.length <= 1) return compare(schema.items, before[0], after[0]);
  if (before.length > 1 && after.length > 1) return deepEqual(before, after) ? SAME : CHANGED;
  return { changed: pathsOfItems(schema, after), removed: pathsOfItems(schema, before) };
}
