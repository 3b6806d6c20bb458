import { isList, isRecord, type JsonRecord, setOwn } from "../values.ts";
import type { MapSchema, Schema, StructSchema } from "./schema.ts";
import { type Checked, Walk } from "./walk.ts";

/**
 * Checks the types in part of an object, such as the body of a server-side apply, and drops its unknown fields.
 * Nothing else is added, removed or rewritten, since `null`, an empty value and absence each mean something there.
 */
export function checkPartial(schema: Schema, value: unknown): Checked {
  const walk = new Walk();
  return { value: checkValue(walk, schema, value), unknownFields: walk.unknownFields };
}

function checkValue(walk: Walk, schema: Schema, value: unknown): unknown {
  switch (schema.type) {
    case "struct":
    case "map":
      if (!isRecord(value)) throw walk.wrongType(schema.type, value);
      return checkRecord(walk, schema, value);
    case "list": {
      if (!isList(value)) throw walk.wrongType(schema.type, value);
      const items = value.map((item, index) => checkPart(walk, index, schema.items, item));
      return items.every((item, index) => item === value[index]) ? value : items;
    }
    case "any":
      return schema.variants === undefined ? value : checkValue(walk, walk.variant(schema.variants, value), value);
    default:
      walk.scalar(schema, value);
      return value;
  }
}

function checkPart(walk: Walk, step: string | number, schema: Schema, value: unknown): unknown {
  if (value === null || value === undefined) return value;
  walk.enter(step);
  const result = checkValue(walk, schema, value);
  walk.leave();
  return result;
}

function checkRecord(walk: Walk, schema: StructSchema | MapSchema, record: JsonRecord): JsonRecord {
  const checked: Record<string, unknown> = {};
  let changed = false;
  for (const [key, given] of Object.entries(record)) {
    const partSchema = schema.type === "map" ? schema.values : (schema.fields.get(key)?.schema ?? schema.others);
    if (partSchema === undefined && given !== undefined) walk.noteUnknown(key);
    const result = partSchema && checkPart(walk, key, partSchema, given);
    if (result !== undefined) setOwn(checked, key, result);
    changed ||= result !== given || result === undefined;
  }
  return changed ? checked : record;
}
