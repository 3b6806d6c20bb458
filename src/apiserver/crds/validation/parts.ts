import { isList, isRecord, own } from "../../../api/values.ts";
import { childOf, itemsOf, LIST_KEYS, LIST_TYPE, type SchemaNode } from "../schema-node.ts";

/** A value within an object, with its schema and, if there is a way to tell, what it was before this update. */
export type Part = {
  readonly node: SchemaNode;
  readonly path: string;
  readonly value: unknown;
  readonly previous?: unknown;
};

/** How Kubernetes names the whole object in an error. */
export const ROOT_FIELD = "<nil>";

export function fieldPathOf(path: string, name: string): string {
  return path === "" ? name : `${path}.${name}`;
}

/**
 * The fields, entries or items that have a schema. Items have a past only in a keyed list.
 * OpenAPI's errors write an entry as `map.key`, and all others as `map[key]`.
 */
export function partsOf({ node, path, value, previous }: Part, entryStyle: "dot" | "brackets"): Part[] {
  if (isList(value)) return itemsIn(node, path, value, previous);
  if (!isRecord(value)) return [];
  const parts: Part[] = [];
  for (const [key, child] of Object.entries(value)) {
    const childNode = childOf(node, key);
    if (childNode === undefined || child === undefined) continue;
    const isBracketed = entryStyle === "brackets" && node.properties === undefined;
    parts.push({
      node: childNode,
      path: isBracketed ? `${path}[${key}]` : fieldPathOf(path, key),
      value: child,
      previous: isRecord(previous) ? own(previous, key) : undefined,
    });
  }
  return parts;
}

function itemsIn(list: SchemaNode, path: string, items: readonly unknown[], previous: unknown): Part[] {
  const node = itemsOf(list);
  if (node === undefined) return [];
  const isKeyed = list[LIST_TYPE] === "map" && isList(previous);
  const earlier = isKeyed ? new Map(previous.map((item) => [canonical(identityOf(list, item)), item])) : undefined;
  return items.map((value, index) => ({
    node,
    path: `${path}[${index}]`,
    value,
    previous: earlier?.get(canonical(identityOf(list, value))),
  }));
}

/** A set's item itself, or the key fields of a keyed list's item. */
export function identityOf(list: SchemaNode, item: unknown): unknown {
  const keys = list[LIST_KEYS];
  return keys && isRecord(item) ? Object.fromEntries(keys.map((key) => [key, own(item, key)])) : item;
}

/** A text that is the same for equal values. */
export function canonical(value: unknown): string {
  if (isList(value)) return `[${value.map(canonical)}]`;
  if (!isRecord(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value).map((entry) => entry.map(canonical).join(":"));
  return `{${entries.sort()}}`;
}
