import type { ResourceNames } from "./resource-type.ts";

export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "deletecollection";

export const PATCH_MEDIA_TYPES = {
  json: "application/json-patch+json",
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  apply: "application/apply-patch+yaml",
} as const;

export type PatchType = keyof typeof PATCH_MEDIA_TYPES;

export type ListOptions = {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly resourceVersion?: string;
  readonly resourceVersionMatch?: string;
  readonly limit?: number;
  readonly continue?: string;
  readonly allowWatchBookmarks?: boolean;
  readonly sendInitialEvents?: boolean;
  readonly timeoutSeconds?: number;
};

export type WriteOptions = {
  readonly dryRun?: boolean;
  readonly fieldManager?: string;
  /** Lets an apply take fields from their other managers. */
  readonly force?: boolean;
  readonly fieldValidation?: "Ignore" | "Warn" | "Strict";
};

/** One operation on a resource. It means the same whether it travels as a function call or over HTTP. */
export type ApiRequest = {
  readonly verb: Verb;
  readonly resource: Pick<ResourceNames, "group" | "version" | "plural">;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  /** The object, the patch, or a delete's DeleteOptions. */
  readonly body?: unknown;
  readonly patchType?: PatchType;
  readonly options: ListOptions & WriteOptions;
};

export type WatchEvent<T> =
  | { readonly type: "ADDED" | "MODIFIED" | "DELETED"; readonly object: T }
  | { readonly type: "BOOKMARK"; readonly resourceVersion: string };

export function groupVersionPath({ group, version }: Pick<ResourceNames, "group" | "version">): string {
  return group === "" ? `/api/${version}` : `/apis/${group}/${version}`;
}

export function resourcePath(request: Pick<ApiRequest, "resource" | "namespace" | "name" | "subresource">): string {
  const { resource, namespace, name, subresource } = request;
  const segments = [...(namespace ? ["namespaces", namespace] : []), resource.plural, name, subresource];
  const present = segments.filter((segment) => segment !== undefined);
  return `${groupVersionPath(resource)}/${present.map(encodeURIComponent).join("/")}`;
}
