// Joins the Go struct types with the OpenAPI schemas into the table that src/api/schema/table.ts reads.
import { shortName } from "./reference.mjs";

const META = "io.k8s.apimachinery.pkg.apis.meta.v1";
const CORE = "io.k8s.api.core.v1";

/** Kinds that travel as protobuf but that no OpenAPI document lists. */
const UNPUBLISHED_KINDS = [
  ["admission.k8s.io/v1", "io.k8s.api.admission.v1", ["AdmissionReview"]],
  ["apidiscovery.k8s.io/v2", "io.k8s.api.apidiscovery.v2", ["APIGroupDiscovery"]],
  ["v1", CORE, ["PodAttachOptions", "PodExecOptions", "PodLogOptions", "PodPortForwardOptions"]],
  ["v1", CORE, ["NodeProxyOptions", "PodProxyOptions", "ServiceProxyOptions"]],
  ["v1", CORE, ["PodStatusResult", "RangeAllocation", "SerializedReference"]],
  ["v1", META, ["CreateOptions", "GetOptions", "ListOptions", "PatchOptions", "UpdateOptions"]],
];

const SCALARS = { string: "string", bool: "boolean", int32: "int32", int64: "int64", float64: "number" };

/** Go structs that write their own JSON. The table calls them by these words, and lists no fields for them. */
const OPAQUE_STRUCTS = {
  Time: "time",
  MicroTime: "micro-time",
  Duration: "duration",
  Quantity: "quantity",
  IntOrString: "int-or-string",
  RawExtension: "RawExtension",
  FieldsV1: "FieldsV1",
  JSON: "JSON",
  JSONSchemaPropsOrArray: "JSONSchemaPropsOrArray",
  JSONSchemaPropsOrBool: "JSONSchemaPropsOrBool",
  JSONSchemaPropsOrStringArray: "JSONSchemaPropsOrStringArray",
};
const NULL_WHEN_ZERO = new Set(["Time", "MicroTime", "RawExtension"]);

/** Lists that protobuf wraps in a message of their own. */
const BOXED_LISTS = new Set(["ExtraValue", "Verbs"]);

/**
 * Go writes `null` for a required list, pointer or time that is empty. Validation refuses nearly all such objects, so
 * the table spares validators the `null`. These are the required fields that a valid object may leave empty.
 */
const VALID_WHEN_EMPTY = new Set([
  "CSINodeSpec.drivers",
  "EndpointSlice.endpoints",
  "LimitRangeSpec.limits",
  "Event.eventTime",
]);

/** Lists that get a default when absent, and are refused when empty. Decoding must keep the two apart. */
const REFUSED_WHEN_EMPTY = new Set(["HPAScalingRules.policies"]);

/** `io.k8s.api.core.v1.Pod` for `k8s.io/api/core/v1.Pod`. */
function openApiName(goName) {
  return goName.replace("k8s.io/", "io.k8s.").replaceAll("/", ".");
}

function typeWord(type) {
  if (type.kind === "pointer") return typeWord(type.element);
  if (type.kind === "slice") return type.element.kind === "uint8" ? "bytes" : `[]${typeWord(type.element)}`;
  if (type.kind === "map") return `{}${typeWord(type.element)}`;
  if (type.kind === "struct") return OPAQUE_STRUCTS[shortName(type.name)] ?? openApiName(type.name);
  if (SCALARS[type.kind] === undefined) throw new Error(`no schema type for the Go type ${JSON.stringify(type)}`);
  return SCALARS[type.kind];
}

/** A struct's JSON fields. One that comes from an inlined struct has a protobuf number for each level. */
function jsonFields(structs, name, outerNumbers = []) {
  if (!structs.has(name)) throw new Error(`the binary has no Go type for ${name}`);
  return structs.get(name).flatMap(({ tags, type }) => {
    const [jsonName, ...jsonOptions] = (tags.json ?? "-").split(",");
    if (jsonName === "-") return [];
    const numbers = [...outerNumbers, tags.protobuf?.split(",")[1]];
    if (jsonName === "") return jsonFields(structs, openApiName(type.name), numbers);
    return [{ name: jsonName, jsonOptions, type, numbers: numbers.includes(undefined) ? undefined : numbers }];
  });
}

