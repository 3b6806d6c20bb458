import { isList, isRecord, type JsonRecord, own } from "../../api/values.ts";
import type { Dialect } from "./published.ts";

const PRESERVES_UNKNOWN = "x-kubernetes-preserve-unknown-fields";

/** Keywords that a CRD may have but that are not published, or that v2 has no words for. */
const DROPPED: Readonly<Record<Dialect, ReadonlySet<string>>> = {
  v3: new Set(["example", "externalDocs"]),
  v2: new Set(["example", "externalDocs", "default", "nullable", "allOf", "anyOf", "oneOf", "not"]),
};

/** A CRD's schema as a definition. `objectFields` are the properties `apiVersion`, `kind` and `metadata`. */
export function publishCustomSchema(schema: JsonRecord, dialect: Dialect, objectFields: JsonRecord): JsonRecord {
  if (dialect === "v2" && schema[PRESERVES_UNKNOWN] === true) return { type: "object" };
  return withObjectFields(publishNode(schema, dialect, objectFields), objectFields);
}

function publishNode(node: JsonRecord, dialect: Dialect, objectFields: JsonRecord): JsonRecord {
  const kept = Object.entries(node).filter(([keyword]) => !DROPPED[dialect].has(keyword));
  let published = mapChildren(Object.fromEntries(kept), (child) => publishNode(child, dialect, objectFields));
  if (node["x-kubernetes-embedded-resource"] === true) published = asEmbeddedResource(published, objectFields);
  return dialect === "v2" ? loosenForV2(published, node) : spellOutIntOrString(published);
}

function mapChildren(node: JsonRecord, change: (child: JsonRecord) => JsonRecord): JsonRecord {
  const changeIfSchema = (child: unknown): unknown => (isRecord(child) ? change(child) : child);
  const properties = isRecord(node.properties) ? Object.entries(node.properties) : undefined;
  return {
    ...node,
    items: changeIfSchema(node.items),
    properties: properties && Object.fromEntries(properties.map(([name, child]) => [name, changeIfSchema(child)])),
    additionalProperties: changeIfSchema(node.additionalProperties),
  };
}

function withObjectFields(node: JsonRecord, objectFields: JsonRecord): JsonRecord {
  return { ...node, properties: { ...(isRecord(node.properties) ? node.properties : {}), ...objectFields } };
}

function asEmbeddedResource(node: JsonRecord, objectFields: JsonRecord): JsonRecord {
  const required = new Set([...(isList(node.required) ? node.required : []), "kind", "apiVersion"]);
  return { ...withObjectFields(node, objectFields), required: [...required] };
}

function spellOutIntOrString(node: JsonRecord): JsonRecord {
  if (node["x-kubernetes-int-or-string"] !== true || node.anyOf !== undefined || node.allOf !== undefined) return node;
  return { ...node, anyOf: [{ type: "integer" }, { type: "string" }] };
}

/** A client that validates by v2 must not refuse what the server accepts, so v2 says nothing where it cannot be exact. */
function loosenForV2(published: JsonRecord, original: JsonRecord): JsonRecord {
  if (isNullable(original) || original[PRESERVES_UNKNOWN] === true) {
    return { ...published, type: undefined, items: undefined, properties: undefined, required: undefined };
  }
  if (!isList(published.required)) return published;
  const properties = isRecord(original.properties) ? original.properties : undefined;
  const required = published.required.filter(
    (name) => !isNullable(own(properties, String(name)) ?? original.additionalProperties),
  );
  return { ...published, required: required.length > 0 ? required : undefined };
}

function isNullable(node: unknown): boolean {
  return isRecord(node) && node.nullable === true;
}
