import { resourceType } from "../../src/api/resource-type.ts";
import { CustomResourceDefinitions } from "../../src/api/types/apiextensions-v1.ts";
import { startTestCluster } from "./cluster.ts";

export const text = { type: "string" };
export const integer = { type: "integer" };
export const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

export const object = (properties, more) => ({ type: "object", properties, ...more });
export const array = (items, more) => ({ type: "array", items, ...more });
export const rules = (...all) => ({
  "x-kubernetes-validations": all.map((rule) => (typeof rule === "string" ? { rule } : rule)),
});
export const keyedBy = (...keys) => ({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });

export function widgetVersion(specSchema = anything, more = {}) {
  const openAPIV3Schema = object({ spec: specSchema, status: anything });
  return { name: "v1", served: true, storage: true, schema: { openAPIV3Schema }, ...more };
}

/** `widgets.example.com`, unless `spec` says otherwise. */
export function widgetDefinition(versions = [widgetVersion()], spec = {}) {
  const names = spec.names ?? { plural: "widgets", kind: "Widget" };
  const group = spec.group ?? "example.com";
  return {
    metadata: { name: `${names.plural}.${group}` },
    spec: { group, scope: "Cluster", names, versions, ...spec },
  };
}

export function widgets(version = "v1") {
  return resourceType({ group: "example.com", version, kind: "Widget", plural: "widgets", namespaced: false });
}

/** A cluster without controllers that serves this definition. */
export async function startWithDefinition(definition, options = {}) {
  const cluster = await startTestCluster({ components: [], ...options });
  await cluster.client.create(CustomResourceDefinitions, definition);
  await cluster.clock.settle();
  const redefine = async (spec) => {
    await cluster.client.patch(CustomResourceDefinitions, definition.metadata, { type: "merge", body: { spec } });
    await cluster.clock.settle();
  };
  return { ...cluster, redefine };
}

/** A refused write's causes, as `field: Reason`. An accepted one has none. */
export function causesOf(write) {
  return write.then(
    () => [],
    (error) => {
      if (error.code !== 422) throw error;
      return error.details.causes.map(({ field, reason }) => `${field}: ${reason.replace("FieldValue", "")}`);
    },
  );
}
