import { isRecord, type JsonRecord } from "../../api/values.ts";
import { childOf, isEmptyRecord, LEAF } from "./field-set.ts";

/** The table is emptied when it has grown to about this size. Trees already shared stay shared. */
const MAX_TABLE_BYTES = 4_000_000;
const BYTES_PER_SHAPE = 400;

const interned = new WeakSet<JsonRecord>();

/**
 * A node of a field set, spelled out one child at a time. Spelling the same children again arrives at the same shape,
 * and allocates nothing. Shapes are immutable, so clusters can share them.
 */
export class Shape {
  static #empty = new Shape(undefined, "", LEAF);
  static #tableBytes = 0;

  readonly #parent: Shape | undefined;
  readonly #step: string;
  readonly #child: JsonRecord;
  #longer: Map<string, Map<JsonRecord, Shape>> | undefined;
  /** Most shapes only ever go on in one way, and then this spares the lookups. */
  #lastLonger: Shape | undefined;
  #set: JsonRecord | undefined;

  private constructor(parent: Shape | undefined, step: string, child: JsonRecord) {
    this.#parent = parent;
    this.#step = step;
    this.#child = child;
  }

  static empty(): Shape {
    if (Shape.#tableBytes > MAX_TABLE_BYTES) {
      Shape.#empty = new Shape(undefined, "", LEAF);
      Shape.#tableBytes = 0;
    }
    return Shape.#empty;
  }

  /** The child must be interned. */
  with(step: string, child: JsonRecord): Shape {
    const last = this.#lastLonger;
    if (last !== undefined && last.#child === child && last.#step === step) return last;
    this.#lastLonger = this.#longer?.get(step)?.get(child) ?? this.#extend(step, child);
    return this.#lastLonger;
  }

  /** The one set that has these children, with its steps sorted. */
  get set(): JsonRecord {
    this.#set ??= this.#build();
    return this.#set;
  }

  #extend(step: string, child: JsonRecord): Shape {
    const shape = new Shape(this, step, child);
    this.#longer ??= new Map();
    this.#longer.set(step, (this.#longer.get(step) ?? new Map<JsonRecord, Shape>()).set(child, shape));
    Shape.#tableBytes += BYTES_PER_SHAPE + step.length;
    return shape;
  }

  #build(): JsonRecord {
    const children: [string, JsonRecord][] = [];
    for (let shape: Shape = this; shape.#parent; shape = shape.#parent) children.push([shape.#step, shape.#child]);
    if (children.length === 0) return LEAF;
    const set = Object.fromEntries(children.sort(([a], [b]) => (a < b ? -1 : 1)));
    interned.add(set);
    return set;
  }
}

/**
 * The one copy of a field set. managedFields are most of a pod, and the pods of a ReplicaSet have the same ones but
 * for their addresses, which are keys in `status.podIPs`. So each subtree is interned too.
 */
export function intern(set: JsonRecord): JsonRecord {
  if (set === LEAF || interned.has(set)) return set;
  if (isEmptyRecord(set)) return LEAF;
  let shape = Shape.empty();
  for (const step in set) shape = shape.with(step, intern(childOf(set, step) ?? LEAF));
  return shape.set;
}

/** For an object just read from storage: the same object, sharing its field sets with the others. */
export function internManagedFields<T extends JsonRecord>(object: T): T {
  const { metadata } = object;
  if (!isRecord(metadata) || !Array.isArray(metadata.managedFields)) return object;
  const managedFields = metadata.managedFields.map((entry: unknown) =>
    isRecord(entry) && isRecord(entry.fieldsV1) ? { ...entry, fieldsV1: intern(entry.fieldsV1) } : entry,
  );
  return { ...object, metadata: { ...metadata, managedFields } };
}
