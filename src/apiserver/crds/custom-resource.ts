import { type KubeObject, withMetadata } from "../../api/object.ts";
import { resourceType } from "../../api/resource-type.ts";
import type {
  CustomResourceDefinitionNames,
  CustomResourceDefinitionSpec,
  CustomResourceDefinitionVersion,
  CustomResourceSubresourceScale,
} from "../../api/types/apiextensions-v1.ts";
import { deepEqual, valueAt } from "../../api/values.ts";
import { compareVersions } from "../discovery/groups.ts";
import { bareFinalizerProblems } from "../kinds/validation/metadata.ts";
import type { Resource, WriteRules } from "../resource.ts";
import type { Checks } from "./checks.ts";
import { type Converter, conversionFor, storageVersionOf } from "./conversion.ts";
import { recordWithDefaults } from "./defaults.ts";
import { mergeSchemaOf } from "./merge-schema.ts";
import { printerColumns } from "./printer-columns.ts";
import { prune } from "./prune.ts";
import { schemaOfVersion, splitSimplePath } from "./schema-node.ts";

export type Served = {
  readonly spec: CustomResourceDefinitionSpec;
  /** The accepted names, which lag behind the requested ones while those are taken. */
  readonly names: CustomResourceDefinitionNames;
  readonly converter: Converter | undefined;
  checks(): Checks;
};

/** One version of a definition, in the terms in which the built-in kinds are defined. */
export function customResource(served: Served, version: CustomResourceDefinitionVersion): Resource {
  const { spec, names } = served;
  const { kind, plural, singular, listKind, shortNames, categories } = names;
  const { group } = spec;
  const namespaced = spec.scope === "Namespaced";
  const address = { group, version: version.name, kind, plural };
  const type = resourceType<KubeObject>({ ...address, namespaced, shortNames, categories });
  const schema = schemaOfVersion(version);
  const { status, scale } = version.subresources ?? {};
  const validator =
    (isStatus: boolean): WriteRules<KubeObject>["validate"] =>
    (object, previous, { warn }) =>
      served.checks().validateObject({ version, kind, object, previous, isStatus, warn });

  return {
    type,
    singular,
    listKind,
    schema: mergeSchemaOf(schema),
    custom: { openApiSchema: schema, conform: (value, known, nulls) => prune(schema, value, known, true, nulls) },
    deprecation: deprecationOf(served, version),
    defaults: (object) => recordWithDefaults(schema, object),
    validate: validator(false),
    warnings: finalizerWarnings,
    isNewGeneration: (object, previous) => !deepEqual({ ...object, metadata: previous.metadata }, previous),
    requiresResourceVersion: true,
    status: status && { prepare: keepingMetadata, validate: validator(true) },
    scale: scale && scaleRules(scale),
    selectable: selectableFields(version),
    columns: printerColumns(version.additionalPrinterColumns),
    storedAs: { group, plural, version: storageVersionOf(spec) },
    conversion: conversionFor(spec, type, served.converter),
  };
}

/** Unlike a built-in kind's, a custom resource's `/status` cannot change labels or annotations. */
function keepingMetadata(object: KubeObject, previous: KubeObject | undefined): KubeObject {
  const { managedFields } = object.metadata;
  return previous ? withMetadata({ ...object, metadata: previous.metadata }, { managedFields }) : object;
}

function finalizerWarnings({ metadata }: KubeObject, previous: KubeObject | undefined): string[] {
  return (metadata.finalizers ?? [])
    .filter((name) => !previous?.metadata.finalizers?.includes(name) && bareFinalizerProblems(name).length > 0)
    .map((name) => `metadata.finalizers: ${JSON.stringify(name)}: prefer a domain-qualified finalizer name`);
}

function scaleRules(paths: CustomResourceSubresourceScale): Resource["scale"] {
  const selectorPath = paths.labelSelectorPath ? splitSimplePath(paths.labelSelectorPath) : undefined;
  return {
    specReplicas: splitSimplePath(paths.specReplicasPath),
    statusReplicas: splitSimplePath(paths.statusReplicasPath),
    selector(object) {
      const selector = selectorPath && valueAt(object, selectorPath);
      return typeof selector === "string" ? selector : undefined;
    },
  };
}

function selectableFields({ selectableFields = [] }: CustomResourceDefinitionVersion): Resource["selectable"] {
  return Object.fromEntries(
    selectableFields.map(({ jsonPath }) => {
      const path = splitSimplePath(jsonPath);
      return [path.join("."), (object: KubeObject) => String(valueAt(object, path) ?? "")];
    }),
  );
}

/** The default warning points to the newest version that is served, not deprecated, and newer than this one. */
function deprecationOf({ spec, names }: Served, version: CustomResourceDefinitionVersion): string | undefined {
  if (!version.deprecated) return undefined;
  if (version.deprecationWarning !== undefined) return version.deprecationWarning;
  const [successor] = spec.versions
    .filter(({ name, served, deprecated }) => served && !deprecated && compareVersions(name, version.name) < 0)
    .map(({ name }) => name)
    .sort(compareVersions);
  const advice = successor ? `; use ${spec.group}/${successor} ${names.kind}` : "";
  return `${spec.group}/${version.name} ${names.kind} is deprecated${advice}`;
}
