import type { StructSchema } from "./schema.ts";
import { hasType, structNamed, typeNameOfKind } from "./table.ts";

/** The schema of a built-in kind, including bodies such as `Scale`, `Eviction` and (under `v1`) `DeleteOptions`. */
export function findBuiltinSchema(apiVersion: string, kind: string): StructSchema | undefined {
  const name = typeNameOfKind(apiVersion, kind);
  return name === undefined ? undefined : structNamed(name);
}

export function builtinSchema(apiVersion: string, kind: string): StructSchema {
  const schema = findBuiltinSchema(apiVersion, kind);
  if (schema === undefined) throw new Error(`${apiVersion} ${kind} is not a built-in kind`);
  return schema;
}

/** A built-in type by its OpenAPI name, such as `io.k8s.api.core.v1.PodTemplateSpec`. Throws if there is none. */
export function namedSchema(openApiName: string): StructSchema {
  return structNamed(openApiName);
}

export function findNamedSchema(openApiName: string): StructSchema | undefined {
  return hasType(openApiName) ? structNamed(openApiName) : undefined;
}

export function objectMetaSchema(): StructSchema {
  return structNamed("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta");
}
