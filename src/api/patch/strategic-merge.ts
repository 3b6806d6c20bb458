import { ApiError, badRequest } from "../errors.ts";
import { stringifyJson } from "../json.ts";
import type { ListSchema, Schema } from "../schema/schema.ts";
import { isList, isRecord, type JsonRecord, own } from "../values.ts";
import { type Identify, identifyBy, orderItems, positionsOf } from "./list-order.ts";
import { withoutNullFields } from "./merge-patch.ts";
import { keepIfEqual, keepIfSameItems, RecordEdit } from "./record-edit.ts";

const DIRECTIVE = "$patch";
const RETAIN_KEYS = "$retainKeys";
const SET_ORDER = "$setElementOrder/";
const DELETE_FROM_LIST = "$deleteFromPrimitiveList/";
const ANY: Schema = { type: "any" };

type List = readonly unknown[];

/** Applies a strategic-merge patch: a merge patch in which the lists that the schema marks merge item by item. */
export function applyStrategicMergePatch(schema: Schema, document: unknown, patch: unknown): JsonRecord {
  if (!isRecord(patch)) throw badRequest("error decoding patch: a strategic-merge patch is a JSON object");
  return mergeRecord(schema, isRecord(document) ? document : {}, patch);
}

function mergeRecord(schema: Schema, live: JsonRecord, patch: JsonRecord): JsonRecord {
  const { [DIRECTIVE]: directive, [RETAIN_KEYS]: retained, ...fields } = patch;
  if (directive === "replace") return fields;
  if (directive === "delete") return {};
  if (directive !== undefined) throw unknownDirective(directive, patch);

  if ("$setElementOrder" in fields) throw badRequest("invalid patch format of setElementOrder list");
  if ("$deleteFromPrimitiveList" in fields) throw badRequest("invalid patch format of primitive list");

  const edit = new RecordEdit(live);
  if (retained !== undefined) retainKeys(edit, retained, fields);
  for (const key in fields) {
    const value = fields[key];
    if (key.startsWith(SET_ORDER)) {
      const field = key.slice(SET_ORDER.length);
      edit.set(field, mergeInOrder(schemaOf(schema, field), edit.get(field), own(fields, field), value));
    } else if (value !== undefined && !isListDirective(key) && !Object.hasOwn(fields, SET_ORDER + key)) {
      const isReplaced = schema.type === "struct" && schema.fields.get(key)?.patchStrategy === "replace";
      edit.set(key, mergeValue(schemaOf(schema, key), isReplaced ? undefined : edit.get(key), value));
    }
  }
  for (const key in fields) {
    if (key.startsWith(DELETE_FROM_LIST)) deleteFromList(edit, key.slice(DELETE_FROM_LIST.length), fields[key]);
  }
  return edit.result;
}

function isListDirective(key: string): boolean {
  return key.startsWith(SET_ORDER) || key.startsWith(DELETE_FROM_LIST);
}

function schemaOf(schema: Schema, field: string): Schema {
  if (schema.type === "struct") return schema.fields.get(field)?.schema ?? schema.others ?? ANY;
  return schema.type === "map" ? schema.values : ANY;
}

function mergeValue(schema: Schema, live: unknown, patch: unknown): unknown {
  if (patch === null) return undefined;
  if (isRecord(live) && isRecord(patch)) return mergeRecord(schema, live, patch);
  if (!isList(live) || !isList(patch)) return withoutDirectives(withoutNullFields(patch));
  if (schema.type !== "list" || !schema.patchMerges) return keepIfEqual(live, patch);
  return keepIfSameItems(live, mergeList(schema, live, patch).ordered);
}

/** A part of the patch that has nothing to merge with. Whatever carries a directive has nothing to act on, and goes. */
function withoutDirectives(value: unknown): unknown {
  if (isList(value)) return value.map(withoutDirectives).filter((item) => item !== undefined);
  if (!isRecord(value)) return value;
  if (Object.hasOwn(value, DIRECTIVE)) return undefined;
  const edit = new RecordEdit(value);
  for (const key in value) edit.set(key, withoutDirectives(value[key]));
  return edit.result;
}

/** `$retainKeys` clears every field that it does not list. It is how a patch switches between members of a union. */
function retainKeys(edit: RecordEdit, retained: unknown, fields: JsonRecord): void {
  if (!isList(retained)) throw badRequest("invalid patch format of retainKeys");
  const kept = new Set(retained);
  for (const key in fields) {
    if (fields[key] === null || isListDirective(key) || kept.has(key)) continue;
    throw badRequest(`invalid patch format of retainKeys: the patch sets "${key}", which it does not retain`);
  }
  for (const key of Object.keys(edit.result)) if (!kept.has(key)) edit.set(key, undefined);
}

