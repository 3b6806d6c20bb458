/**
 * Protobuf messages described by small tables, for the few gRPC services that Flotilla calls.
 * A table lists just the fields that matter; the others are skipped.
 *
 *   const Mount = message({ hostPath: [2, string], readonly: [3, boolean] });
 */
import { MessageReader } from "../protobuf/reader.ts";
import { type Int64, setOwn } from "../values.ts";
import { MessageWriter } from "./writer.ts";

/** How one field is read as `Out` and written from `In`. */
export type FieldType<Out, In = Out> = {
  /** What an absent field reads as. */
  empty(): Out;
  /** `soFar` is what earlier occurrences of the field gave. */
  read(reader: MessageReader, soFar: Out): Out;
  write(writer: MessageWriter, field: number, value: In): void;
};

export type MessageType<Out, In> = FieldType<Out, In> & {
  encode(value: In): Buffer;
  decode(bytes: Buffer): Out;
};

type AnyField = FieldType<unknown>;
type Table = Readonly<Record<string, readonly [number, AnyField]>>;

export type Decoded<Type extends AnyField> = ReturnType<Type["empty"]>;
export type Encodable<Type extends AnyField> = Parameters<Type["write"]>[2];
type DecodedTable<T extends Table> = { readonly [Name in keyof T]: Decoded<T[Name][1]> };
type EncodableTable<T extends Table> = { readonly [Name in keyof T]?: Encodable<T[Name][1]> };

export const string: FieldType<string> = {
  empty: () => "",
  read: (reader) => reader.text(),
  write: (writer, field, value) => writer.delimited(field, Buffer.from(value)),
};

export const bytes: FieldType<Buffer, Uint8Array> = {
  empty: () => Buffer.alloc(0),
  read: (reader) => reader.bytes(),
  write: (writer, field, value) => writer.delimited(field, value),
};

export const boolean: FieldType<boolean> = {
  empty: () => false,
  read: (reader) => reader.boolean(),
  write: (writer, field, value) => writer.integer(field, value ? 1 : 0),
};

/** Exact at any size, for ids. */
export const int64: FieldType<Int64> = {
  empty: () => 0,
  read: (reader) => reader.int64(),
  write: (writer, field, value) => writer.integer(field, value),
};

/** Any of the integer types, read as a number: exact up to 2^53, and the nearest double beyond. */
export const integer: FieldType<number, Int64> = {
  empty: () => 0,
  read: (reader) => Number(reader.int64()),
  write: int64.write,
};

/** The names stand in the order of their numbers. A number that is not listed reads as the last name. */
export function enumeration<const Name extends string>(first: Name, ...others: Name[]): FieldType<Name> {
  const names = [first, ...others];
  return {
    empty: () => first,
    read: (reader) => names[reader.int32()] ?? others.at(-1) ?? first,
    write: (writer, field, value) => writer.integer(field, names.indexOf(value)),
  };
}

/** Reads as undefined when absent, instead of as the type's zero. */
export function optional<Out, In>(type: FieldType<Out, In>): FieldType<Out | undefined, In> {
  return { empty: () => undefined, read: (reader) => type.read(reader, type.empty()), write: type.write };
}

/** Packed numbers are not read; no service that we call sends them. */
export function repeated<Out, In>(type: FieldType<Out, In>): FieldType<Out[], readonly In[]> {
  return {
    empty: () => [],
    read(reader, items) {
      items.push(type.read(reader, type.empty()));
      return items;
    },
    write(writer, field, items) {
      for (const item of items) type.write(writer, field, item);
    },
  };
}

export function message<const T extends Table>(table: T): MessageType<DecodedTable<T>, EncodableTable<T>> {
  const fields = Object.entries(table).map(([name, [number, type]]) => ({ name, number, type }));
  const byNumber = new Map(fields.map((field) => [field.number, field]));
  const isComplete = (values: object): values is DecodedTable<T> => fields.every(({ name }) => name in values);

  function readFields(reader: MessageReader): DecodedTable<T> {
    const values: Record<string, unknown> = {};
    for (const { name, type } of fields) values[name] = type.empty();
    while (!reader.atEnd) {
      const field = byNumber.get(reader.nextField());
      if (field === undefined) reader.skip();
      else values[field.name] = field.type.read(reader, values[field.name]);
    }
    if (!isComplete(values)) throw new TypeError("a decoded message lacks a field of its table");
    return values;
  }

  /** A zero is written if it is given, which is how the member of a `oneof` is chosen. */
  function encode(values: Readonly<Record<string, unknown>>): Buffer {
    const writer = new MessageWriter();
    for (const { name, number, type } of fields) {
      if (values[name] !== undefined) type.write(writer, number, values[name]);
    }
    return writer.finish();
  }

  return {
    encode,
    decode: (encoded) => readFields(new MessageReader(encoded)),
    empty: () => readFields(new MessageReader(Buffer.alloc(0))),
    read: (reader) => readFields(reader.message()),
    write: (writer, field, values) => writer.delimited(field, encode(values)),
  };
}

/** A message whose one field is number 1, such as `Int64Value`, seen as that field's value. */
export function wrapped<Out, In>(type: FieldType<Out, In>): FieldType<Out | undefined, In> {
  return {
    empty: () => undefined,
    read(reader) {
      const inner = reader.message();
      let value = type.empty();
      inner.read({ 1: () => (value = type.read(inner, value)) });
      return value;
    },
    write(writer, field, value) {
      const inner = new MessageWriter();
      type.write(inner, 1, value);
      writer.delimited(field, inner.finish());
    },
  };
}

const MapEntry = message({ key: [1, string], value: [2, string] });

export const stringMap: FieldType<Record<string, string>, Readonly<Record<string, string>>> = {
  empty: () => ({}),
  read(reader, entries) {
    const { key, value } = MapEntry.read(reader, MapEntry.empty());
    setOwn(entries, key, value);
    return entries;
  },
  write(writer, field, entries) {
    for (const [key, value] of Object.entries(entries)) MapEntry.write(writer, field, { key, value });
  },
};

export type Method<Request, Response> = {
  /** Such as `/runtime.v1.RuntimeService/Version`. */
  readonly path: string;
  encode(request: Request): Buffer;
  decode(response: Buffer): Response;
};

export function method<Request, Response>(
  path: string,
  request: { encode(request: Request): Buffer },
  response: { decode(response: Buffer): Response },
): Method<Request, Response> {
  return { path, encode: request.encode, decode: response.decode };
}
