import type { FieldError } from "../api/field-errors.ts";
import type { KubeObject } from "../api/object.ts";
import type { Verb } from "../api/request.ts";
import type { ResourceNames, ResourceType } from "../api/resource-type.ts";
import type { StructSchema } from "../api/schema/schema.ts";
import type { DeleteOptions } from "../api/types/meta-v1.ts";
import type { JsonRecord } from "../api/values.ts";
import type { Column } from "./columns.ts";
import type { RequestContext, WriteContext } from "./context.ts";
import type { Subresource } from "./subresource.ts";

/** A path of field names, such as `["spec", "replicas"]`. */
export type FieldPath = readonly string[];

/** What becomes of a null that a custom resource's schema does not allow. Validation refuses one that is kept. */
export type Nulls = "drop" | "keep";

/**
 * How one route (the resource itself, or a subresource such as `status`) treats a write. Each hook is pure, apart
 * from its transaction, and returns its argument when it changes nothing. `previous` is undefined on a create.
 */
export type WriteRules<T> = {
  /** Runs after mutating admission: resets and allocates what is the server's to set. */
  prepare?(object: T, previous: T | undefined, context: WriteContext): T;
  /** Returns every problem, so that one edit can fix the manifest. Metadata is checked for all kinds alike. */
  validate?(object: T, previous: T | undefined, context: RequestContext): readonly FieldError[];
  warnings?(object: T, previous: T | undefined): readonly string[];
  /** What this route cannot change, and so never owns in managedFields. The default follows from `status`. */
  readonly unowned?: readonly FieldPath[];
};

export type DeletionRules<T> = {
  /** Seconds for which the object stays, marked, before it goes. Only pods have a grace period. */
  gracePeriodSeconds?(object: T, options: DeleteOptions): number;
  /** Whether something other than `metadata.finalizers` keeps the object, such as a Namespace's own finalizers. */
  isHeld?(object: T): boolean;
  /** Runs on the first delete of an object. It may refuse by throwing, or add finalizers or a phase. */
  begin?(object: T, context: WriteContext): T;
  /** Gives back what the object held, in the write that removes it. */
  release?(object: T, context: WriteContext): void;
  /** What happens to dependents when the request does not say. The default is `Background`. */
  readonly defaultPolicy?: "Orphan";
  /** Whether a completed delete answers with the object instead of a Status. */
  readonly returnsObject?: boolean;
};

/** For a version that is stored as another, or that is adjusted as it is read. */
export type Conversion<T> = {
  toStored(object: T): KubeObject | Promise<KubeObject>;
  /** Keeps the order, and returns an object itself if it needs no change. The results are cached. */
  fromStored(objects: readonly KubeObject[]): readonly T[] | Promise<readonly T[]>;
};

/** For a kind that is answered, not stored, such as a review. It serves just the verbs given here. */
export type Handlers<T> = {
  /** The object has been decoded and defaulted, but `validate` is the handler's to call. */
  create?(object: T, context: RequestContext): unknown;
  /** Serves get and list. The pipeline applies the name and the selectors. */
  list?(context: RequestContext): readonly T[] | Promise<readonly T[]>;
};

/**
 * All that sets one kind apart. Routing, discovery, admission, patches, watches and storage are the pipeline's.
 * A write goes: conform to the schema, `defaults`, mutating admission, `prepare`, `validate`, validating admission.
 */
export type ResourceDefinition<T> = WriteRules<T> & {
  readonly type: ResourceType<T>;
  /** The default is the kind in lower case. */
  readonly singular?: string;
  /** The default is the kind followed by `List`. */
  readonly listKind?: string;
  /** The default is the built-in kind's. */
  readonly schema?: StructSchema;
  /**
   * Present for a custom resource, which takes neither protobuf nor strategic-merge patches, and lists its
   * items with their kind. `conform` prunes in place of the built-in schema walk.
   */
  readonly custom?: {
    readonly openApiSchema: JsonRecord | undefined;
    conform(
      value: unknown,
      known: unknown,
      nulls: Nulls,
    ): { readonly value: unknown; readonly unknownFields: readonly string[] };
  };
  /** The default is every verb. */
  readonly verbs?: readonly Verb[];
  /** Sent as a warning with every request. */
  readonly deprecation?: string;

  /** What is wrong with a name. The default asks for a DNS subdomain. */
  nameProblems?(name: string): readonly string[];
  /** Idempotent. On a create, the name and uid may still be missing. */
  defaults?(object: T): T;
  /** For kinds that count `metadata.generation`: whether this update raises it. Usually `specChanged`. */
  isNewGeneration?(object: T, previous: T): boolean;
  readonly createsOnUpdate?: boolean;
  /** Whether an update without a resourceVersion is refused. */
  readonly requiresResourceVersion?: boolean;

  /**
   * Serves `/status`. Then a create starts from an empty status (unless `keptOnCreate`), an update keeps the old
   * one, and a write to `/status` changes only it and the metadata. All that happens before `prepare`.
   */
  readonly status?: WriteRules<T> & { readonly keptOnCreate?: boolean };
  /** Serves `/scale`. */
  readonly scale?: {
    readonly specReplicas: FieldPath;
    readonly statusReplicas: FieldPath;
    selector(object: T): string | undefined;
  };
  readonly subresources?: Readonly<Record<string, Subresource<T>>>;

  /** The fields that a field selector may name, beside `metadata.name` and `metadata.namespace`. */
  readonly selectable?: Readonly<Record<string, { read(object: T): string }["read"]>>;
  /** All the columns of `kubectl get`. The default is the name and the creation time. */
  readonly columns?: readonly Column<T>[];
  /** A Table row's conditions, which mark a pod as completed. */
  rowConditions?(object: T): readonly JsonRecord[] | undefined;
  readonly deletion?: DeletionRules<T>;

  /** The group, version and plural in which these objects are stored, if not their own. */
  readonly storedAs?: Pick<ResourceNames, "group" | "plural"> & { readonly version?: string };
  readonly conversion?: Conversion<T>;
  readonly handlers?: Handlers<T>;
};

/** A definition as the pipeline sees it. The pipeline hands its hooks only objects of its own kind. */
export type Resource = ResourceDefinition<KubeObject>;

export function defineResource<T extends KubeObject>(definition: ResourceDefinition<T>): Resource {
  return definition;
}
