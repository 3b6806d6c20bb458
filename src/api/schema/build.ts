/**
 * Builders with which Flotilla's own kinds state their schemas:
 *
 *     kindSchema({
 *       spec: always(struct({ image: required(string), replicas: int32, paused: omitEmpty(boolean) })),
 *       status: struct({ conditions: conditions() }),
 *     })
 *
 * A bare schema makes an optional field that is kept just as it was sent.
 */
import { namedSchema, objectMetaSchema } from "./builtin.ts";
import type { AnySchema, Field, ListSchema, MapSchema, ScalarSchema, Schema, StructSchema } from "./schema.ts";

type Fields = Readonly<Record<string, Schema | Field>>;

export const string: ScalarSchema = { type: "string" };
export const boolean: ScalarSchema = { type: "boolean" };
export const int32: ScalarSchema = { type: "int32" };
export const int64: ScalarSchema = { type: "int64" };
export const number: ScalarSchema = { type: "number" };
export const bytes: ScalarSchema = { type: "bytes" };
export const time: ScalarSchema = { type: "time" };
export const duration: ScalarSchema = { type: "duration" };
export const quantity: ScalarSchema = { type: "quantity" };
export const intOrString: ScalarSchema = { type: "int-or-string" };
export const anyJson: AnySchema = { type: "any", atomic: true };

export function oneOf(...values: readonly string[]): ScalarSchema {
  return { type: "string", enum: values };
}

/** A list that patches and apply replace as a whole. */
export function listOf(items: Schema): ListSchema {
  return { type: "list", items, listType: "atomic" };
}

/** A list whose items patches and apply tell apart by one field. */
export function keyedList(items: StructSchema, key: string): ListSchema {
  return { type: "list", items, listType: "map", keys: [key], patchMerges: true, patchMergeKey: key };
}

export function mapOf(values: Schema): MapSchema {
  return { type: "map", values };
}

export function conditions(): ListSchema {
  return keyedList(namedSchema("io.k8s.apimachinery.pkg.apis.meta.v1.Condition"), "type");
}

export function struct(fields: Fields): StructSchema {
  return { type: "struct", fields: new Map(Object.entries(fields).map(([name, field]) => [name, toField(field)])) };
}

/** A top-level kind: `apiVersion`, `kind` and `metadata`, then the given fields. */
export function kindSchema(fields: Fields, description?: string): StructSchema {
  const common = { apiVersion: omitEmpty(string), kind: omitEmpty(string), metadata: always(objectMetaSchema()) };
  return { ...struct({ ...common, ...fields }), description };
}

/** Present in every object: if it was not sent, as its type's zero value. */
export function always(field: Schema | Field): Field {
  return { ...toField(field), whenEmpty: "zero" };
}

/** As `always`, and published as required. The kind's validation must still refuse the zero value. */
export function required(field: Schema | Field): Field {
  return { ...always(field), required: true };
}

/** Dropped when it is `""`, `0`, `false` or an empty list or map. */
export function omitEmpty(field: Schema | Field): Field {
  return { ...toField(field), whenEmpty: "omit" };
}

/** Adds the text that `kubectl explain` shows. */
export function described(description: string, field: Schema | Field): Field {
  return { ...toField(field), description };
}

function toField(field: Schema | Field): Field {
  return "schema" in field ? field : { schema: field };
}
