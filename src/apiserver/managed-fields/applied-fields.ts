import { ApiError } from "../../api/errors.ts";
import type { Schema } from "../../api/schema/schema.ts";
import { isRecord } from "../../api/values.ts";
import { type FieldSet, isEmptyRecord, isMember, LEAF, mapChildren, SetBuilder } from "./field-set.ts";
import {
  describePath,
  fieldStep,
  hasDivisibleFields,
  hasDivisibleItems,
  isDeclared,
  itemsByStep,
  schemaOfField,
} from "./steps.ts";

/**
 * The paths that a configuration claims: its indivisible values, the items of its lists and the keys of its maps.
 * A declared field such as `spec` is only a way to reach those, unless it is given as null or empty.
 */
export function appliedFields(schema: Schema, value: unknown, claimsSelf = false): FieldSet {
  if (value === undefined) return undefined;
  if (value === null) return LEAF;
  const fields = new SetBuilder();
  if (hasDivisibleItems(schema)) {
    for (const [step, items] of itemsByStep(schema, value)) {
      fields.add(step, items.length > 1 ? LEAF : appliedFields(schema.items, items[0], true));
    }
    return fields.build(claimsSelf);
  }
  if (!isRecord(value) || !hasDivisibleFields(schema) || isEmptyRecord(value)) return LEAF;
  for (const name in value) {
    fields.add(fieldStep(name), appliedFields(schemaOfField(schema, name), value[name], !isDeclared(schema, name)));
  }
  return fields.build(claimsSelf);
}

/** Refuses a configuration that has a list whose items cannot be told apart. Kubernetes makes this a 500. */
export function checkListKeys(schema: Schema, value: unknown, path: readonly string[] = []): void {
  if (hasDivisibleItems(schema)) {
    for (const [step, items] of itemsByStep(schema, value)) {
      if (step === "k:{}") throw untyped(path, "associative list with keys has an element that omits all key fields");
      if (step === "v:null")
        throw untyped(path, "associative list without keys has an element that's an explicit null");
      if (items.length > 1) throw untyped(path, `duplicate entries for key ${describePath([step])}`);
      checkListKeys(schema.items, items[0], [...path, step]);
    }
  } else if (isRecord(value)) {
    for (const name in value) {
      if (typeof value[name] !== "object") continue;
      checkListKeys(schemaOfField(schema, name), value[name], [...path, fieldStep(name)]);
    }
  }
}

function untyped(path: readonly string[], problem: string): ApiError {
  return new ApiError(500, "", `failed to create typed patch object: ${describePath(path)}: ${problem}`);
}

/** A definition can make a value atomic after its parts were given owners. Each of them then owns the whole. */
export function fitToSchema(schema: Schema, set: FieldSet): FieldSet {
  if (set === undefined || set === LEAF) return set;
  if (hasDivisibleItems(schema)) return mapChildren(set, isMember(set), (child) => fitToSchema(schema.items, child));
  if (!hasDivisibleFields(schema)) return isEmptyRecord(set) ? set : LEAF;
  return mapChildren(set, isMember(set), (child, step) => fitToSchema(schemaOfField(schema, step.slice(2)), child));
}
