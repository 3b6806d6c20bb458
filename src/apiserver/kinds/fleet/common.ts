import { type KubeObject, withMetadata } from "../../../api/object.ts";
import { conform } from "../../../api/schema/conform.ts";
import type { StructSchema } from "../../../api/schema/schema.ts";
import { type AnyCondition, findCondition } from "../../../rules/conditions.ts";
import type { Column } from "../../columns.ts";
import type { WriteContext } from "../../context.ts";
import { specChanged } from "../../generation.ts";
import type { Resource } from "../../resource.ts";

/** Karmada serves these kinds as custom resources, and clients expect their lists and patches to behave as such. */
export function likeCustomResource(schema: StructSchema): Pick<Resource, "schema" | "custom" | "isNewGeneration"> {
  return {
    schema,
    custom: { openApiSchema: undefined, conform: (value, known) => conform(schema, value, known) },
    isNewGeneration: specChanged,
  };
}

export function withLabel<T extends KubeObject>(object: T, key: string, value: string): T {
  const { labels } = object.metadata;
  return labels?.[key] === value ? object : withMetadata(object, { labels: { ...labels, [key]: value } });
}

/** A permanent id stands for the object in labels, where its name might not fit. No update changes it. */
export function permanentId(label: string, previous: KubeObject | undefined, { server }: WriteContext): string {
  return previous?.metadata.labels?.[label] ?? server.random.uuid();
}

type WithConditions = { readonly status?: { readonly conditions?: readonly AnyCondition[] } };

export function conditionColumn(name: string, type: string, description: string): Column<WithConditions> {
  return { name, description, cell: ({ status }) => findCondition(status?.conditions, type)?.status };
}

/** A warning for each of these fields that is set. */
export function unusedFields(fields: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(fields)
    .filter((path) => fields[path])
    .map((path) => `${path} is stored, but Flotilla does not act on it`);
}
