/** The parts of Karmada's schemas that several kinds share. */
import { listOf, omitEmpty, required, string, struct } from "../../../../api/schema/build.ts";
import { namedSchema } from "../../../../api/schema/builtin.ts";
import type { Field, Schema, StructSchema } from "../../../../api/schema/schema.ts";

export type Fields = Readonly<Record<string, Schema | Field>>;

export const text: Field = omitEmpty(string);
export const requiredText: Field = required(string);
export const texts: Field = omitEmpty(listOf(string));

export function list(fields: Fields): Field {
  return omitEmpty(listOf(struct(fields)));
}

export function coreType(name: string): StructSchema {
  return namedSchema(`io.k8s.api.core.v1.${name}`);
}

export function labelSelector(): StructSchema {
  return namedSchema("io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector");
}

export function affinityFields(): Fields {
  return {
    clusterNames: texts,
    exclude: texts,
    labelSelector: labelSelector(),
    fieldSelector: struct({ matchExpressions: omitEmpty(listOf(coreType("NodeSelectorRequirement"))) }),
  };
}

export function affinity(): StructSchema {
  return struct(affinityFields());
}

export const objectReferenceFields: Fields = {
  apiVersion: requiredText,
  kind: requiredText,
  namespace: text,
  name: text,
};

export function resourceSelectors(): Field {
  return list({ ...objectReferenceFields, labelSelector: labelSelector() });
}
