import { isKubeObject, type KubeObject } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource-type.ts";
import type { CustomResourceDefinitionSpec } from "../../api/types/apiextensions-v1.ts";
import type { Conversion } from "../resource.ts";
import { recordWithDefaults } from "./defaults.ts";
import { prune } from "./prune.ts";
import { type SchemaNode, schemaOfVersion } from "./schema-node.ts";

/** Turns objects of other versions into one version, keeping their order. */
export type Converter = (objects: readonly KubeObject[], apiVersion: string) => Promise<readonly KubeObject[]>;

/** The versions of ConversionReview that can be sent to a webhook. */
export const REVIEW_VERSIONS: readonly string[] = ["v1", "v1beta1"];

export function storageVersionOf({ versions }: CustomResourceDefinitionSpec): string | undefined {
  return versions?.find(({ storage }) => storage)?.name;
}

/**
 * An object is stored in the version that was the storage version when it was last written. Reading prunes and
 * defaults it by that version's present schema, converts it, and prunes it by the schema of the version asked for.
 * Without a `converter`, versions differ only in their `apiVersion`.
 */
export function conversionFor(
  spec: CustomResourceDefinitionSpec,
  served: { readonly apiVersion: string; readonly kind: string },
  converter: Converter | undefined,
): Conversion<KubeObject> {
  const schemas = new Map(spec.versions.map((each) => [apiVersionOf(spec.group, each.name), schemaOfVersion(each)]));
  const storedApiVersion = apiVersionOf(spec.group, storageVersionOf(spec) ?? "");

  const refreshed = (stored: KubeObject): KubeObject => {
    const schema = schemas.get(stored.apiVersion);
    const object = stored.kind === served.kind ? stored : { ...stored, kind: served.kind };
    return schema ? recordWithDefaults(schema, pruned(schema, object)) : object;
  };
  const relabelled = (object: KubeObject, apiVersion: string): KubeObject =>
    object.apiVersion === apiVersion ? object : pruned(schemas.get(apiVersion), { ...object, apiVersion });
  const converted = async (convert: Converter, objects: KubeObject[], apiVersion: string): Promise<KubeObject[]> => {
    const foreign = objects.filter((object) => object.apiVersion !== apiVersion);
    const results = await convert(foreign, apiVersion);
    const resultOf = new Map(results.map((result, index) => [foreign[index], pruned(schemas.get(apiVersion), result)]));
    return objects.map((object) => resultOf.get(object) ?? object);
  };

  return {
    toStored(object) {
      if (!converter || object.apiVersion === storedApiVersion) return relabelled(object, storedApiVersion);
      return converted(converter, [object], storedApiVersion).then(([stored = object]) => stored);
    },
    fromStored(stored) {
      const { apiVersion } = served;
      const objects = stored.map(refreshed);
      const needsConverter = converter && objects.some((object) => object.apiVersion !== apiVersion);
      if (needsConverter) return converted(converter, objects, apiVersion);
      return objects.map((object) => relabelled(object, apiVersion));
    },
  };
}

function pruned(schema: SchemaNode | undefined, object: KubeObject): KubeObject {
  const value = schema && prune(schema, object, undefined, true).value;
  return isKubeObject(value) ? value : object;
}
