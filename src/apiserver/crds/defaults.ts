import { isList, isRecord, type JsonRecord, own, setOwn } from "../../api/values.ts";
import { anywhere, itemsOf, type SchemaNode, valuesOf } from "./schema-node.ts";

const hasDefaults = anywhere((node) => node.default !== undefined);

/** Fills in a schema's defaults from the top down, so that a defaulted object gets the defaults of its own fields. */
export function withDefaults(node: SchemaNode | undefined, given: unknown): unknown {
  if (node === undefined || !hasDefaults(node)) return given;
  const isAbsent = given === undefined || (given === null && !node.nullable);
  const value = isAbsent ? (node.default ?? given) : given;
  if (isRecord(value)) return recordWithDefaults(node, value);
  if (!isList(value)) return value;
  const items = value.map((item) => withDefaults(itemsOf(node), item));
  return items.every((item, index) => item === value[index]) ? value : items;
}

export function recordWithDefaults<T extends JsonRecord>(node: SchemaNode, record: T): T {
  const values = valuesOf(node);
  let changes: Record<string, unknown> | undefined;
  for (const key of Object.keys(values ? record : (node.properties ?? {}))) {
    const value = own(record, key);
    const defaulted = withDefaults(values ?? own(node.properties, key), value);
    if (defaulted === value) continue;
    changes ??= {};
    setOwn(changes, key, defaulted);
  }
  return changes ? { ...record, ...changes } : record;
}
