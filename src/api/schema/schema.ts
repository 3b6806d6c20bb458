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
};

/** Any JSON. Apply treats it as one value if `atomic`; otherwise its objects are divisible and its lists are not. */
export type AnySchema = { readonly type: "any"; readonly atomic?: boolean };

export type Field = {
  readonly schema: Schema;
  /** The value that an absent list key stands for, such as `TCP` for a port's protocol. */
  readonly default?: unknown;
};
