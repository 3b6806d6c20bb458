/** The hub handles objects of any kind, so it reads and writes their fields by path. */
import { createHash } from "node:crypto";
import { stringifyJson } from "../api/json.ts";
import type { Labels } from "../api/labels.ts";
import { type KubeObject, withMetadata } from "../api/object.ts";
import { splitApiVersion } from "../api/resource-type.ts";
import { isList, isRecord, type JsonRecord, own, valueAt } from "../api/values.ts";
import { withSortedKeys } from "../rules/pod-template.ts";

export type Path = readonly string[];

/** `Deployment.apps` or `Service`: the same at every version. */
export function groupKindOf({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): string {
  const { group } = splitApiVersion(apiVersion);
  return group === "" ? kind : `${kind}.${group}`;
}

/** An absent counter is zero. */
export function numberAt(root: unknown, ...path: Path): number {
  return Number(valueAt(root, path) ?? 0);
}

export function textAt(root: unknown, ...path: Path): string | undefined {
  const value = valueAt(root, path);
  return typeof value === "string" ? value : undefined;
}

export function recordsAt(root: unknown, ...path: Path): JsonRecord[] {
  const value = valueAt(root, path);
  return isList(value) ? value.filter(isRecord) : [];
}

/** The condition of this type in the status of any kind, if it is true. */
export function trueCondition(status: unknown, type: string): JsonRecord | undefined {
  return recordsAt(status, "conditions").find((condition) => condition.type === type && condition.status === "True");
}

/** A copy with the value at this path set, or removed if it is undefined. The same object if nothing changes. */
export function withValueAt<T extends JsonRecord>(root: T, path: Path, value: unknown): T {
  const [field, ...rest] = path;
  if (field === undefined || valueAt(root, path) === value) return root;
  const child = own(root, field);
  const changed = rest.length === 0 ? value : withValueAt(isRecord(child) ? child : {}, rest, value);
  const copy = { ...root, [field]: changed };
  if (changed === undefined) delete copy[field];
  return copy;
}

export function annotationOf(object: KubeObject | undefined, key: string): string | undefined {
  return own(object?.metadata.annotations, key);
}

export function labelOf(object: KubeObject | undefined, key: string): string | undefined {
  return own(object?.metadata.labels, key);
}

/** Undefined removes a key. */
export type KeyChanges = Readonly<Record<string, string | undefined>>;
export type Marks = { readonly labels?: KeyChanges; readonly annotations?: KeyChanges };

/** An empty result is undefined, as the API stores it. */
export function withKeys(map: Labels | undefined, changes: KeyChanges | undefined): Labels | undefined {
  const entries = Object.entries({ ...map, ...changes });
  const kept = entries.filter((entry): entry is [string, string] => entry[1] !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function withMarks<T extends KubeObject>(object: T, marks: Marks): T {
  const { labels, annotations } = object.metadata;
  return withMetadata(object, {
    labels: withKeys(labels, marks.labels),
    annotations: withKeys(annotations, marks.annotations),
  });
}

export function removing(keys: readonly string[]): KeyChanges {
  return Object.fromEntries(keys.map((key) => [key, undefined]));
}

export function withoutFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  return withMetadata(object, { finalizers: object.metadata.finalizers?.filter((each) => each !== finalizer) });
}

export function orAbsent<T>(list: readonly T[]): readonly T[] | undefined {
  return list.length > 0 ? list : undefined;
}

function hashOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** A short text that changes when the value does, whatever the order of its keys. */
export function digestOf(value: unknown): string {
  return hashOf(stringifyJson(withSortedKeys(value))).slice(0, 16);
}

/** A UUID that depends on the text alone, so that a plan made twice gives the same object. */
export function derivedId(text: string): string {
  return hashOf(text).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}

/** Remembers an answer for as long as its object lives, which is safe because objects never change. */
export function memoized<T extends object, Answer>(compute: (object: T) => Answer): (object: T) => Answer {
  const answers = new WeakMap<T, Answer>();
  return (object) => {
    const answer = answers.get(object) ?? compute(object);
    answers.set(object, answer);
    return answer;
  };
}
