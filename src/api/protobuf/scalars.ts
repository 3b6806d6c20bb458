// Values that are one scalar in JSON. Several of them are small messages in protobuf.
import { formatDuration } from "../duration.ts";
import { parseJson } from "../json.ts";
import type { ScalarSchema } from "../schema/schema.ts";
import { type MessageReader, malformed } from "./reader.ts";

/** The first and last seconds of the years that have four digits. */
const MIN_SECONDS = -62_167_219_200;
const MAX_SECONDS = 253_402_300_799;
const NANOS_PER_SECOND = 1e9;
const NANOS_PER_MS = 1e6;
const NANOS_PER_MICROSECOND = 1e3;

/** Undefined stands for a time that was never set. */
export function readScalar(reader: MessageReader, { type }: ScalarSchema): unknown {
  switch (type) {
    case "string":
      return reader.text();
    case "bytes":
      return reader.text("base64");
    case "boolean":
      return reader.boolean();
    case "int32":
      return reader.int32();
    case "int64":
      return reader.int64();
    case "number":
      return reader.double();
    case "quantity":
      return readWrappedText(reader.message()) ?? "0";
    case "int-or-string":
      return readIntOrString(reader.message());
    case "duration":
      return readDuration(reader.message());
    case "time":
    case "micro-time":
      return readTime(reader.message(), type === "micro-time");
  }
}

/** A RawExtension, a FieldsV1 or a CRD's JSON: all hold JSON text. */
export function readEmbeddedJson(message: MessageReader): unknown {
  const text = readWrappedText(message);
  return text ? parseJson(text) : undefined;
}

function readWrappedText(message: MessageReader): string | undefined {
  let text: string | undefined;
  message.read({ 1: () => (text = message.text()) });
  return text;
}

function readIntOrString(message: MessageReader): number | string {
  let isString = false;
  let integer = 0;
  let text = "";
  message.read({
    1: () => (isString = message.boolean()),
    2: () => (integer = message.int32()),
    3: () => (text = message.text()),
  });
  return isString ? text : integer;
}

function readDuration(message: MessageReader): string {
  let nanos = 0;
  message.read({ 1: () => (nanos = Number(message.int64())) });
  return formatDuration(nanos / NANOS_PER_MS);
}

function readTime(message: MessageReader, withMicroseconds: boolean): string | undefined {
  if (message.atEnd) return undefined;
  let seconds = 0;
  let nanos = 0;
  message.read({
    1: () => (seconds = Number(message.int64())),
    2: () => (nanos = message.int32()),
  });
  if (seconds < MIN_SECONDS || seconds > MAX_SECONDS) throw malformed("a time is out of range");
  const fraction = withMicroseconds ? microsecondFraction(nanos) : "";
  return new Date(seconds * 1000).toISOString().replace(".000", fraction);
}

function microsecondFraction(nanos: number): string {
  if (nanos < 0 || nanos >= NANOS_PER_SECOND) throw malformed("a time is out of range");
  return `.${String(Math.floor(nanos / NANOS_PER_MICROSECOND)).padStart(6, "0")}`;
}
