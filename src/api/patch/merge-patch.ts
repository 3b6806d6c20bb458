import { badRequest } from "../errors.ts";
import { deepEqual, isList, isRecord, type JsonRecord, own, setOwn } from "../values.ts";
import { keepIfEqual, RecordEdit } from "./record-edit.ts";

/** Applies an RFC 7386 patch: objects merge, null removes a field, and anything else replaces what was there. */
export function applyMergePatch(document: unknown, patch: unknown): JsonRecord {
  if (!isRecord(patch)) throw badRequest("error decoding patch: a merge patch is a JSON object");
  return mergeRecord(document, patch);
}

function mergeRecord(current: unknown, patch: JsonRecord): JsonRecord {
  const edit = new RecordEdit(isRecord(current) ? current : {});
  for (const key in patch) {
    const value = patch[key];
    if (value === null) edit.set(key, undefined);
    else if (isRecord(value)) edit.set(key, mergeRecord(edit.get(key), value));
    else if (value !== undefined) edit.set(key, keepIfEqual(edit.get(key), withoutNullFields(value)));
  }
  return edit.result;
}

/** Kubernetes goes beyond the RFC here: it drops null fields even from the objects inside a list. */
export function withoutNullFields(value: unknown): unknown {
  if (isList(value)) return value.map(withoutNullFields);
  if (!isRecord(value)) return value;
  const edit = new RecordEdit(value);
  for (const key in value) edit.set(key, withoutNullFields(value[key] ?? undefined));
  return edit.result;
}

/** The merge patch that turns one object into another. It is empty if they are equal. */
export function mergePatchBetween(before: unknown, after: unknown): JsonRecord {
  const from = isRecord(before) ? before : {};
  const to = isRecord(after) ? after : {};
  const patch: Record<string, unknown> = {};
  for (const key in from) if (from[key] !== undefined && own(to, key) === undefined) setOwn(patch, key, null);
  for (const key in to) {
    const old = own(from, key);
    const value = to[key];
    if (value === undefined || deepEqual(old, value)) continue;
    setOwn(patch, key, isRecord(old) && isRecord(value) ? mergePatchBetween(old, value) : value);
  }
  return patch;
}
