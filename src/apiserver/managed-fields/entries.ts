import type { StructSchema } from "../../api/schema/schema.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import { deepEqual, isList, isRecord, type JsonRecord } from "../../api/values.ts";
import { type Comparison, compare } from "./compare.ts";
import { difference, type FieldSet, isEmptyRecord, LEAF, SELF, withoutSubtree } from "./field-set.ts";
import { intern } from "./intern.ts";
import { fieldStep } from "./steps.ts";

export type Entries = readonly ManagedFieldsEntry[];

/** Who is writing, and through what. */
export type Writer = {
  readonly manager: string;
  readonly apiVersion: string;
  readonly subresource: string | undefined;
  readonly time: string;
  /** Paths that this write cannot change and so never owns, such as [["status"]]. */
  readonly ignored: readonly (readonly string[])[];
};

const UNOWNED_METADATA = ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink"];

/** What identifies an object, and what the server keeps for itself, belongs to no manager. */
const NEVER_OWNED: FieldSet = {
  "f:apiVersion": LEAF,
  "f:kind": LEAF,
  "f:metadata": {
    [SELF]: LEAF,
    "f:managedFields": LEAF,
    ...Object.fromEntries(UNOWNED_METADATA.map((name) => [fieldStep(name), LEAF])),
  },
};

export function withoutIgnored(set: FieldSet, { ignored }: Writer): FieldSet {
  return ignored.reduce((rest: FieldSet, path) => withoutSubtree(rest, path.map(fieldStep)), set);
}

/** The part of a set that this writer can come to own. */
export function ownable(set: FieldSet, writer: Writer): FieldSet {
  return difference(withoutIgnored(set, writer), NEVER_OWNED);
}

/** The changes between two versions of an object that bear on ownership. */
export function changesBy(writer: Writer, schema: StructSchema, before: JsonRecord, after: JsonRecord): Comparison {
  const { changed, removed } = compare(schema, before, after);
  return { changed: ownable(changed, writer), removed: withoutIgnored(removed, writer) };
}

export function metadataOf(object: JsonRecord | undefined): JsonRecord {
  return isRecord(object?.metadata) ? object.metadata : {};
}

/** An object's entries. Decoding has checked the types of their fields. */
export function entriesOf(object: JsonRecord | undefined): Entries | undefined {
  const { managedFields } = metadataOf(object);
  return isEntries(managedFields) ? managedFields : undefined;
}

function isEntries(value: unknown): value is Entries {
  return isList(value) && value.every(isRecord);
}

/** The object with these entries, or with none. It is the same object if it has them already. */
export function withEntries(object: JsonRecord, entries: Entries | undefined): JsonRecord {
  if (metadataOf(object).managedFields === entries) return object;
  const { managedFields: _, ...metadata } = metadataOf(object);
  return { ...object, metadata: entries === undefined ? metadata : { ...metadata, managedFields: entries } };
}

export function fieldsOf({ fieldsV1 }: ManagedFieldsEntry): FieldSet {
  return isRecord(fieldsV1) && !isEmptyRecord(fieldsV1) ? fieldsV1 : undefined;
}

export function withFields(entry: ManagedFieldsEntry, fields: FieldSet): ManagedFieldsEntry {
  return fields === entry.fieldsV1 ? entry : { ...entry, fieldsV1: fields };
}

export function newEntry(
  { manager, apiVersion, subresource, time }: Omit<ManagedFieldsEntry, "operation">,
  operation: "Apply" | "Update",
  fieldsV1: FieldSet,
): ManagedFieldsEntry {
  const identity = manager ? { manager, operation, apiVersion } : { operation, apiVersion };
  const entry = { ...identity, ...(time && { time }), fieldsType: "FieldsV1", fieldsV1 };
  return subresource ? { ...entry, subresource } : entry;
}

/** An applier has one entry whatever version it writes; an updater has one for each. */
export function isSameManager(a: ManagedFieldsEntry, b: ManagedFieldsEntry): boolean {
  return (
    a.manager === b.manager &&
    a.operation === b.operation &&
    a.subresource === b.subresource &&
    (a.operation === "Apply" || a.apiVersion === b.apiVersion)
  );
}

function compareText(a = "", b = ""): number {
  return Number(a > b) - Number(a < b);
}

/** Appliers first, then oldest first. */
export function compareEntries(a: ManagedFieldsEntry, b: ManagedFieldsEntry): number {
  return (
    compareText(a.operation, b.operation) ||
    compareText(a.time, b.time) ||
    compareText(a.manager, b.manager) ||
    compareText(a.apiVersion, b.apiVersion) ||
    compareText(a.subresource, b.subresource)
  );
}

/** Entries as they are stored: none empty, in order, sets interned, and the live array itself if they equal it. */
export function settle(entries: Entries, live: Entries | undefined): Entries | undefined {
  const settled: ManagedFieldsEntry[] = [];
  for (const entry of entries) {
    const fields = fieldsOf(entry);
    if (fields !== undefined) settled.push(live?.includes(entry) ? entry : withFields(entry, intern(fields)));
  }
  if (settled.length === 0) return undefined;
  settled.sort(compareEntries);
  return deepEqual(settled, live) ? live : settled;
}
