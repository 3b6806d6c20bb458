// What Go's JSON encoder makes of fields that hold nothing; see `Field.whenEmpty`.
import { deepFreeze, isList, isRecord } from "../values.ts";
import { zeroScalar } from "./scalars.ts";
import type { Field, Schema } from "./schema.ts";

/** The value of a type that was never set. A struct's holds the fields that are always written. */
export function zeroValue(schema: Schema): unknown {
  switch (schema.type) {
    case "any":
    case "time":
    case "micro-time":
      return null;
    case "list":
      return [];
    case "map":
      return {};
    case "struct": {
      const entries = [...schema.fields].map(([name, field]) => [name, valueWhenAbsent(field)]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    default:
      return zeroScalar(schema.type);
  }
}

/** Frozen, because every object that lacks the field comes to share it. */
export function valueWhenAbsent(field: Field): unknown {
  if (field.whenEmpty === "null") return null;
  return field.whenEmpty === "zero" ? deepFreeze(zeroValue(field.schema)) : undefined;
}

/** Whether a value of the right type is as good as none in this field. */
export function countsAsAbsent({ schema, whenEmpty }: Field, value: unknown): boolean {
  if (whenEmpty === undefined || whenEmpty === "zero") return false;
  switch (schema.type) {
    case "any":
    case "struct":
      return false;
    case "list":
      return isList(value) && value.length === 0;
    case "map":
      return isRecord(value) && hasNoKeys(value);
    case "bytes":
    case "time":
    case "micro-time":
      return value === zeroScalar(schema.type);
    default:
      // A scalar that is null when absent is a pointer, and a pointer to zero is not empty.
      return whenEmpty === "omit" && value === zeroScalar(schema.type);
  }
}

function hasNoKeys(record: object): boolean {
  for (const _ in record) return false;
  return true;
}