function deleteFromList(edit: RecordEdit, field: string, unwanted: unknown): void {
  const live = edit.get(field);
  if (unwanted === null) edit.set(field, undefined);
  if (!isList(live) || !isList(unwanted)) return;
  const deleted = new Set(unwanted);
  const kept = live.filter((item) => !deleted.has(item));
  edit.set(field, keepIfSameItems(live, kept));
}

/** The merged items twice over: in their final order, and as they stood with the new ones at the end. */
function mergeList(schema: ListSchema, live: List, patch: List): { ordered: List; appended: List } {
  const { patchMergeKey } = schema;
  const identify = identifyBy(patchMergeKey);
  checkItemTypes([...live, ...patch], patchMergeKey);
  if (patchMergeKey === undefined) {
    const appended = [...new Set([...live, ...patch])];
    return { appended, ordered: orderItems(appended, { patch, live }, identify) };
  }

  const { changes, deletions, replaces } = sortByDirective(patch, patchMergeKey);
  if (replaces) return { appended: changes, ordered: changes };
  const deleted = positionsOf(deletions, identify);
  const kept = live.filter((item) => !deleted.has(identify(item)));
  const positions = positionsOf(kept, identify);
  const appended = [...kept];
  for (const change of changes) {
    const position = positions.get(identify(change)) ?? appended.length;
    const current = appended[position];
    appended[position] = isRecord(current) ? mergeRecord(schema.items, current, change) : change;
    positions.set(identify(change), position);
  }
  return { appended, ordered: orderItems(appended, { patch: changes, live: kept }, identify) };
}

function checkItemTypes(items: List, mergeKey: string | undefined): void {
  if (items.length > 0 && items.every(isList))
    throw new ApiError(422, "Invalid", "lists of lists are not supported", {});
  if (items.every((item) => (mergeKey === undefined ? typeof item !== "object" : isRecord(item)))) return;
  throw unmergeable(`list element types are not identical: expected ${mergeKey ? "objects" : "scalars"}`);
}

type ItemPatches = { changes: JsonRecord[]; deletions: JsonRecord[]; replaces: boolean };

function sortByDirective(patch: List, mergeKey: string): ItemPatches {
  const sorted: ItemPatches = { changes: [], deletions: [], replaces: false };
  for (const item of patch.filter(isRecord)) {
    const directive = item[DIRECTIVE];
    if (directive === "replace") {
      sorted.replaces = true;
    } else if (directive === undefined || directive === "delete") {
      requireMergeKey(item, mergeKey);
      (directive === "delete" ? sorted.deletions : sorted.changes).push(item);
    } else {
      throw unknownDirective(directive, item);
    }
  }
  return sorted;
}

function requireMergeKey(item: unknown, mergeKey: string): void {
  if (isRecord(item) && own(item, mergeKey) !== undefined) return;
  throw unmergeable(`map: ${stringifyJson(item)} does not contain declared merge key: ${mergeKey}`);
}

/** `$setElementOrder/FIELD` lists every item that the client knows of, so that it can order those it does not send. */
function mergeInOrder(schema: Schema, live: unknown, patch: unknown, order: unknown): unknown {
  if (!isList(order)) throw unmergeable("a setElementOrder directive must hold a list");
  if (patch !== undefined && !isList(patch)) throw unmergeable("a field with a setElementOrder must hold a list");
  if (schema.type !== "list") throw unmergeable("a setElementOrder directive names a field that is not a list");
  const { patchMergeKey } = schema;
  const identify = identifyBy(patchMergeKey);
  if (patchMergeKey !== undefined) for (const item of order) requireMergeKey(item, patchMergeKey);
  checkPatchFollowsOrder(patch ?? [], order, identify);

  if (!isList(live)) {
    const added = withoutDirectives(patch);
    return isList(added) ? orderItems(added, { patch: order, live: [] }, identify) : live;
  }
  if (!schema.patchMerges) return orderItems(patch ?? live, { patch: order, live }, identify);
  const { appended } = mergeList(schema, live, patch ?? []);
  // In Kubernetes, as many new items as were deleted count as having stood at the end of the live list.
  const liveOrder = appended.slice(0, live.length);
  return keepIfSameItems(live, orderItems(appended, { patch: order, live: liveOrder }, identify));
}

function checkPatchFollowsOrder(patch: List, order: List, identify: Identify): void {
  if (order.length === 0) return;
  const wanted = patch.filter((item) => !isRecord(item) || item[DIRECTIVE] === undefined).map(identify);
  let found = 0;
  for (const item of order) if (identify(item) === wanted[found]) found++;
  if (found < wanted.length) throw unmergeable("the order in the patch's list doesn't match its setElementOrder list");
}

function unknownDirective(directive: unknown, holder: JsonRecord): ApiError {
  return unmergeable(`unknown patch type: ${stringifyJson(directive)} in map: ${stringifyJson(holder)}`);
}

/** The client is at fault, but Kubernetes answers these with a 500 that has no reason. */
function unmergeable(message: string): ApiError {
  return new ApiError(500, "", message);
}
