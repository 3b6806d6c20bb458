/** A client may write `metadata.managedFields` itself, to hand fields over or to start afresh. */
import { ApiError } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import { deepEqual, isRecord } from "../../api/values.ts";
import { type Entries, newEntry } from "./entries.ts";
import { type FieldSet, isMember, SELF, SetBuilder } from "./field-set.ts";
import { canonicalJson } from "./steps.ts";

/**
 * The entries that an update starts from. A client that sends none, or any that are malformed, keeps the live ones,
 * so that a client which has never heard of them cannot do harm. An empty list, or one empty entry, asks for a reset.
 */
export function startingEntries(live: Entries | undefined, sent: Entries | undefined): Entries | undefined {
  if (sent === undefined || deepEqual(sent, live)) return live;
  if (sent.length === 0 || deepEqual(sent, [{}])) return undefined;
  try {
    const byManager = new Map(sent.map(readEntry).map((entry) => [identityOf(entry), entry]));
    return [...byManager.values()];
  } catch (error) {
    if (error instanceof ApiError) return live;
    throw error;
  }
}

function identityOf({ manager, operation, subresource, apiVersion }: ManagedFieldsEntry): string {
  return JSON.stringify([manager, operation, subresource, operation === "Update" && apiVersion]);
}

function readEntry(entry: ManagedFieldsEntry): ManagedFieldsEntry {
  const { operation, apiVersion, fieldsType, fieldsV1 } = entry;
  if ((operation !== "Apply" && operation !== "Update") || !apiVersion || fieldsType !== "FieldsV1") throw malformed();
  return newEntry(entry, operation, readSet(fieldsV1 ?? {}));
}

function readSet(tree: unknown): FieldSet {
  if (!isRecord(tree)) throw malformed();
  const set = new SetBuilder();
  for (const step in tree) {
    if (step === SELF) continue;
    if (step[1] !== ":") throw malformed();
    if (step.startsWith("f:")) set.add(step, readSet(tree[step]));
    // Steps of any other kind are dropped, as they may come from a later version of the format.
    else if (/^[kvi]:/.test(step)) set.add(canonicalStep(step), readSet(tree[step]));
  }
  return set.build(isMember(tree));
}

function canonicalStep(step: string): string {
  const value = parseJson(step.slice(2));
  if (step.startsWith("k:") && !isRecord(value)) throw malformed();
  return step.slice(0, 2) + canonicalJson(value);
}

function malformed(): ApiError {
  return new ApiError(400, "BadRequest", "malformed managedFields entry");
}
