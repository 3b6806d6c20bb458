import type { ResourceNames } from "../../api/resource-type.ts";
import type { StructSchema } from "../../api/schema/schema.ts";
import type { JsonRecord } from "../../api/values.ts";

/** What the OpenAPI documents need to know of a resource at one version. */
export type PublishedResource = {
  readonly type: ResourceNames;
  readonly verbs: readonly string[];
  readonly subresources: readonly PublishedSubresource[];
  readonly schema: StructSchema;
  /** A CRD version's openAPIV3Schema, as its author wrote it. */
  readonly customSchema?: JsonRecord;
  /** Whether it takes patches as a custom resource does, even without a `customSchema`. */
  readonly isCustom?: boolean;
  /** Needed only where it is not the kind followed by `List`. */
  readonly listKind?: string;
};

export type PublishedSubresource = {
  readonly name: string;
  readonly verbs: readonly string[];
  /** The built-in kind of its body, where that is not the resource's own. */
  readonly kind?: ResourceNames;
};

export type GroupVersionKind = Pick<ResourceNames, "group" | "version" | "kind">;

export type Dialect = "v2" | "v3";

/** `api/v1` or `apis/apps/v1`. */
export function groupVersionPath({ group, version }: Pick<ResourceNames, "group" | "version">): string {
  return group === "" ? `api/${version}` : `apis/${group}/${version}`;
}
