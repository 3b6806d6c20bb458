/** What ConfigMaps and Secrets have in common. */
import { invalid } from "../../../api/field-errors.ts";
import { configKeyProblems } from "../../../api/names.ts";
import { deepEqual, type JsonRecord } from "../../../api/values.ts";
import { disallowedIf, eachEntry, type FieldErrors, VALID } from "../validation/fields.ts";

export type Entries = Readonly<Record<string, string>> | undefined;

export const MAX_CONTENT_BYTES = 1024 * 1024;

export function countOf(entries: Entries): number {
  return Object.keys(entries ?? {}).length;
}

export function bytesOf(entries: Entries, encoding: "utf8" | "base64"): number {
  return Object.values(entries ?? {}).reduce((sum, value) => sum + Buffer.byteLength(value, encoding), 0);
}

export function validateKeys(path: string, entries: Entries): FieldErrors {
  return eachEntry(entries, (key) => configKeyProblems(key).map((problem) => invalid(`${path}[${key}]`, key, problem)));
}

export function validateImmutable(
  object: JsonRecord,
  previous: JsonRecord | undefined,
  fields: readonly string[],
): FieldErrors {
  if (!previous?.immutable) return VALID;
  return ["immutable", ...fields].flatMap((field) =>
    disallowedIf(!deepEqual(object[field], previous[field]), field, "field is immutable when `immutable` is set"),
  );
}
