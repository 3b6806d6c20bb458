import { isRecord, type JsonRecord } from "../../api/values.ts";

/**
 * A set of paths, held as the very tree that `fieldsV1` shows, so that it is never parsed or serialised. Each key is
 * one step (see steps.ts). A path is in the set if its node is empty or has the key `.`. The empty set is
 * `undefined`. Operations return their first argument when they leave it unchanged, and share what they can.
 */
export type FieldSet = JsonRecord | undefined;

export const SELF = ".";

/** The set that holds its own path and nothing below it. */
export const LEAF: JsonRecord = Object.freeze({});

export function isEmptyRecord(record: JsonRecord): boolean {
  for (const _ in record) return false;
  return true;
}

export function isMember(set: FieldSet): boolean {
  return set !== undefined && (SELF in set || isEmptyRecord(set));
}

export function childOf(set: FieldSet, step: string): FieldSet {
  const child = set?.[step];
  return isRecord(child) ? child : undefined;
}

/** Gathers the children of one node. */
export class SetBuilder {
  #children: Record<string, unknown> | undefined;

  add(step: string, child: FieldSet): void {
    if (child === undefined) return;
    this.#children ??= {};
    this.#children[step] = child;
  }

  build(includesSelf: boolean): FieldSet {
    if (!includesSelf) return this.#children;
    if (this.#children === undefined) return LEAF;
    this.#children[SELF] = LEAF;
    return this.#children;
  }
}

/** The set with each child replaced, and with or without its own path. */
export function mapChildren(
  set: JsonRecord,
  includesSelf: boolean,
  replace: (child: FieldSet, step: string) => FieldSet,
): FieldSet {
  const result = new SetBuilder();
  let changed = includesSelf !== isMember(set);
  for (const step in set) {
    if (step === SELF) continue;
    const child = childOf(set, step);
    const replacement = replace(child, step);
    changed ||= replacement !== child;
    result.add(step, replacement);
  }
  return changed ? result.build(includesSelf) : set;
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  if (a === undefined || b === undefined || a === b) return a ?? b;
  if (contains(a, b)) return a;
  const result = new SetBuilder();
  for (const step in a) if (step !== SELF) result.add(step, union(childOf(a, step), childOf(b, step)));
  for (const step in b) if (step !== SELF && !(step in a)) result.add(step, childOf(b, step));
  return result.build(isMember(a) || isMember(b));
}

export function difference(a: FieldSet, b: FieldSet): FieldSet {
  if (a === undefined || !overlaps(a, b)) return a;
  return mapChildren(a, isMember(a) && !isMember(b), (child, step) => difference(child, childOf(b, step)));
}

export function intersection(a: FieldSet, b: FieldSet): FieldSet {
  if (a === undefined || b === undefined) return undefined;
  return mapChildren(a, isMember(a) && isMember(b), (child, step) => intersection(child, childOf(b, step)));
}

// These two walk only `b`. It is what one write changed, which is small next to what a manager owns.

function contains(a: FieldSet, b: FieldSet): boolean {
  if (b === undefined || a === b) return true;
  if (a === undefined || (isMember(b) && !isMember(a))) return false;
  for (const step in b) if (step !== SELF && !contains(childOf(a, step), childOf(b, step))) return false;
  return true;
}

function overlaps(a: FieldSet, b: FieldSet): boolean {
  if (a === undefined || b === undefined) return false;
  if (isMember(b) && isMember(a)) return true;
  for (const step in b) if (step !== SELF && overlaps(childOf(a, step), childOf(b, step))) return true;
  return false;
}

/** The set without a path and everything below it. */
export function withoutSubtree(set: FieldSet, steps: readonly string[]): FieldSet {
  const [first, ...rest] = steps;
  if (set === undefined || first === undefined) return undefined;
  if (!(first in set)) return set;
  return mapChildren(set, isMember(set), (child, step) => (step === first ? withoutSubtree(child, rest) : child));
}

export function setOfPath(steps: readonly string[]): JsonRecord {
  return steps.reduceRight((child: JsonRecord, step) => ({ [step]: child }), LEAF);
}

/** Every path in the set. At each level, the paths that end there come first. */
export function pathsOf(set: FieldSet): string[][] {
  const steps = Object.keys(set ?? {})
    .filter((step) => step !== SELF)
    .sort();
  return [
    ...steps.filter((step) => isMember(childOf(set, step))).map((step) => [step]),
    ...steps.flatMap((step) => pathsOf(childOf(set, step)).map((path) => [step, ...path])),
  ];
}
