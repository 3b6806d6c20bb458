import { conform } from "../../api/schema/conform.ts";
import type { StructSchema } from "../../api/schema/schema.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import { deepEqual, isRecord, type JsonRecord } from "../../api/values.ts";
import { startingEntries } from "./client-entries.ts";
import {
  changesBy,
  compareEntries,
  type Entries,
  entriesOf,
  fieldsOf,
  isSameManager,
  newEntry,
  settle,
  type Writer,
  withEntries,
  withFields,
} from "./entries.ts";
import { difference, union } from "./field-set.ts";

export type { Writer };

const MAX_UPDATE_ENTRIES = 10;
const OLDEST_UPDATES_MANAGER = "ancient-changes";

const blanks = new WeakMap<StructSchema, JsonRecord>();

/** What a create is compared with: the fields that Go writes even for an empty object, which so have no owner. */
export function blankObject(schema: StructSchema): JsonRecord {
  let blank = blanks.get(schema);
  if (blank === undefined) {
    const { value } = conform(schema, {});
    blank = isRecord(value) ? value : {};
    blanks.set(schema, blank);
  }
  return blank;
}

/**
 * The managedFields of an object after a create, an update or a patch other than an apply. The writer takes every
 * field that it changed from whoever owned it; such a write never conflicts.
 */
export function trackUpdate(
  schema: StructSchema,
  live: JsonRecord | undefined,
  next: JsonRecord,
  writer: Writer,
): Entries | undefined {
  const liveEntries = entriesOf(live);
  const entries = writer.subresource ? liveEntries : startingEntries(liveEntries, entriesOf(next));
  // An object whose entries were cleared stays untracked until someone applies to it.
  if (live !== undefined && !entries?.length) return undefined;

  const before = live ?? blankObject(schema);
  const { changed, removed } = changesBy(writer, schema, before, withEntries(next, liveEntries));
  const written = newEntry(writer, "Update", changed);
  const updated: ManagedFieldsEntry[] = [];
  let ownedBefore: JsonRecord | undefined;
  for (const entry of entries ?? []) {
    const remaining = difference(fieldsOf(entry), removed);
    if (changed !== undefined && isSameManager(entry, written)) ownedBefore = remaining;
    else updated.push(withFields(entry, difference(remaining, changed)));
  }
  updated.push(withFields(written, union(ownedBefore, changed)));
  return settle(capUpdates(updated), liveEntries);
}

/** Merges the oldest updaters into one entry for each API version, until few enough are left. */
function capUpdates(entries: Entries): Entries {
  if (entries.length <= MAX_UPDATE_ENTRIES) return entries;
  const updates = entries.filter((entry) => entry.operation === "Update" && fieldsOf(entry)).sort(compareEntries);
  let excess = updates.length - MAX_UPDATE_ENTRIES;
  const oldest = new Map<string | undefined, ManagedFieldsEntry>();
  const newer: ManagedFieldsEntry[] = [];
  for (const entry of updates) {
    const { apiVersion, time } = entry;
    const older = oldest.get(apiVersion);
    if (older === undefined) {
      oldest.set(apiVersion, entry);
    } else if (excess > 0) {
      const fields = union(fieldsOf(older), fieldsOf(entry));
      oldest.set(apiVersion, newEntry({ manager: OLDEST_UPDATES_MANAGER, apiVersion, time }, "Update", fields));
      excess--;
    } else {
      newer.push(entry);
    }
  }
  return [...entries.filter((entry) => entry.operation !== "Update"), ...oldest.values(), ...newer];
}

/**
 * Returns `live` if `next` differs from it only in the times of its entries, and otherwise `next`. Call it after
 * defaulting and admission: an apply of `cpu: 0.5` looks like a change until the value has become `500m` again.
 */
export function ignoreTimeOnlyChange<T extends JsonRecord>(live: T, next: T): T {
  const before = entriesOf(live);
  const after = entriesOf(next);
  if (before === after || before === undefined || before.length !== after?.length) return next;
  const ownsTheSame = after.every((entry) => {
    const old = before.find((candidate) => isSameManager(candidate, entry));
    return old !== undefined && old.apiVersion === entry.apiVersion && deepEqual(old.fieldsV1, entry.fieldsV1);
  });
  return ownsTheSame && deepEqual(live, withEntries(next, before)) ? live : next;
}
