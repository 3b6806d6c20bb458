import { keepIfEqual, keepIfSameItems, RecordEdit } from "../../api/patch/record-edit.ts";
import type { ListSchema, Schema } from "../../api/schema/schema.ts";
import { isList, isRecord, type JsonRecord } from "../../api/values.ts";
import { childOf, type FieldSet, isEmptyRecord, isMember } from "./field-set.ts";
import {
  fieldStep,
  hasDivisibleFields,
  hasDivisibleItems,
  isDeclared,
  itemStep,
  itemsByStep,
  schemaOfField,
} from "./steps.ts";

/** Lays a configuration over the live object. Merging never removes a part; `pruneFields` does. */
export function mergeFields(schema: Schema, live: JsonRecord, applied: JsonRecord): JsonRecord {
  const edit = new RecordEdit(live);
  for (const name in applied) edit.set(name, merge(schemaOfField(schema, name), edit.get(name), applied[name]));
  return edit.result;
}

function merge(schema: Schema, live: unknown, applied: unknown): unknown {
  if (applied === undefined) return live;
  if (isList(live) && live.length > 0 && hasDivisibleItems(schema)) {
    return isList(applied) ? keepIfSameItems(live, mergeItems(schema, live, applied)) : live;
  }
  if (isRecord(live) && !isEmptyRecord(live) && hasDivisibleFields(schema)) {
    if (applied === null) return live;
    if (isRecord(applied)) return mergeFields(schema, live, applied);
  }
  return keepIfEqual(live, applied);
}

/**
 * The applied items come in their own order. The others keep their places, and go ahead of new items: applying
 * [new, b] to [a, b, c] gives [a, new, b, c].
 */
function mergeItems(schema: ListSchema, live: readonly unknown[], applied: readonly unknown[]): unknown[] {
  const liveItems = itemsByStep(schema, live);
  const appliedItems = itemsByStep(schema, applied);
  const liveSteps = live.map((item) => itemStep(schema, item));
  const sharedSteps = [...appliedItems.keys()].filter((step) => liveItems.has(step));
  const merged: unknown[] = [];
  let passed = 0;
  let sharedMerged = 0;

  function keepOthersUpTo(stop: string | undefined): void {
    for (let step = liveSteps[passed]; step !== undefined && step !== stop; step = liveSteps[++passed]) {
      if (!appliedItems.has(step)) merged.push(live[passed]);
    }
  }

  for (const [step, [item]] of appliedItems) {
    keepOthersUpTo(sharedSteps[sharedMerged]);
    const counterparts = liveItems.get(step) ?? [];
    // Live items that share a key are replaced, all together, by the one that is applied.
    merged.push(counterparts.length === 1 ? merge(schema.items, counterparts[0], item) : item);
    if (counterparts.length > 0) sharedMerged++;
  }
  keepOthersUpTo(undefined);
  return merged;
}

/** What the applier claimed last time, and what anyone, the applier included, claims now. */
export type Claims = { readonly before: FieldSet; readonly now: FieldSet };

/** Removes what the applier used to claim and nobody claims now. */
export function pruneFields(schema: Schema, record: JsonRecord, claims: Claims): JsonRecord {
  const edit = new RecordEdit(record);
  for (const name in record) {
    const below = claimsAt(claims, fieldStep(name));
    if (below.before === undefined) continue;
    // A declared field is claimed by whoever claims anything in it, so it goes with its last owner, defaults and all.
    const isDropped = isDeclared(schema, name) ? below.now === undefined : isReleased(below);
    edit.set(name, isDropped ? undefined : prune(schemaOfField(schema, name), record[name], below));
  }
  return edit.result;
}

function prune(schema: Schema, value: unknown, claims: Claims): unknown {
  if (claims.before === undefined) return value;
  if (isRecord(value) && hasDivisibleFields(schema)) {
    const pruned = pruneFields(schema, value, claims);
    return pruned !== value && isEmptyRecord(pruned) ? null : pruned;
  }
  if (!isList(value) || !hasDivisibleItems(schema)) return value;
  const kept: unknown[] = [];
  for (const item of value) {
    const below = claimsAt(claims, itemStep(schema, item));
    if (!isReleased(below)) kept.push(prune(schema.items, item, below));
  }
  return kept.length === 0 && value.length > 0 ? null : keepIfSameItems(value, kept);
}

function claimsAt({ before, now }: Claims, step: string): Claims {
  return { before: childOf(before, step), now: childOf(now, step) };
}

function isReleased({ before, now }: Claims): boolean {
  return isMember(before) && !isMember(now);
}
