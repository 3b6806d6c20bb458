// Encodes built-in objects as Kubernetes' protobuf, as client-go does. The product only ever decodes it.
import { parseDurationMs } from "../../src/api/duration.ts";
import { stringifyJson } from "../../src/api/json.ts";
import { MessageWriter } from "../../src/api/protobuf/writer.ts";
import { builtinSchema } from "../../src/api/schema/builtin.ts";
import { isRecord } from "../../src/api/values.ts";

export function encodeProtobuf(object, schema = builtinSchema(object.apiVersion, object.kind)) {
  return envelope(object.apiVersion, object.kind, (writer) => writeStruct(writer, schema, object));
}

export function envelope(apiVersion, kind, writeBody) {
  const writer = new MessageWriter();
  writer.message(1, () => {
    writer.text(1, apiVersion);
    writer.text(2, kind);
  });
  writer.message(2, () => writeBody(writer));
  return Buffer.concat([Buffer.from("k8s\0"), writer.finish()]);
}

function writeStruct(writer, struct, object) {
  for (const [name, { schema, protobuf }] of struct.fields) {
    const value = object[name];
    if (protobuf === undefined || value === undefined || value === null) continue;
    const writeWithin = ([number, ...inner]) => {
      if (inner.length > 0) writer.message(number, () => writeWithin(inner));
      else writeValue(writer, number, schema, value, protobuf.boxed);
    };
    writeWithin(protobuf.numbers);
  }
}

function writeValue(writer, number, schema, value, boxed = false) {
  switch (schema.type) {
    case "string":
      return writer.text(number, value);
    case "bytes":
      return writer.text(number, value, "base64");
    case "boolean":
      return writer.integer(number, Number(value));
    case "int32":
    case "int64":
      return writer.integer(number, value);
    case "number":
      return writer.double(number, value);
    case "list":
      if (boxed) return writer.message(number, () => writeValue(writer, 1, schema, value));
      for (const item of value) writeValue(writer, number, schema.items, item);
      return;
    case "map":
      for (const [key, entry] of Object.entries(value)) {
        writer.message(number, () => {
          writer.text(1, key);
          writeValue(writer, 2, schema.values, entry, boxed);
        });
      }
      return;
    default:
      return writer.message(number, () => writeMessage(writer, schema, value));
  }
}

function writeMessage(writer, schema, value) {
  switch (schema.type) {
    case "struct":
      return writeStruct(writer, schema, value);
    case "quantity":
      return writer.text(1, String(value));
    case "duration":
      return writer.integer(1, Math.round(parseDurationMs(value) * 1e6));
    case "int-or-string":
      writer.integer(1, typeof value === "string" ? 1 : 0);
      return typeof value === "string" ? writer.text(3, value) : writer.integer(2, value);
    case "time":
    case "micro-time":
      writer.integer(1, Math.floor(Date.parse(value) / 1000));
      return writer.integer(2, Math.round(Number(value.match(/\.\d+/)?.[0] ?? 0) * 1e9));
    default:
      return schema.variants ? writeVariant(writer, schema.variants, value) : writer.text(1, stringifyJson(value));
  }
}

function writeVariant(writer, [struct, other], value) {
  const [structNumber, otherNumber] = other.type === "boolean" ? [2, 1] : [1, 2];
  if (isRecord(value)) writeValue(writer, structNumber, struct, value);
  else writeValue(writer, otherNumber, other, value);
}
