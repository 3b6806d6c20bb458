import type { CustomResourceDefinitionVersion, JSONSchemaProps } from "../../api/types/apiextensions-v1.ts";
import { isList, isRecord, own } from "../../api/values.ts";

/** One level of a definition's OpenAPI schema. */
export type SchemaNode = JSONSchemaProps;

export const EMBEDDED = "x-kubernetes-embedded-resource";
export const INT_OR_STRING = "x-kubernetes-int-or-string";
export const LIST_KEYS = "x-kubernetes-list-map-keys";
export const LIST_TYPE = "x-kubernetes-list-type";
export const MAP_TYPE = "x-kubernetes-map-type";
export const PRESERVES = "x-kubernetes-preserve-unknown-fields";
export const RULES = "x-kubernetes-validations";

/** The fields that a whole or embedded resource has, whatever its schema says. */
export const OBJECT_FIELDS: readonly string[] = ["apiVersion", "kind", "metadata"];

export function schemaOfVersion({ schema }: CustomResourceDefinitionVersion): SchemaNode {
  return schema?.openAPIV3Schema ?? { type: "object", [PRESERVES]: true };
}

export function itemsOf(node: SchemaNode | undefined): SchemaNode | undefined {
  const items = node?.items;
  return isList(items) ? undefined : items;
}

/** The schema of a map's values. */
export function valuesOf(node: SchemaNode | undefined): SchemaNode | undefined {
  const values = node?.additionalProperties;
  return isRecord(values) ? values : undefined;
}

/** The schema of an object's field or a map's entry. */
export function childOf(node: SchemaNode | undefined, key: string): SchemaNode | undefined {
  return own(node?.properties, key) ?? valuesOf(node);
}

export function childrenOf(node: SchemaNode): SchemaNode[] {
  return [...Object.values(node.properties ?? {}), itemsOf(node), valuesOf(node)].filter((each) => each !== undefined);
}

/** Makes a remembered test of whether a schema matches at any depth, so that a walk can skip those that do not. */
export function anywhere(matches: (node: SchemaNode) => boolean): (node: SchemaNode) => boolean {
  const answers = new WeakMap<SchemaNode, boolean>();
  const test = (node: SchemaNode): boolean => {
    const answer = answers.get(node) ?? (matches(node) || childrenOf(node).some(test));
    answers.set(node, answer);
    return answer;
  };
  return test;
}

/** `.spec.replicas` as `["spec", "replicas"]`. */
export function splitSimplePath(path: string): string[] {
  return path.replace(/^\./, "").split(".");
}
