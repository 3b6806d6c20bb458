import { badRequest } from "../../api/errors.ts";
import type { StructSchema } from "../../api/schema/schema.ts";
import { deepEqual, type JsonRecord } from "../../api/values.ts";
import { appliedFields, checkListKeys, fitToSchema } from "./applied-fields.ts";
import { refuseConflicts } from "./conflicts.ts";
import {
  changesBy,
  type Entries,
  entriesOf,
  fieldsOf,
  isSameManager,
  newEntry,
  ownable,
  settle,
  type Writer,
  withEntries,
  withFields,
  withoutIgnored,
} from "./entries.ts";
import { difference, union } from "./field-set.ts";
import { fieldsAppliedClientSide, KUBECTL_MANAGER, refreshLastApplied } from "./last-applied.ts";
import { mergeFields, pruneFields } from "./merge.ts";
import { blankObject, trackUpdate } from "./track-update.ts";

export type { Writer };

const UNTRACKED_MANAGER = "before-first-apply";

/**
 * Server-side apply: merges a manager's configuration into the live object, and removes what the manager no longer
 * mentions. Changing a field that another manager owns is a 409, unless `force` takes it from them.
 *
 * The result has its new managedFields. It holds values as they were applied, nulls included, so it has yet to be
 * conformed to its schema and defaulted.
 */
export function applyConfiguration(
  schema: StructSchema,
  live: JsonRecord | undefined,
  applied: JsonRecord,
  writer: Writer,
  force: boolean,
): JsonRecord {
  if (entriesOf(applied) !== undefined) throw badRequest("metadata.managedFields must be nil");
  checkListKeys(schema, applied);
  const current = live ?? blankObject(schema);
  const entries = live === undefined ? [] : currentEntries(schema, live, writer);
  const claimed = withoutIgnored(appliedFields(schema, applied), writer);
  const identity = newEntry(writer, "Apply", undefined);
  const previous = entries.find((entry) => isSameManager(entry, identity));
  const others = entries.filter((entry) => entry !== previous);

  const claims = { before: previous && fieldsOf(previous), now: others.map(fieldsOf).reduce(union, claimed) };
  const merged = pruneFields(schema, mergeFields(schema, current, withEntries(applied, undefined)), claims);

  const isKubectl = writer.manager === KUBECTL_MANAGER;
  const { changed, removed } = changesBy(writer, schema, current, merged);
  if (!force)
    refuseConflicts(others, isKubectl ? difference(changed, fieldsAppliedClientSide(schema, current)) : changed);

  const lost = union(changed, removed);
  const time = deepEqual(merged, current) ? previous?.time : writer.time;
  const updated = [
    ...others.map((entry) => withFields(entry, difference(fieldsOf(entry), lost))),
    newEntry({ ...writer, time }, "Apply", ownable(claimed, writer)),
  ];
  const result = withEntries(merged, settle(updated, entriesOf(live)));
  return isKubectl ? refreshLastApplied(result, applied) : result;
}

/** The fields of an untracked object are credited to a stand-in, so that the first apply cannot overwrite them unawares. */
function currentEntries(schema: StructSchema, live: JsonRecord, writer: Writer): Entries {
  const entries = entriesOf(live);
  if (!entries?.length) return trackUpdate(schema, undefined, live, { ...writer, manager: UNTRACKED_MANAGER }) ?? [];
  return entries.map((entry) => withFields(entry, fitToSchema(schema, fieldsOf(entry))));
}
