/** The CEL type of a kind's objects, from its schema. */
import type { Schema, StructSchema } from "../../api/schema/schema.ts";
import { BOOL, type CelField, type CelType, DOUBLE, DYN, INT, listType, mapType, STRING } from "../cel/types.ts";
import { escaped } from "../crds/validation/rule-types.ts";
import { schemaOf } from "../registry.ts";
import type { Resource } from "../resource.ts";

const TIMESTAMP: CelType = { name: "timestamp" };
const SCALARS = new Map<Schema["type"], CelType>([
  ["string", STRING],
  ["boolean", BOOL],
  ["int32", INT],
  ["int64", INT],
  ["number", DOUBLE],
  ["bytes", { name: "bytes" }],
  ["time", TIMESTAMP],
  ["micro-time", TIMESTAMP],
]);

/** A struct has one type wherever it appears. That lets two of them be compared, and ends recursion. */
const structTypes = new WeakMap<StructSchema["fields"], CelType>();

export function typeOfResource(resource: Resource): CelType {
  return typeOf(schemaOf(resource));
}

function typeOf(schema: Schema): CelType {
  if (schema.type === "list") return listType(typeOf(schema.items));
  if (schema.type === "map") return mapType(STRING, typeOf(schema.values));
  if (schema.type === "struct") return schema.others ? DYN : structType(schema);
  return SCALARS.get(schema.type) ?? DYN;
}

function structType(schema: StructSchema): CelType {
  const known = structTypes.get(schema.fields);
  if (known) return known;
  const fields = new Map<string, CelField>();
  const type: CelType = { name: "object", fields };
  structTypes.set(schema.fields, type);
  for (const [name, field] of schema.fields) {
    const typed = { type: typeOf(field.schema) };
    fields.set(name, typed).set(escaped(name), typed);
  }
  return type;
}
