import { deepEqual, isList, isRecord, type JsonRecord, own, setOwn } from "../values.ts";
import { countsAsAbsent, valueWhenAbsent, zeroValue } from "./empty.ts";
import type { AnySchema, Field, ListSchema, MapSchema, Schema, StructSchema } from "./schema.ts";
import { type Checked, Walk } from "./walk.ts";

export { checkPartial } from "./partial.ts";

type FieldPlan = {
  readonly name: string;
  readonly field: Field;
  readonly whenAbsent: unknown;
  readonly isText: boolean;
};

/** What is worked out once for a struct, rather than for each value. */
type StructPlan = {
  readonly fields: ReadonlyMap<string, FieldPlan>;
  readonly alwaysWritten: readonly FieldPlan[];
  readonly others: Schema | undefined;
};

const plans = new WeakMap<StructSchema, StructPlan>();

/**
 * Makes a value what a round trip through Kubernetes' Go structs would: unknown fields and empty optional ones go,
 * fields that Go always writes appear, and scalars take their canonical form. Throws BadRequest at a wrong type.
 *
 * The input is never changed, and parts of it that need no change are returned as they are. `known` is an earlier
 * result, such as the stored object. Parts that equal their counterparts there are replaced by them, so an update
 * shares all that it left alone, and the result is `known` itself if nothing differs.
 */
export function conform(schema: Schema, value: unknown, known?: unknown): Checked {
  const walk = new Walk();
  return { value: conformValue(walk, schema, value, known), unknownFields: walk.unknownFields };
}

function conformValue(walk: Walk, schema: Schema, value: unknown, known: unknown): unknown {
  if (value === known && value !== undefined) return known;
  switch (schema.type) {
    case "struct":
      return conformStruct(walk, schema, value, known);
    case "list":
      return conformList(walk, schema, value, known);
    case "map":
      return conformMap(walk, schema, value, known);
    case "any":
      return conformAny(walk, schema, value, known);
    default:
      return walk.scalar(schema, value);
  }
}

/** Conforms a field's value, a list's item or a map's value. Go reads `null` in a list or map as the zero value. */
function conformPart(walk: Walk, step: string | number, schema: Schema, value: unknown, known: unknown): unknown {
  const given = value ?? zeroValue(schema);
  if (given === null) return null;
  walk.enter(step);
  const result = conformValue(walk, schema, given, known);
  walk.leave();
  return result;
}

function conformStruct(walk: Walk, schema: StructSchema, value: unknown, known: unknown): JsonRecord {
  if (!isRecord(value)) throw walk.wrongType(schema.type, value);
  const plan = planFor(schema);
  const counterpart = isRecord(known) ? known : undefined;
  let copy: Record<string, unknown> | undefined;
  for (const name in value) {
    const given = value[name];
    const fieldPlan = plan.fields.get(name);
    const result = fieldPlan
      ? conformField(walk, fieldPlan, given, counterpart?.[name])
      : conformUnlisted(walk, plan, name, given, own(counterpart, name));
    if (result !== given || result === undefined) copy ??= copyBefore(value, name);
    if (copy !== undefined && result !== undefined) setOwn(copy, name, result);
  }
  for (const fieldPlan of plan.alwaysWritten) {
    if (fieldPlan.name in value) continue;
    copy ??= { ...value };
    copy[fieldPlan.name] = absentField(fieldPlan, counterpart?.[fieldPlan.name]);
  }
  return sharedRecord(copy ?? value, counterpart);
}

/** Undefined means that the field is left out. */
function conformField(walk: Walk, plan: FieldPlan, given: unknown, known: unknown): unknown {
  if (given === undefined || given === null) return absentField(plan, known);
  if (given === known) return known;
  // Most fields hold a text, and any but the empty one is in its canonical form.
  if (plan.isText && typeof given === "string" && given !== "") return given;
  const result = conformPart(walk, plan.name, plan.field.schema, given, known);
  return countsAsAbsent(plan.field, result) ? absentField(plan, known) : result;
}

function absentField({ whenAbsent }: FieldPlan, known: unknown): unknown {
  return deepEqual(whenAbsent, known) ? known : whenAbsent;
}

function conformUnlisted(walk: Walk, { others }: StructPlan, name: string, given: unknown, known: unknown): unknown {
  if (given === undefined) return undefined;
  if (others !== undefined) return conformPart(walk, name, others, given, known);
  walk.noteUnknown(name);
  return undefined;
}

function conformMap(walk: Walk, schema: MapSchema, value: unknown, known: unknown): JsonRecord {
  if (!isRecord(value)) throw walk.wrongType(schema.type, value);
  const counterpart = isRecord(known) ? known : undefined;
  let copy: Record<string, unknown> | undefined;
  for (const key in value) {
    const given = value[key];
    const result = given === undefined ? given : conformPart(walk, key, schema.values, given, own(counterpart, key));
    if (result !== given || result === undefined) copy ??= copyBefore(value, key);
    if (copy !== undefined && result !== undefined) setOwn(copy, key, result);
  }
  return sharedRecord(copy ?? value, counterpart);
}

function conformList(walk: Walk, schema: ListSchema, value: unknown, known: unknown): readonly unknown[] {
  if (!isList(value)) throw walk.wrongType(schema.type, value);
  const counterpart = isList(known) ? known : undefined;
  let copy: unknown[] | undefined;
  let equalsCounterpart = counterpart?.length === value.length;
  for (let index = 0; index < value.length; index++) {
    const result = conformPart(walk, index, schema.items, value[index], counterpart?.[index]);
    equalsCounterpart &&= result === counterpart?.[index];
    if (result === value[index]) continue;
    copy ??= [...value];
    copy[index] = result;
  }
  return counterpart !== undefined && equalsCounterpart ? counterpart : (copy ?? value);
}

function conformAny(walk: Walk, { variants }: AnySchema, value: unknown, known: unknown): unknown {
  if (variants === undefined || value === null) return deepEqual(value, known) ? known : value;
  return conformValue(walk, walk.variant(variants, value), value, known);
}

function planFor(schema: StructSchema): StructPlan {
  const cached = plans.get(schema);
  if (cached !== undefined) return cached;
  const fields = [...schema.fields].map(([name, field]) => ({
    name,
    field,
    whenAbsent: valueWhenAbsent(field),
    isText: field.schema.type === "string",
  }));
  const plan: StructPlan = {
    fields: new Map(fields.map((field) => [field.name, field])),
    alwaysWritten: fields.filter(({ whenAbsent }) => whenAbsent !== undefined),
    others: schema.others,
  };
  plans.set(schema, plan);
  return plan;
}

/** The entries that come before `firstChanged`. Building up a copy keeps it fast; `delete` on a full one would not. */
function copyBefore(record: JsonRecord, firstChanged: string): Record<string, unknown> {
  const copy: Record<string, unknown> = {};
  for (const key in record) {
    if (key === firstChanged) break;
    setOwn(copy, key, record[key]);
  }
  return copy;
}

/** Equal parts have been replaced by their counterparts already, so comparing by identity is enough. */
function sharedRecord(result: JsonRecord, counterpart: JsonRecord | undefined): JsonRecord {
  if (counterpart === undefined) return result;
  for (const key in result) if (result[key] !== counterpart[key]) return result;
  for (const key in counterpart) if (!Object.hasOwn(result, key) && counterpart[key] !== undefined) return result;
  return counterpart;
}
