import { isRecord } from "./values.ts";

/** How the API names one kind at one version. */
export type ResourceNames = {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
};

/** A resource and the TypeScript type of its objects, such as `Pods` and `Pod`. */
export type ResourceType<T> = ResourceNames & {
  readonly apiVersion: string;
  /** Checks the kind alone. The API server has checked every object that it holds against that kind's schema. */
  is(value: unknown): value is T;
};

export function apiVersionOf(group: string, version: string): string {
  return group === "" ? version : `${group}/${version}`;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** `pods` or `deployments.apps`: the name that is the same at every version. */
export function qualifiedName({ group, plural }: Pick<ResourceNames, "group" | "plural">): string {
  return group === "" ? plural : `${plural}.${group}`;
}

export function resourceType<T>(names: ResourceNames): ResourceType<T> {
  const apiVersion = apiVersionOf(names.group, names.version);
  return {
    ...names,
    apiVersion,
    is: (value): value is T => isRecord(value) && value.kind === names.kind && value.apiVersion === apiVersion,
  };
}

/** Gives an object its type. A mismatch is a bug in the caller or in the server that sent it. */
export function expectType<T>(type: ResourceType<T>, value: unknown): T {
  if (type.is(value)) return value;
  const found = isRecord(value) ? `${value.apiVersion} ${value.kind}` : typeof value;
  throw new TypeError(`expected ${type.apiVersion} ${type.kind}, found ${found}`);
}
