/**
 * The one description of an object's shape. Built-in kinds get theirs from the generated table, custom resources
 * from their definition; decoding, patches, apply and OpenAPI all read it.
 */
export type Schema = ScalarSchema | ListSchema | MapSchema | StructSchema | AnySchema;

export type ScalarSchema = {
  readonly type:
    | "string"
    | "boolean"
    | "int32"
    | "int64"
    | "number"
    | "bytes"
    | "time"
    | "micro-time"
    | "duration"
    | "quantity"
    | "int-or-string";
  /** Published in OpenAPI. Refusing other values is left to the kind's validation. */
  readonly enum?: readonly string[];
};

export type ListSchema = {
  readonly type: "list";
  readonly items: Schema;
  /** How server-side apply divides the list between its managers. */
  readonly listType: "atomic" | "set" | "map";
  /** The fields that identify an item, when `listType` is `map`. */
  readonly keys?: readonly string[];
  /** Whether a strategic-merge patch merges the list, and on which field of its items. */
  readonly patchMerges?: boolean;
  readonly patchMergeKey?: string;
};

export type MapSchema = { readonly type: "map"; readonly values: Schema; readonly atomic?: boolean };

export type StructSchema = {
  readonly type: "struct";
  /** The OpenAPI name of a built-in type, such as `io.k8s.api.core.v1.Pod`. */
  readonly name?: string;
  readonly fields: ReadonlyMap<string, Field>;
  /** The schema of fields that are not listed. Without it they are unknown. */
  readonly others?: Schema;
  readonly atomic?: boolean;
  readonly description?: string;
  /** Published as `x-kubernetes-unions`, and not otherwise used. */
  readonly unions?: unknown;
};

/** Any JSON. Apply treats it as one value if `atomic`; otherwise its objects are divisible and its lists are not. */
export type AnySchema = {
  readonly type: "any";
  readonly atomic?: boolean;
  /** The OpenAPI name of a built-in type that holds free-form JSON, such as `RawExtension`. */
  readonly name?: string;
  /** If given, the value must fit the variant that has its JSON type: a struct, a list or a boolean. */
  readonly variants?: readonly Schema[];
};

export type Field = {
  readonly schema: Schema;
  /** The value that an absent list key stands for, such as `TCP` for a port's protocol. */
  readonly default?: unknown;
  /**
   * What stands for an absent or empty value, as Go's JSON encoder has it: nothing (`omit`), the type's zero value
   * (`zero`) or `null`. Without this, absent stays absent and empty stays empty, as with a Go pointer.
   */
  readonly whenEmpty?: "omit" | "zero" | "null";
  /** Published in OpenAPI. Refusing an object without the field is left to the kind's validation. */
  readonly required?: boolean;
  /** How a strategic-merge patch treats the field, beyond `ListSchema.patchMerges`. */
  readonly patchStrategy?: "retainKeys" | "replace";
  readonly description?: string;
  readonly protobuf?: ProtobufField;
};

export type ProtobufField = {
  /** The field's number, after the numbers of any messages around it that JSON inlines. */
  readonly numbers: readonly number[];
  /** Whether the field's list, or each list in its map, is wrapped in a message of its own. */
  readonly boxed: boolean;
};
