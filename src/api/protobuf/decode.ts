import { badRequest } from "../errors.ts";
import { checkNesting } from "../json.ts";
import { findBuiltinSchema } from "../schema/builtin.ts";
import { countsAsAbsent, zeroValue } from "../schema/empty.ts";
import type { AnySchema, Field, ListSchema, MapSchema, Schema, StructSchema } from "../schema/schema.ts";
import { isRecord, setOwn } from "../values.ts";
import { type Layout, layoutOf } from "./layout.ts";
import { MessageReader, malformed } from "./reader.ts";
import { readEmbeddedJson, readScalar } from "./scalars.ts";

type Draft = Record<string, unknown>;
type TypeMeta = { readonly apiVersion: string; readonly kind: string };

const MAGIC = "k8s\0";

/**
 * Turns a request body in Kubernetes' protobuf into the object that the same client would have sent as JSON.
 * Fields that the table does not know are skipped. `expected` stands in for a type that the envelope leaves blank.
 * Throws BadRequest at anything malformed.
 */
export function decodeProtobuf(bytes: Uint8Array, expected?: TypeMeta): unknown {
  const { body, ...stated } = openEnvelope(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
  const apiVersion = stated.apiVersion || (expected?.apiVersion ?? "");
  const kind = stated.kind || (expected?.kind ?? "");
  // A client labels DeleteOptions with the group and version of whatever it is deleting.
  const schema = findBuiltinSchema(kind === "DeleteOptions" ? "v1" : apiVersion, kind);
  if (schema === undefined) {
    throw badRequest(`no kind ${JSON.stringify(kind)} is registered for version ${JSON.stringify(apiVersion)}`);
  }
  const object: Draft = schema.fields.has("kind") ? { apiVersion, kind } : {};
  if (body !== undefined) readFields(body, layoutOf(schema), object);
  checkNesting(object);
  return object;
}

function openEnvelope(bytes: Buffer): TypeMeta & { body: MessageReader | undefined } {
  if (bytes.toString("latin1", 0, MAGIC.length) !== MAGIC) throw malformed("the body does not start with k8s\\0");
  const envelope = new MessageReader(bytes, MAGIC.length);
  let apiVersion = "";
  let kind = "";
  let body: MessageReader | undefined;
  envelope.read({
    1: () => {
      const typeMeta = envelope.message();
      typeMeta.read({ 1: () => (apiVersion = typeMeta.text()), 2: () => (kind = typeMeta.text()) });
    },
    2: () => (body = envelope.message()),
  });
  return { apiVersion, kind, body };
}

function readFields(message: MessageReader, layout: Layout, object: Draft): Draft {
  while (!message.atEnd) {
    const slot = layout.get(message.nextField());
    if (slot === undefined) message.skip();
    else if (slot.kind === "inlined") readFields(message.message(), slot.layout, object);
    else readField(message, slot.name, slot.field, object);
  }
  return object;
}

/** Protobuf carries every zero that is not behind a pointer, and JSON only those that are not `omitempty`. */
function readField(message: MessageReader, name: string, field: Field, object: Draft): void {
  const earlier = object[name];
  const value = readValue(message, field.schema, field.protobuf?.boxed ?? false, earlier);
  if (value !== undefined && !countsAsAbsent(field, value)) object[name] = value;
  else if (earlier !== undefined) delete object[name];
}

/** A field may occur many times. Each occurrence adds to the `earlier` list, map or struct, or replaces a scalar. */
function readValue(reader: MessageReader, schema: Schema, boxed = false, earlier?: unknown): unknown {
  switch (schema.type) {
    case "struct":
      return readStruct(reader.message(), schema, isRecord(earlier) ? earlier : {});
    case "map":
      return readMapEntry(reader.message(), schema, boxed, isRecord(earlier) ? earlier : {});
    case "list": {
      const items: unknown[] = Array.isArray(earlier) ? earlier : [];
      return boxed ? readBoxedItems(reader.message(), schema, items) : readItems(reader, schema, items);
    }
    case "any":
      return readAny(reader.message(), schema);
    default:
      return readScalar(reader, schema);
  }
}

function readStruct(message: MessageReader, schema: StructSchema, object: Draft): Draft {
  return readFields(message, layoutOf(schema), object);
}

/** One item, or many if they are integers that the sender packed. */
function readItems(reader: MessageReader, schema: ListSchema, items: unknown[]): unknown[] {
  const holdsIntegers = schema.items.type === "int32" || schema.items.type === "int64";
  if (holdsIntegers && reader.isDelimited) {
    const packed = reader.message();
    while (!packed.atEnd) items.push(readValue(packed, schema.items));
  } else {
    items.push(readValue(reader, schema.items) ?? null);
  }
  return items;
}

function readBoxedItems(box: MessageReader, schema: ListSchema, items: unknown[]): unknown[] {
  box.read({ 1: () => readItems(box, schema, items) });
  return items;
}

function readMapEntry(entry: MessageReader, schema: MapSchema, boxed: boolean, map: Draft): Draft {
  let key = "";
  let value: unknown;
  entry.read({
    1: () => (key = entry.text()),
    2: () => (value = readValue(entry, schema.values, boxed)),
  });
  setOwn(map, key, value ?? zeroValue(schema.values));
  return map;
}

/** The unions in a CRD's schema have a field for each variant: the boolean before the struct, a list after it. */
function readAny(message: MessageReader, { variants }: AnySchema): unknown {
  const [struct, other] = variants ?? [];
  if (struct === undefined || other === undefined) return readEmbeddedJson(message);
  const isBoolean = other.type === "boolean";
  let structValue: unknown;
  let otherValue: unknown = isBoolean ? false : undefined;
  message.read({
    [isBoolean ? 2 : 1]: () => (structValue = readValue(message, struct)),
    [isBoolean ? 1 : 2]: () => (otherValue = readValue(message, other, false, otherValue)),
  });
  return structValue ?? otherValue;
}
