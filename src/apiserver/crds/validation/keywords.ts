import { disallowed, type FieldError, invalid, required } from "../../../api/field-errors.ts";
import { isList, own } from "../../../api/values.ts";
import { oneOf } from "../../kinds/validation/fields.ts";
import { EMBEDDED, itemsOf, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVES, type SchemaNode } from "../schema-node.ts";
import type { Place } from "./places.ts";

const TYPES = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED = ["id", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies"] as const;

/** The parts of JSON Schema that Kubernetes has no place for. */
export function* unsupportedKeywords(node: SchemaNode, path: string): Generator<FieldError> {
  for (const keyword of UNSUPPORTED) {
    if (node[keyword] !== undefined) yield disallowed(`${path}.${keyword}`, `${keyword} is not supported`);
  }
  if (isList(node.items) && node.items.length > 0) {
    yield disallowed(`${path}.items`, "items must be a schema object and not an array");
  }
  if (node[PRESERVES] === false) yield invalid(`${path}.${PRESERVES}`, false, "must be true or undefined");
}

/** What one level of a schema may say, whatever is around it. */
export function* keywordErrors({ node, path, withinObjectField }: Place): Generator<FieldError> {
  yield* oneOf(`${path}.type`, node.type, TYPES);
  if (node.type === "null")
    yield disallowed(`${path}.type`, "type cannot be set to null, use nullable as an alternative");
  if (node.uniqueItems) yield disallowed(`${path}.uniqueItems`, `cannot be true: use ${LIST_TYPE} instead`);
  if (node.properties && node.additionalProperties !== undefined && node.additionalProperties !== true) {
    yield disallowed(`${path}.additionalProperties`, "additionalProperties and properties are mutual exclusive");
  }
  if (withinObjectField === "root" && node.default !== undefined) {
    yield disallowed(`${path}.default`, "must not be set in top-level apiVersion, kind or metadata");
  }
  if (withinObjectField && node[EMBEDDED])
    yield disallowed(`${path}.${EMBEDDED}`, "must not be used inside of resource meta");
  if (node[MAP_TYPE] !== undefined) {
    yield* mustBe(`${path}.type`, node.type, "object", `if ${MAP_TYPE} is specified`);
    yield* oneOf(`${path}.${MAP_TYPE}`, node[MAP_TYPE], ["atomic", "granular"]);
  }
  yield* listErrors(node, path);
}

export function mustBe(path: string, value: string | undefined, wanted: string, when: string): FieldError[] {
  if (value === wanted) return [];
  const detail = `must be ${wanted} ${when}`;
  return [value === undefined ? required(path, detail) : invalid(path, value, detail)];
}

function* listErrors(node: SchemaNode, path: string): Generator<FieldError> {
  const listType = node[LIST_TYPE];
  const items = itemsOf(node);
  if (node[LIST_KEYS]) yield* mustBe(`${path}.${LIST_TYPE}`, listType, "map", `if ${LIST_KEYS} is non-empty`);
  if (listType === undefined) return;
  yield* mustBe(`${path}.type`, node.type, "array", `if ${LIST_TYPE} is specified`);
  yield* oneOf(`${path}.${LIST_TYPE}`, listType, ["atomic", "set", "map"]);
  if (items?.nullable && (listType === "set" || listType === "map")) {
    yield disallowed(`${path}.items.nullable`, `cannot be nullable when ${LIST_TYPE} is ${listType}`);
  }
  if (listType === "map") yield* keyedListErrors(node, path);
  if (listType !== "set" || items === undefined) return;
  const detail = `must be atomic as item of a list with ${LIST_TYPE}=set`;
  if (items.type === "array" && (items[LIST_TYPE] ?? "atomic") !== "atomic") {
    yield invalid(`${path}.items.${LIST_TYPE}`, items[LIST_TYPE], detail);
  }
  if (items.type === "object" && items[MAP_TYPE] !== "atomic")
    yield invalid(`${path}.items.${MAP_TYPE}`, items[MAP_TYPE], detail);
}

function* keyedListErrors(node: SchemaNode, path: string): Generator<FieldError> {
  const keys = node[LIST_KEYS] ?? [];
  const keysPath = `${path}.${LIST_KEYS}`;
  const items = itemsOf(node);
  const when = `if ${LIST_TYPE} is map`;
  if (keys.length === 0) yield required(keysPath, `must not be empty ${when}`);
  if (items === undefined) return yield required(`${path}.items`, `must have a schema ${when}`);
  if (items.type !== "object") return yield invalid(`${path}.items.type`, items.type ?? "", `must be object ${when}`);
  if (new Set(keys).size < keys.length) yield invalid(keysPath, keys, "must not contain duplicate entries");
  for (const key of keys) {
    const field = own(items.properties, key);
    const fieldPath = `${path}.items.properties[${key}]`;
    const because = `this property is in ${LIST_KEYS}, so it`;
    if (field === undefined) yield invalid(keysPath, keys, "entries must all be names of item properties");
    if (field?.type === "array" || field?.type === "object") {
      yield invalid(`${fieldPath}.type`, field.type, `${because} must be a scalar type`);
    }
    if (field && field.default === undefined && !items.required?.includes(key)) {
      yield required(`${fieldPath}.default`, `${because} must have a default or be a required property`);
    }
    if (field?.nullable) yield disallowed(`${fieldPath}.nullable`, `${because} cannot be nullable`);
  }
}
