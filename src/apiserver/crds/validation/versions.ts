import { duplicate, type FieldError, invalid, required, tooMany } from "../../../api/field-errors.ts";
import { dns1035LabelProblems } from "../../../api/names.ts";
import type {
  CustomResourceColumnDefinition,
  CustomResourceSubresourceScale,
  CustomResourceDefinitionVersion as Version,
} from "../../../api/types/apiextensions-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  present,
  VALID,
  wellFormed,
} from "../../kinds/validation/fields.ts";
import { schemaOfVersion } from "../schema-node.ts";
import { resolveFieldPath } from "./compiled-rules.ts";
import { validateSchema } from "./schema.ts";

const COLUMN_TYPES = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
const SELECTABLE_TYPES = ["boolean", "integer", "string"];
const MAX_SELECTABLE_FIELDS = 8;
const MAX_WARNING_BYTES = 256;

/** Where a setting that all versions share is reported, once, instead of under each of them. */
const SHARED_PATHS = {
  schema: "spec.validation",
  subresources: "spec.subresources",
  additionalPrinterColumns: "spec.additionalPrinterColumns",
  selectableFields: "spec.selectableFields",
};

export function* versionErrors(versions: readonly Version[], previous: readonly Version[] = []): Generator<FieldError> {
  const names = versions.map(({ name }) => name);
  if (new Set(names).size < names.length) yield invalid("spec.versions", names, "must contain unique version names");
  if (versions.filter(({ storage }) => storage).length !== 1) {
    yield invalid("spec.versions", names, "must have exactly one version marked as storage version");
  }
  yield* wellFormed("spec.version", names[0] || undefined, dns1035LabelProblems);
  yield* each("spec.versions", versions, (path, version) => [
    ...wellFormed(`${path}.name`, version.name, dns1035LabelProblems),
    ...wellFormed(`${path}.deprecationWarning`, version.deprecationWarning, (text) => warningProblems(text, version)),
    ...(version.schema?.openAPIV3Schema ? VALID : [required(`${path}.schema.openAPIV3Schema`, "schemas are required")]),
  ]);
  yield* eachSetting(versions, "schema", (path, sharers) => schemaErrors(path, sharers, previous));
  yield* eachSetting(versions, "subresources", (path, [{ subresources }]) =>
    scaleErrors(`${path}.scale`, subresources?.scale),
  );
  yield* eachSetting(versions, "additionalPrinterColumns", (path, [version]) =>
    each(path, version.additionalPrinterColumns, columnErrors),
  );
  yield* eachSetting(versions, "selectableFields", (path, [version]) => selectableErrors(path, version));
}

type Sharers = readonly [Version, ...Version[]];

function eachSetting(
  versions: readonly Version[],
  setting: keyof typeof SHARED_PATHS,
  validate: (path: string, sharers: Sharers) => FieldErrors,
): FieldErrors {
  const [first, ...rest] = versions;
  if (first && rest.every((version) => deepEqual(version[setting], first[setting]))) {
    return validate(SHARED_PATHS[setting], [first, ...rest]);
  }
  return each("spec.versions", versions, (path, version) => validate(`${path}.${setting}`, [version]));
}

function schemaErrors(path: string, sharers: Sharers, previous: readonly Version[]): FieldErrors {
  const root = sharers[0].schema?.openAPIV3Schema;
  const hasStatus = sharers.some(({ subresources }) => subresources?.status);
  const wasAccepted = ({ schema, subresources }: Version): boolean =>
    deepEqual(schema?.openAPIV3Schema, root) && (!hasStatus || subresources?.status !== undefined);
  if (root === undefined || previous.some(wasAccepted)) return VALID;
  return validateSchema(root, `${path}.openAPIV3Schema`, hasStatus);
}

function warningProblems(text: string, { deprecated }: Version): string[] {
  if (!deprecated) return ["can only be set for deprecated versions"];
  if (text === "") return ["must not be an empty string"];
  if (Buffer.byteLength(text) > MAX_WARNING_BYTES) return [`must be <= ${MAX_WARNING_BYTES} characters long`];
  return /\p{C}/u.test(text) ? ["must only contain printable UTF-8 characters"] : [];
}

function pathUnder(field: string, path: string | undefined, ...prefixes: string[]): FieldErrors {
  if (!path) return [required(field)];
  const isUnder = prefixes.some((prefix) => path.startsWith(prefix));
  return invalidIf(!isUnder, field, path, `should be a json path starting with ${prefixes.join(" or ")}`);
}

function scaleErrors(path: string, scale: CustomResourceSubresourceScale | undefined): FieldErrors {
  if (scale === undefined) return VALID;
  const { specReplicasPath, statusReplicasPath, labelSelectorPath } = scale;
  return [
    ...pathUnder(`${path}.specReplicasPath`, specReplicasPath, ".spec."),
    ...pathUnder(`${path}.statusReplicasPath`, statusReplicasPath, ".status."),
    ...(labelSelectorPath ? pathUnder(`${path}.labelSelectorPath`, labelSelectorPath, ".spec.", ".status.") : VALID),
  ];
}

function columnErrors(path: string, { name, type, format, jsonPath }: CustomResourceColumnDefinition): FieldErrors {
  const among = (field: string, value: string | undefined, choices: readonly string[]): FieldErrors =>
    invalidIf(Boolean(value && !choices.includes(value)), `${path}.${field}`, value, `must be one of ${choices}`);
  return [
    ...present(`${path}.name`, name),
    ...present(`${path}.type`, type),
    ...among("type", type, COLUMN_TYPES),
    ...among("format", format, COLUMN_FORMATS),
    ...pathUnder(`${path}.JSONPath`, jsonPath, "."),
  ];
}

function selectableErrors(path: string, version: Version): FieldErrors {
  const seen = new Set<string>();
  const errors = each(path, version.selectableFields, (fieldPath, { jsonPath }) => {
    const field = `${fieldPath}.jsonPath`;
    if (!jsonPath) return [required(field)];
    const target = jsonPath.includes("[") ? undefined : resolveFieldPath(schemaOfVersion(version), jsonPath);
    if (target === undefined) return [invalid(field, jsonPath, "is an invalid path: does not refer to a valid field")];
    const isScalar = SELECTABLE_TYPES.includes(target.node.type ?? "");
    return [
      ...invalidIf(/^\.metadata(\.|$)/.test(jsonPath), field, jsonPath, "must not point to fields in metadata"),
      ...invalidIf(!isScalar, field, jsonPath, "must point to a field of type string, boolean or integer"),
      ...(isRepeat(seen, jsonPath) ? [duplicate(field, jsonPath)] : VALID),
    ];
  });
  return seen.size > MAX_SELECTABLE_FIELDS ? [...errors, tooMany(path, seen.size, MAX_SELECTABLE_FIELDS)] : errors;
}
