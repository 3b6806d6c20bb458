import { isRecord, type JsonRecord } from "../../api/values.ts";
import { childOf, isEmptyRecord, LEAF } from "./field-set.ts";

/** The table is emptied when its keys reach this many characters. Trees already shared stay shared. */
const MAX_TABLE_CHARACTERS = 1_000_000;

const table = new Map<string, JsonRecord>();
const interned = new WeakSet<JsonRecord>();
let tableCharacters = 0;

/**
 * The one copy of a field set, with its steps sorted. managedFields are most of a pod, and the pods of a ReplicaSet
 * all have the same ones.
 */
export function intern(set: JsonRecord): JsonRecord {
  if (interned.has(set)) return set;
  const text = JSON.stringify(set);
  const known = table.get(text);
  if (known !== undefined) return known;
  if (tableCharacters + text.length > MAX_TABLE_CHARACTERS) {
    table.clear();
    tableCharacters = 0;
  }
  const copy = sorted(set);
  table.set(text, copy);
  tableCharacters += text.length;
  interned.add(copy);
  return copy;
}

function sorted(set: JsonRecord): JsonRecord {
  if (isEmptyRecord(set)) return LEAF;
  const steps = Object.keys(set).sort();
  return Object.fromEntries(steps.map((step) => [step, sorted(childOf(set, step) ?? LEAF)]));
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
