import { findNamedSchema, namedSchema } from "../../api/schema/builtin.ts";
import { zeroValue } from "../../api/schema/empty.ts";
import type { Field, ListSchema, ScalarSchema, Schema, StructSchema } from "../../api/schema/schema.ts";
import type { JsonRecord } from "../../api/values.ts";
import { publishCustomSchema } from "./custom-schema.ts";
import type { Describe } from "./descriptions.ts";
import type { Dialect, GroupVersionKind, PublishedResource } from "./published.ts";

const META = "io.k8s.apimachinery.pkg.apis.meta.v1";
const REFERENCE_PREFIXES: Readonly<Record<Dialect, string>> = { v2: "#/definitions/", v3: "#/components/schemas/" };

/** A scalar that has a `name` gets a definition of its own. `v3` replaces `type` in that dialect. */
type ScalarForm = { readonly type: string; readonly format?: string; readonly name?: string; readonly v3?: string[] };

const SCALAR_FORMS: Readonly<Record<ScalarSchema["type"], ScalarForm>> = {
  string: { type: "string" },
  boolean: { type: "boolean" },
  int32: { type: "integer", format: "int32" },
  int64: { type: "integer", format: "int64" },
  number: { type: "number", format: "double" },
  bytes: { type: "string", format: "byte" },
  time: { type: "string", format: "date-time", name: `${META}.Time` },
  "micro-time": { type: "string", format: "date-time", name: `${META}.MicroTime` },
  duration: { type: "string", name: `${META}.Duration` },
  quantity: { type: "string", name: "io.k8s.apimachinery.pkg.api.resource.Quantity", v3: ["string", "number"] },
  "int-or-string": {
    type: "string",
    format: "int-or-string",
    name: "io.k8s.apimachinery.pkg.util.intstr.IntOrString",
    v3: ["integer", "string"],
  },
};

const TYPES_WITH_A_DEFAULT: ReadonlySet<Schema["type"]> = new Set(["string", "boolean", "int32", "int64", "number"]);

/**
 * The named schemas of one document. Each method gives a reference, and defines what it refers to and all that that
 * needs. Members that are undefined are left for JSON encoding to drop.
 */
export class Definitions {
  readonly #dialect: Dialect;
  readonly #describe: Describe;
  readonly #byName = new Map<string, JsonRecord>();

  constructor(dialect: Dialect, describe: Describe) {
    this.#dialect = dialect;
    this.#describe = describe;
  }

