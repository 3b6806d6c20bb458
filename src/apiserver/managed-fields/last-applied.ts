/** Lets an object move between `kubectl apply`, which keeps its last configuration in an annotation, and `--server-side`. */
import { ApiError } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import { RecordEdit } from "../../api/patch/record-edit.ts";
import type { StructSchema } from "../../api/schema/schema.ts";
import { isRecord, type JsonRecord } from "../../api/values.ts";
import { appliedFields } from "./applied-fields.ts";
import { compare } from "./compare.ts";
import { metadataOf } from "./entries.ts";
import { difference, type FieldSet, union } from "./field-set.ts";
import { canonicalJson } from "./steps.ts";

export const KUBECTL_MANAGER = "kubectl";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** The fields that still have the value which client-side apply gave them. kubectl takes these without conflict. */
export function fieldsAppliedClientSide(schema: StructSchema, live: JsonRecord): FieldSet {
  const lastApplied = readLastApplied(live);
  if (!isRecord(lastApplied) || lastApplied.apiVersion !== live.apiVersion) return undefined;
  const { changed, removed } = compare(schema, lastApplied, live);
  return difference(appliedFields(schema, lastApplied), union(changed, removed));
}

function readLastApplied(live: JsonRecord): unknown {
  const text = annotationsOf(live)[LAST_APPLIED];
  try {
    return typeof text === "string" ? parseJson(text) : undefined;
  } catch (error) {
    // Anyone can edit an annotation. One that is not JSON excuses no conflict.
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** Keeps the annotation current, if the object has one, so that client-side apply can take over again. */
export function refreshLastApplied(object: JsonRecord, applied: JsonRecord): JsonRecord {
  if (!annotationsOf(object)[LAST_APPLIED]) return object;
  const refreshed = withLastApplied(object, `${canonicalJson(withLastApplied(applied, undefined))}\n`);
  let bytes = 0;
  for (const [key, value] of Object.entries(annotationsOf(refreshed))) bytes += Buffer.byteLength(`${key}${value}`);
  return bytes <= MAX_ANNOTATION_BYTES ? refreshed : withLastApplied(object, undefined);
}

function annotationsOf(object: JsonRecord): JsonRecord {
  const { annotations } = metadataOf(object);
  return isRecord(annotations) ? annotations : {};
}

function withLastApplied(object: JsonRecord, text: string | undefined): JsonRecord {
  const annotations = new RecordEdit(annotationsOf(object));
  if (annotations.get(LAST_APPLIED) === text) return object;
  annotations.set(LAST_APPLIED, text);
  return { ...object, metadata: { ...metadataOf(object), annotations: annotations.result } };
}
