import { boolean, int64, intOrString, kindSchema, number, string } from "../../api/schema/build.ts";
import type { Field, ListSchema, Schema, StructSchema } from "../../api/schema/schema.ts";
import {
  EMBEDDED,
  INT_OR_STRING,
  itemsOf,
  LIST_KEYS,
  LIST_TYPE,
  MAP_TYPE,
  PRESERVES,
  type SchemaNode,
  valuesOf,
} from "./schema-node.ts";

const ANY: Schema = { type: "any" };
const SCALARS = new Map<string | undefined, Schema>([
  ["string", string],
  ["boolean", boolean],
  ["integer", int64],
  ["number", number],
]);

/** A custom resource's shape as server-side apply and managedFields need it. */
export function mergeSchemaOf(root: SchemaNode): StructSchema {
  return structOf(root, true);
}

function translate(node: SchemaNode | undefined): Schema {
  if (node === undefined) return ANY;
  if (node[INT_OR_STRING]) return intOrString;
  if (node.type === "array") return listOf(node);
  if (node.type !== "object") return SCALARS.get(node.type) ?? ANY;
  const values = valuesOf(node);
  if (values === undefined) return structOf(node, node[EMBEDDED] === true);
  return { type: "map", values: translate(values), atomic: node[MAP_TYPE] === "atomic" };
}

function listOf(node: SchemaNode): ListSchema {
  const stated = node[LIST_TYPE];
  const listType = stated === "set" || stated === "map" ? stated : "atomic";
  return { type: "list", items: translate(itemsOf(node)), listType, keys: node[LIST_KEYS] };
}

function structOf(node: SchemaNode, isResource: boolean): StructSchema {
  const fields = new Map<string, Field>();
  for (const [name, child] of Object.entries(node.properties ?? {})) {
    fields.set(name, { schema: translate(child), default: child.default });
  }
  if (isResource) for (const [name, field] of kindSchema({}).fields) fields.set(name, field);
  const isOpen = node[PRESERVES] === true || node.additionalProperties === true || fields.size === 0;
  return { type: "struct", fields, others: isOpen ? ANY : undefined, atomic: node[MAP_TYPE] === "atomic" };
}