  all(): JsonRecord {
    return Object.fromEntries([...this.#byName].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  resource(resource: PublishedResource): JsonRecord {
    const { type, schema, customSchema } = resource;
    if (customSchema === undefined) return this.kind(type, schema);
    const definition = publishCustomSchema(customSchema, this.#dialect, this.#objectFields("ObjectMeta"));
    return this.#define(definitionName(resource), () => withKind(definition, type));
  }

  /** A type that clients look up by its group, version and kind. */
  kind(id: GroupVersionKind, schema: StructSchema): JsonRecord {
    const name = definitionName({ type: id, schema });
    const reference = this.#define(name, () => this.#struct(schema));
    // It may have been defined already, as a part of something else.
    this.#byName.set(name, withKind(this.#byName.get(name), id));
    return reference;
  }

  list(resource: PublishedResource): JsonRecord {
    const { type, listKind = `${type.kind}List` } = resource;
    const name = definitionName(resource).slice(0, -type.kind.length) + listKind;
    const items = { type: "array", items: this.resource(resource) };
    const definition = {
      description: `A list of ${type.kind} objects.`,
      type: "object",
      required: ["items"],
      properties: { ...this.#objectFields("ListMeta"), items },
    };
    return this.#define(name, () => withKind(definition, { ...type, kind: listKind }));
  }

  metaKind(kind: string): JsonRecord {
    return this.kind({ group: "", version: "v1", kind }, namedSchema(`${META}.${kind}`));
  }

  patch(): JsonRecord {
    return this.#define(`${META}.Patch`, () => ({ type: "object" }));
  }

  /** The three fields that every object and every list starts with. */
  #objectFields(metadataType: "ObjectMeta" | "ListMeta"): JsonRecord {
    return {
      apiVersion: { description: "The API group and version in which this object is written.", type: "string" },
      kind: { description: "What sort of object this is.", type: "string" },
      metadata: this.#property(undefined, "metadata", { schema: namedSchema(`${META}.${metadataType}`) }),
    };
  }

  #define(name: string, build: () => JsonRecord): JsonRecord {
    if (!this.#byName.has(name)) {
      // A type may hold itself, so its name is taken before its fields are visited.
      this.#byName.set(name, {});
      this.#byName.set(name, build());
    }
    return { $ref: REFERENCE_PREFIXES[this.#dialect] + name };
  }

  #schema(schema: Schema): JsonRecord {
    switch (schema.type) {
      case "struct":
        return schema.name === undefined ? this.#struct(schema) : this.#namedStruct(schema.name, schema);
      case "list":
        return this.#list(schema);
      case "map":
        return { type: "object", additionalProperties: this.#element(schema.values), ...mapType(schema.atomic) };
      case "any":
        if (schema.name === undefined) return { "x-kubernetes-preserve-unknown-fields": true };
        return this.#define(schema.name, () => (schema.atomic ? { type: "object" } : {}));
      default:
        return this.#scalar(schema);
    }
  }

  /** A field may hold a copy of a built-in type that differs in whether it is atomic. */
  #namedStruct(name: string, schema: StructSchema): JsonRecord {
    const original = findNamedSchema(name) ?? schema;
    const reference = this.#define(name, () => this.#struct(original));
    if (original.atomic === schema.atomic) return reference;
    return { ...reference, "x-kubernetes-map-type": schema.atomic ? "atomic" : "granular" };
  }

  #struct(schema: StructSchema): JsonRecord {
    const fields = [...schema.fields].sort(([a], [b]) => (a < b ? -1 : 1));
    const properties = fields.map(([name, field]) => [name, this.#property(schema.name, name, field)]);
    const isKind = schema.fields.has("apiVersion") && schema.fields.has("metadata");
    const required = [...schema.fields].filter(([, field]) => field.required).map(([name]) => name);
    return {
      // Other structs lend their text to the fields that hold them, and kubectl explain would print it twice.
      description: isKind ? this.#description(schema) : schema.description,
      type: "object",
      required: required.length > 0 ? required : undefined,
      properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
      "x-kubernetes-preserve-unknown-fields": schema.others === undefined ? undefined : true,
      "x-kubernetes-unions": schema.unions,
      ...mapType(schema.atomic),
    };
  }

  #property(owner: string | undefined, name: string, field: Field): JsonRecord {
    const { schema } = field;
    const merges = schema.type === "list" && schema.patchMerges;
    const strategies = [merges ? "merge" : undefined, field.patchStrategy].filter(Boolean);
    const ownDescription = field.description ?? (owner === undefined ? undefined : this.#describe(owner, name));
    const isValueStruct = schema.type === "struct" && field.whenEmpty === "zero";
    return this.#annotated(this.#schema(schema), {
      description: ownDescription ?? this.#description(schema),
      default: isValueStruct ? {} : field.default,
      "x-kubernetes-patch-strategy": strategies.length > 0 ? strategies.join() : undefined,
    });
  }

  #list(schema: ListSchema): JsonRecord {
    return {
      type: "array",
      items: this.#element(schema.items),
      "x-kubernetes-list-type": schema.listType,
      "x-kubernetes-list-map-keys": schema.keys,
      "x-kubernetes-patch-merge-key": schema.patchMergeKey,
    };
  }

  /** A list's item or a map's value, whose default is what `null` there is read as. */
  #element(schema: Schema): JsonRecord {
    const scalarDefault = TYPES_WITH_A_DEFAULT.has(schema.type) ? zeroValue(schema) : undefined;
    return this.#annotated(this.#schema(schema), { default: schema.type === "struct" ? {} : scalarDefault });
  }

  #scalar(schema: ScalarSchema): JsonRecord {
    const { type, format, name, v3 } = SCALAR_FORMS[schema.type];
    if (name === undefined) return { type, format, enum: schema.enum };
    const alternatives = this.#dialect === "v3" ? v3?.map((alternative) => ({ type: alternative })) : undefined;
    return this.#define(name, () => (alternatives === undefined ? { type, format } : { format, oneOf: alternatives }));
  }

  /** Kubernetes publishes no defaults in v2. In v3 nothing may stand beside `$ref`, so `allOf` holds it instead. */
  #annotated(schema: JsonRecord, annotations: JsonRecord): JsonRecord {
    if (this.#dialect === "v2") return { ...schema, ...annotations, default: undefined };
    const { $ref, ...rest }: JsonRecord = { ...schema, ...annotations };
    if ($ref === undefined) return rest;
    return Object.values(rest).every((value) => value === undefined) ? { $ref } : { ...rest, allOf: [{ $ref }] };
  }

  #description(schema: Schema): string | undefined {
    if (schema.type !== "struct") return undefined;
    return schema.description ?? (schema.name === undefined ? undefined : this.#describe(schema.name));
  }
}

/** A kind that is not built in is named for its group in reverse, such as `com.example.v1.Widget`. */
function definitionName({ type, schema }: { type: GroupVersionKind; schema: StructSchema }): string {
  return schema.name ?? [...type.group.split(".").reverse(), type.version, type.kind].join(".");
}

function withKind(definition: JsonRecord | undefined, { group, version, kind }: GroupVersionKind): JsonRecord {
  return { ...definition, "x-kubernetes-group-version-kind": [{ group, kind, version }] };
}

function mapType(atomic: boolean | undefined): JsonRecord {
  return atomic ? { "x-kubernetes-map-type": "atomic" } : {};
}
