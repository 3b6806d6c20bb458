import { BOOL, type CelField, type CelType, DOUBLE, DYN, INT, listType, mapType, STRING } from "../../cel/types.ts";
import { EMBEDDED, INT_OR_STRING, itemsOf, LIST_KEYS, LIST_TYPE, type SchemaNode, valuesOf } from "../schema-node.ts";

/** Without a stated maximum, a value is as large as fits in a request. */
export const MAX_REQUEST_BYTES = 3 * 1024 * 1024;
const MAX_CONTENT_BYTES = MAX_REQUEST_BYTES - 2;
const MAX_BYTES_PER_CHARACTER = 4;
/** A key of one character in quotes, a colon and a comma. */
const ENTRY_OVERHEAD_BYTES = 6;

const RESERVED_WORDS = new Set(
  "true false null in as break const continue else for function if import let loop package namespace return var void while".split(
    " ",
  ),
);
const ESCAPES = new Map(Object.entries({ __: "underscores", ".": "dot", "-": "dash", "/": "slash" }));
const TIME_FORMATS = new Map<string | undefined, CelType>([
  ["date", { name: "timestamp" }],
  ["date-time", { name: "timestamp" }],
  ["duration", { name: "duration" }],
]);
/** The shortest JSON text of each format or type, such as `"2030-01-01"` or `true`. */
const SHORTEST_BYTES = new Map<string | undefined, number>(
  Object.entries({ "date-time": 21, date: 12, duration: 3, string: 2, boolean: 4, array: 2, object: 2 }),
);
const TEXT: SchemaNode = { type: "string" };
const OBJECT_PROPERTIES: Readonly<Record<string, SchemaNode>> = {
  apiVersion: TEXT,
  kind: TEXT,
  metadata: { type: "object", properties: { name: TEXT, generateName: TEXT } },
};

const types = new WeakMap<SchemaNode, CelType | undefined>();

/** The type of `self`. A schema that states no type has none, and rules cannot see such a field. */
export function celTypeOf(node: SchemaNode, isResource: boolean = node[EMBEDDED] === true): CelType | undefined {
  if (!types.has(node)) types.set(node, translate(node, isResource));
  return types.get(node);
}

function translate(node: SchemaNode, isResource: boolean): CelType | undefined {
  if (node[INT_OR_STRING])
    return { ...DYN, maxSize: boundOf(node.maxLength, MAX_BYTES_PER_CHARACTER) ?? MAX_CONTENT_BYTES };
  switch (node.type) {
    case "boolean":
      return BOOL;
    case "integer":
      return INT;
    case "number":
      return DOUBLE;
    case "string":
      return textType(node);
    case "array":
      return arrayType(node);
    case "object": {
      const values = valuesOf(node);
      return values ? entriesType(node, values) : structType(isResource ? withObjectProperties(node) : node);
    }
    default:
      return undefined;
  }
}

function boundOf(limit: number | bigint | undefined, factor = 1): number | undefined {
  return limit === undefined ? undefined : Math.max(Number(limit), 0) * factor;
}

function textType({ format, maxLength, enum: choices }: SchemaNode): CelType {
  if (format === "byte") return { name: "bytes", maxSize: boundOf(maxLength) ?? MAX_CONTENT_BYTES };
  const longestChoice = choices?.reduce((longest: number, choice) => Math.max(longest, String(choice).length), 0);
  const maxSize = boundOf(maxLength, MAX_BYTES_PER_CHARACTER) ?? longestChoice ?? MAX_CONTENT_BYTES;
  return TIME_FORMATS.get(format) ?? { ...STRING, maxSize };
}

function arrayType(node: SchemaNode): CelType | undefined {
  const items = itemsOf(node);
  const itemType = items && celTypeOf(items);
  if (items === undefined || itemType === undefined) return undefined;
  const maxSize = boundOf(node.maxItems) ?? Math.floor(MAX_CONTENT_BYTES / (shortestJsonBytes(items) + 1));
  return { ...listType(itemType), maxSize, listKeys: node[LIST_TYPE] === "set" ? [] : node[LIST_KEYS] };
}

function entriesType(node: SchemaNode, values: SchemaNode): CelType | undefined {
  const valueType = celTypeOf(values);
  const entryBytes = shortestJsonBytes(values) + ENTRY_OVERHEAD_BYTES;
  const maxSize = boundOf(node.maxProperties) ?? Math.floor(MAX_CONTENT_BYTES / entryBytes);
  return valueType && { ...mapType(STRING, valueType), maxSize };
}

/** Rules can always read a resource's kind, version and name. A schema that declares them all keeps its own bounds. */
function withObjectProperties(node: SchemaNode): SchemaNode {
  const { apiVersion, kind, metadata } = node.properties ?? {};
  const isDeclared = apiVersion && kind && metadata?.properties?.name && metadata.properties.generateName;
  return isDeclared ? node : { ...node, properties: { ...node.properties, ...OBJECT_PROPERTIES } };
}

function structType({ properties = {} }: SchemaNode): CelType {
  const fields = new Map<string, CelField>();
  for (const [key, child] of Object.entries(properties)) {
    const type = celTypeOf(child);
    if (type === undefined) continue;
    fields.set(key, { type });
    fields.set(escaped(key), { type, key });
  }
  return { name: "object", fields };
}

/** `x-y` is written `x__dash__y` in a rule, and `namespace` may be written `__namespace__`. */
export function escaped(key: string): string {
  return RESERVED_WORDS.has(key) ? `__${key}__` : key.replace(/__|[./-]/g, (mark) => `__${ESCAPES.get(mark)}__`);
}

/** Bounds how many values of this schema fit in one request. */
export function shortestJsonBytes(node: SchemaNode): number {
  const bare =
    (node.type === "string" ? SHORTEST_BYTES.get(node.format) : undefined) ?? SHORTEST_BYTES.get(node.type) ?? 1;
  return Object.entries(node.properties ?? {})
    .filter(([name, child]) => node.required?.includes(name) && child.default === undefined)
    .reduce((bytes, [name, child]) => bytes + `"${name}":,`.length + shortestJsonBytes(child), bare);
}