/** What Go writes for the field when it is empty; see `Field.whenEmpty`. */
function whenEmpty({ type, jsonOptions }, mustBeSet) {
  const omitsEmpty = jsonOptions.includes("omitempty");
  if (jsonOptions.includes("omitzero")) return "omit";
  if (type.kind === "struct" && !NULL_WHEN_ZERO.has(shortName(type.name))) return "zero";
  if (type.kind === "struct") return mustBeSet ? undefined : "null";
  if (type.kind === "pointer") return omitsEmpty || mustBeSet ? undefined : "null";
  if (omitsEmpty) return "omit";
  return type.kind in SCALARS || mustBeSet ? "zero" : "null";
}

/** Words, then `option` for each option that is true and `option=value` for each that has a value. */
function line(words, options) {
  const present = Object.entries(options).filter(([, value]) => value !== undefined && value !== false);
  const parts = [...words, ...present.map(([key, value]) => (value === true ? key : `${key}=${value}`))];
  if (parts.some((part) => part.includes(" "))) throw new Error(`the table cannot hold a space: ${parts}`);
  return parts.join(" ");
}

function fieldLine(owner, schema, field) {
  const property = schema.properties?.[field.name] ?? {};
  const required = schema.required?.includes(field.name) ?? false;
  const fullName = `${shortName(owner)}.${field.name}`;
  const mustBeSet = required && !VALID_WHEN_EMPTY.has(fullName);
  const isList = property.type === "array";
  return line([field.name, typeWord(field.type)], {
    number: field.numbers?.join("."),
    boxed: BOXED_LISTS.has(field.type.name) || BOXED_LISTS.has(field.type.element?.name),
    required,
    empty: REFUSED_WHEN_EMPTY.has(fullName) ? undefined : whenEmpty(field, mustBeSet),
    default: typeof property.default === "object" ? undefined : JSON.stringify(property.default),
    enum: (property.items ?? property.additionalProperties ?? property).enum?.map(encodeURIComponent).join("|"),
    list: isList ? property["x-kubernetes-list-type"] : undefined,
    keys: property["x-kubernetes-list-map-keys"]?.join(","),
    map: property["x-kubernetes-map-type"],
    patch: property["x-kubernetes-patch-strategy"],
    mergeKey: property["x-kubernetes-patch-merge-key"],
  });
}

function kindsOf(schemas) {
  const kinds = {};
  for (const [name, schema] of Object.entries(schemas)) {
    const [id] = schema["x-kubernetes-group-version-kind"] ?? [];
    if (id === undefined || !name.startsWith("io.k8s.") || schema.properties.items !== undefined) continue;
    kinds[[id.group, id.version, id.kind].filter(Boolean).join("/")] = name;
  }
  for (const [apiVersion, goPackage, names] of UNPUBLISHED_KINDS) {
    for (const kind of names) kinds[`${apiVersion}/${kind}`] = `${goPackage}.${kind}`;
  }
  return kinds;
}

function sorted(record) {
  return Object.fromEntries(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function buildTable(schemas, goStructs) {
  const structs = new Map([...goStructs].map(([goName, fields]) => [openApiName(goName), fields]));
  const kinds = kindsOf(schemas);
  const types = {};
  // A Set's iterator also visits what is added during the loop.
  const names = new Set(Object.values(kinds));
  for (const name of names) {
    const schema = schemas[name] ?? {};
    const fields = jsonFields(structs, name);
    const header = line(["struct"], {
      map: schema["x-kubernetes-map-type"],
      unions: JSON.stringify(schema["x-kubernetes-unions"]),
    });
    types[name] = [header, ...fields.map((field) => fieldLine(name, schema, field))];
    for (const field of fields) {
      const [referenced] = typeWord(field.type).match(/io\.k8s\..*/) ?? [];
      if (referenced !== undefined) names.add(referenced);
    }
  }
  return { kinds: sorted(kinds), types: sorted(types) };
}

/** Whether objects from an API server may hold `null` in this field. */
export function isNullable(table, typeName, fieldName) {
  const row = table.types[typeName]?.find((candidate) => candidate.startsWith(`${fieldName} `));
  return row?.split(" ").includes("empty=null") ?? false;
}
