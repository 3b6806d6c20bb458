import { isRecord, type JsonRecord } from "../../api/values.ts";
import { childOf, isEmptyRecord, LEAF } from "./field-set.ts";

/** The table is emptied when its keys reach this many characters. Trees already shared stay shared. */
const MAX_TABLE_CHARACTERS = 500_000;

/** Interned nodes, by their steps and their children's numbers. They are immutable, so clusters can share them. */
const table = new Map<string, JsonRecord>();
const numbers = new WeakMap<JsonRecord, number>();
let tableCharacters = 0;
let lastNumber = 0;

/**
 * The one copy of a field set, with its steps sorted. managedFields are most of a pod, and the pods of a ReplicaSet
 * have the same ones but for their addresses, which are keys in `status.podIPs`. So each subtree is interned too.
 */
export function intern(set: JsonRecord): JsonRecord {
  if (set === LEAF || isEmptyRecord(set)) return LEAF;
  if (numbers.has(set)) return set;
  const children: [string, JsonRecord][] = [];
  let key = "";
  for (const step in set) {
    const child = intern(childOf(set, step) ?? LEAF);
    children.push([step, child]);
    key += `${child === LEAF ? 0 : numbers.get(child)},${step.length},${step}`;
  }
  return table.get(key) ?? remember(key, Object.fromEntries(children.sort(([a], [b]) => (a < b ? -1 : 1))));
}

function remember(key: string, node: JsonRecord): JsonRecord {
  if (tableCharacters + key.length > MAX_TABLE_CHARACTERS) {
    table.clear();
    tableCharacters = 0;
  }
  table.set(key, node);
  tableCharacters += key.length;
  numbers.set(node, ++lastNumber);
  return node;
}

/** For an object just read from storage: the same object, sharing its field sets with the others. */
export function internManagedFields<T extends JsonRecord>(object: T): T {
  const { metadata } = object;
  if (!isRecord(metadata) || !Array.isArray(metadata.managedFields)) return object;
  const managedFields = metadata.managedFields.map((entry: unknown) =>
    isRecord(entry) && isRecord(entry.fieldsV1) ? { ...entry, fieldsV1: intern(entry.fieldsV1) } : entry,
  );
  return { ...object, metadata: { ...metadata, managedFields } };
}
