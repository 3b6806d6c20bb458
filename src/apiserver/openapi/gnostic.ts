/**
 * Writes an OpenAPI v2 document as the protobuf message `openapi.v2.Document` of the gnostic project, the only form in
 * which client-go asks for it. Each message is a table from JSON members to encoders, which hold the field numbers.
 */
import { stringifyJson } from "../../api/json.ts";
import { MessageWriter } from "../../api/protobuf/writer.ts";
import { isList, isRecord, type JsonRecord, own, valueAt } from "../../api/values.ts";

/** Writes a JSON value as fields of the message that is being written. */
type Encoder = (writer: MessageWriter, value: unknown) => void;

function text(number: number): Encoder {
  return (writer, value) => writer.text(number, String(value));
}

/** Booleans too. */
function integer(number: number): Encoder {
  return (writer, value) => writer.integer(number, typeof value === "bigint" ? value : Number(value));
}

function double(number: number): Encoder {
  return (writer, value) => writer.double(number, Number(value));
}

function nested(number: number, encode: Encoder): Encoder {
  return (writer, value) => writer.message(number, () => encode(writer, value));
}

function repeated(encode: Encoder): Encoder {
  return (writer, value) => {
    for (const item of isList(value) ? value : []) encode(writer, item);
  };
}

/** Free-form values travel as YAML text, which JSON is. */
const any: Encoder = (writer, value) => writer.text(2, stringifyJson(value));

/** An object with arbitrary keys is a repeated pair of name and value. */
function pairs(number: number, encode: Encoder, includes: (name: string) => boolean = () => true): Encoder {
  return (writer, record) => {
    for (const [name, value] of isRecord(record) ? Object.entries(record) : []) {
      if (value === undefined || !includes(name)) continue;
      writer.message(number, () => {
        writer.text(1, name);
        writer.message(2, () => encode(writer, value));
      });
    }
  };
}

function members(encoders: Readonly<Record<string, Encoder>>, extensionsNumber?: number): Encoder {
  const extensions = extensionsNumber && pairs(extensionsNumber, any, (name) => name.startsWith("x-"));
  return (writer, record) => {
    for (const [name, value] of isRecord(record) ? Object.entries(record) : []) {
      if (value !== undefined && value !== null) own(encoders, name)?.(writer, value);
    }
    if (extensions) extensions(writer, record);
  };
}

/** Lets the table below refer to itself. */
const schema: Encoder = (writer, value) => schemaMembers(writer, value);
const schemaOrBoolean: Encoder = (writer, value) => (isRecord(value) ? nested(1, schema) : integer(2))(writer, value);

const schemaMembers: Encoder = members(
  {
    $ref: text(1),
    format: text(2),
    title: text(3),
    description: text(4),
    multipleOf: double(6),
    maximum: double(7),
    exclusiveMaximum: integer(8),
    minimum: double(9),
    exclusiveMinimum: integer(10),
    maxLength: integer(11),
    minLength: integer(12),
    pattern: text(13),
    maxItems: integer(14),
    minItems: integer(15),
    uniqueItems: integer(16),
    maxProperties: integer(17),
    minProperties: integer(18),
    required: repeated(text(19)),
    enum: repeated(nested(20, any)),
    additionalProperties: nested(21, schemaOrBoolean),
    type: nested(22, text(1)),
    items: nested(23, nested(1, schema)),
    properties: nested(25, pairs(1, schema)),
  },
  31,
);

const PLAIN_PARAMETER = { required: integer(1), in: text(2), description: text(3), name: text(4) };
const PARAMETER_BY_PLACE: Readonly<Record<string, Encoder>> = {
  body: nested(1, members({ name: text(2), in: text(3), required: integer(4), schema: nested(5, schema) })),
  query: nested(2, nested(3, members({ ...PLAIN_PARAMETER, type: text(6) }))),
  path: nested(2, nested(4, members({ ...PLAIN_PARAMETER, type: text(5) }))),
};
const parameter: Encoder = nested(1, (writer, value) => {
  own(PARAMETER_BY_PLACE, String(valueAt(value, ["in"])))?.(writer, value);
});

const response: Encoder = nested(1, members({ description: text(1), schema: nested(2, nested(1, schema)) }));

const operation: Encoder = members(
  {
    tags: repeated(text(1)),
    operationId: text(5),
    produces: repeated(text(6)),
    consumes: repeated(text(7)),
    parameters: repeated(nested(8, parameter)),
    responses: nested(9, pairs(1, response)),
    schemes: repeated(text(10)),
  },
  13,
);

const pathItem: Encoder = members({
  get: nested(2, operation),
  put: nested(3, operation),
  post: nested(4, operation),
  delete: nested(5, operation),
  options: nested(6, operation),
  head: nested(7, operation),
  patch: nested(8, operation),
  parameters: repeated(nested(9, parameter)),
});

const apiKeyScheme: Encoder = nested(2, members({ type: text(1), name: text(2), in: text(3) }));

const document: Encoder = members({
  swagger: text(1),
  info: nested(2, members({ title: text(1), version: text(2) })),
  paths: nested(8, pairs(2, pathItem)),
  definitions: nested(9, pairs(1, schema)),
  security: repeated(nested(12, pairs(1, repeated(text(1))))),
  securityDefinitions: nested(13, pairs(1, apiKeyScheme)),
});

export function encodeGnostic(v2Document: JsonRecord): Uint8Array {
  const writer = new MessageWriter();
  document(writer, v2Document);
  return writer.finish();
}
