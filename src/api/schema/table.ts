/**
 * Reads the generated table. A type is a header row and then a row for each field, such as
 *
 *     ports []io.k8s.api.core.v1.ContainerPort number=6 empty=omit list=map keys=containerPort,protocol
 *
 * which gives a name, a type (`[]` for a list, `{}` for a map) and options. Rows are plain strings so that start-up
 * pays for none of them: a type's rows are parsed when its fields are first asked for.
 */
import table from "../generated/schemas.json" with { type: "json" };
import { own } from "../values.ts";
import type { AnySchema, Field, ListSchema, ScalarSchema, Schema, StructSchema } from "./schema.ts";

type Options = ReadonlyMap<string, string>;

const KINDS: Readonly<Record<string, string>> = table.kinds;
const TYPES: Readonly<Record<string, readonly string[]>> = table.types;

const EXTENSIONS = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1";
const SCALAR_TYPES: readonly ScalarSchema["type"][] = [
  "string",
  "boolean",
  "int32",
  "int64",
  "number",
  "bytes",
  "time",
  "micro-time",
  "duration",
  "quantity",
  "int-or-string",
];
const LIST_TYPES: readonly ListSchema["listType"][] = ["atomic", "set", "map"];
const EMPTY_FORMS: readonly Field["whenEmpty"][] = ["omit", "zero", "null"];
const PATCH_STRATEGIES = ["retainKeys", "replace"] as const;

/** At most one entry for each type in the table. Schemas never change, so clusters can share them. */
const structs = new Map<string, StructSchema>();

export function typeNameOfKind(apiVersion: string, kind: string): string | undefined {
  return own(KINDS, `${apiVersion}/${kind}`);
}

export function hasType(name: string): boolean {
  return Object.hasOwn(TYPES, name);
}

/** A class, because objects that each had a getter of their own would slow down every walk over a schema. */
class TableStruct implements StructSchema {
  readonly type = "struct";
  readonly name: string;
  readonly atomic: boolean;
  readonly unions: unknown;
  readonly #rows: readonly string[];
  #fields: ReadonlyMap<string, Field> | undefined;

  constructor(name: string, overrides: Options = new Map()) {
    const [header, ...rows] = own(TYPES, name) ?? [];
    if (header === undefined) throw new Error(`the schema table has no type ${name}`);
    const options = parseOptions(header.split(" "));
    this.name = name;
    this.atomic = (overrides.get("map") ?? options.get("map")) === "atomic";
    this.unions = jsonOption(options, "unions");
    this.#rows = rows;
  }

  get fields(): ReadonlyMap<string, Field> {
    this.#fields ??= new Map(this.#rows.map(parseField));
    return this.#fields;
  }
}

export function structNamed(name: string): StructSchema {
  const cached = structs.get(name);
  if (cached !== undefined) return cached;
  const schema = new TableStruct(name);
  structs.set(name, schema);
  return schema;
}

function parseOptions(words: readonly string[]): Options {
  return new Map(
    words.map((word) => {
      const equals = word.indexOf("=");
      return equals === -1 ? [word, ""] : [word.slice(0, equals), word.slice(equals + 1)];
    }),
  );
}

function jsonOption(options: Options, key: string): unknown {
  const text = options.get(key);
  return text === undefined ? undefined : JSON.parse(text);
}

function parseField(row: string): [string, Field] {
  const [name = "", type = "", ...words] = row.split(" ");
  const options = parseOptions(words);
  const numbers = options.get("number")?.split(".").map(Number);
  const field: Field = {
    schema: parseType(type, options),
    default: jsonOption(options, "default"),
    whenEmpty: EMPTY_FORMS.find((form) => form === options.get("empty")),
    required: options.has("required"),
    patchStrategy: PATCH_STRATEGIES.find((strategy) => options.get("patch")?.includes(strategy)),
    protobuf: numbers && { numbers, boxed: options.has("boxed") },
  };
  return [name, field];
}

function parseType(type: string, options: Options): Schema {
  if (type.startsWith("[]")) {
    return {
      type: "list",
      items: parseElement(type, options),
      listType: LIST_TYPES.find((listType) => listType === options.get("list")) ?? "atomic",
      keys: options.get("keys")?.split(","),
      patchMerges: options.get("patch")?.includes("merge") ?? false,
      patchMergeKey: options.get("mergeKey"),
    };
  }
  if (type.startsWith("{}")) {
    return { type: "map", values: parseElement(type, options), atomic: options.get("map") === "atomic" };
  }
  const scalar = SCALAR_TYPES.find((candidate) => candidate === type);
  if (scalar !== undefined) return { type: scalar, enum: options.get("enum")?.split("|").map(decodeURIComponent) };
  const freeForm = freeFormSchema(type);
  if (freeForm !== undefined) return freeForm;
  // A field may overrule its type: a PersistentVolume's claimRef is divisible, though other references are not.
  return options.has("map") ? new TableStruct(type, options) : structNamed(type);
}

/** Of a list's or map's options, only `enum` is about what it holds. */
function parseElement(type: string, options: Options): Schema {
  return parseType(type.slice(2), new Map([...options].filter(([key]) => key === "enum")));
}

function freeFormSchema(type: string): AnySchema | undefined {
  switch (type) {
    case "RawExtension":
      return { type: "any", atomic: true, name: "io.k8s.apimachinery.pkg.runtime.RawExtension" };
    case "FieldsV1":
      return { type: "any", atomic: true, name: "io.k8s.apimachinery.pkg.apis.meta.v1.FieldsV1" };
    case "JSON":
      return { type: "any", name: `${EXTENSIONS}.JSON` };
    case "JSONSchemaPropsOrBool":
      return jsonSchemaOr(type, { type: "boolean" });
    case "JSONSchemaPropsOrArray":
      return jsonSchemaOr(type, parseType(`[]${EXTENSIONS}.JSONSchemaProps`, new Map()));
    case "JSONSchemaPropsOrStringArray":
      return jsonSchemaOr(type, parseType("[]string", new Map()));
    default:
      return undefined;
  }
}

function jsonSchemaOr(type: string, alternative: Schema): AnySchema {
  const variants = [structNamed(`${EXTENSIONS}.JSONSchemaProps`), alternative];
  return { type: "any", name: `${EXTENSIONS}.${type}`, variants };
}
