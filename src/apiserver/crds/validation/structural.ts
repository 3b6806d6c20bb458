import { disallowed, type FieldError, invalid, required } from "../../../api/field-errors.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { compilePattern } from "../../cel/patterns.ts";
import {
  EMBEDDED,
  INT_OR_STRING,
  itemsOf,
  LIST_KEYS,
  LIST_TYPE,
  MAP_TYPE,
  PRESERVES,
  RULES,
  type SchemaNode,
} from "../schema-node.ts";
import { mustBe } from "./keywords.ts";
import type { Place } from "./places.ts";

type Located = { readonly node: SchemaNode; readonly path: string };

const WHERE_TYPE_IS_NEEDED = {
  root: "at the root",
  field: "for specified object fields",
  item: "for specified array items",
};
const OBJECT_FIELD_TYPES = { apiVersion: "string", kind: "string", metadata: "object" };
/** These say what a value is. An alternative may only say which values are valid. */
const SHAPE_KEYWORDS = [
  ...(["type", "additionalProperties", "default", "title", "description", "nullable"] as const),
  ...([PRESERVES, EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, RULES] as const),
];
const INT_OR_STRING_ALTERNATIVES = [{ type: "integer" }, { type: "string" }];

/**
 * A structural schema gives every value one type, stated outside `allOf`, `anyOf`, `oneOf` and `not`.
 * That is what lets pruning, defaulting and apply walk it without trying alternatives.
 */
export function* structuralErrors(place: Place): Generator<FieldError> {
  const { node, path, level } = place;
  if (node.type === "array" && node.items === undefined) yield required(`${path}.items`, "must be specified");
  if (node[EMBEDDED]) yield* mustBe(`${path}.type`, node.type, "object", `if ${EMBEDDED} is true`);
  else if (!node.type && !node[INT_OR_STRING] && !node[PRESERVES]) {
    yield required(`${path}.type`, `must not be empty ${WHERE_TYPE_IS_NEEDED[level]}`);
  }
  for (const keyword of [PRESERVES, EMBEDDED] as const) {
    if (node[INT_OR_STRING] && node[keyword])
      yield invalid(`${path}.${keyword}`, true, `must be false if ${INT_OR_STRING} is true`);
  }
  if (level === "root" || node[EMBEDDED]) yield* resourceErrors(place);
  if (level === "root") yield* rootErrors(place);
  yield* patternErrors(place);
  for (const constraint of constraintsIn(place)) yield* constraintErrors(constraint);
}

function* resourceErrors({ node, path }: Located): Generator<FieldError> {
  if (node.additionalProperties !== undefined) {
    yield disallowed(`${path}.additionalProperties`, "must not be used at the root or in an embedded resource");
  }
  for (const [name, type] of Object.entries(OBJECT_FIELD_TYPES)) {
    const field = own(node.properties, name);
    if (field && field.type !== type)
      yield invalid(`${path}.properties[${name}].type`, field.type ?? "", `must be ${type}`);
  }
  if (node[EMBEDDED] && !node[PRESERVES] && node.properties === undefined) {
    yield required(`${path}.properties`, `must not be empty if ${EMBEDDED} is true without ${PRESERVES}`);
  }
}

function* rootErrors(root: Located): Generator<FieldError> {
  const { node, path } = root;
  if (node.type && node.type !== "object") yield invalid(`${path}.type`, node.type, "must be object at the root");
  const {
    type,
    properties = {},
    default: fallback,
    example,
    externalDocs,
    ...others
  } = node.properties?.metadata ?? {};
  const restrictsMore = Object.keys(properties).some((name) => name !== "name" && name !== "generateName");
  if (restrictsMore || Object.keys(others).length > 0) {
    const detail = "must not specify anything other than name and generateName, but metadata is implicitly specified";
    yield disallowed(`${path}.properties[metadata]`, detail);
  }
  for (const alternative of alternativesOf(root)) yield* undeclaredFields(alternative, node, path);
}

/** What an alternative constrains must be declared outside it too. */
function* undeclaredFields(constraint: Located, declared: SchemaNode | undefined, path: string): Generator<FieldError> {
  if (declared === undefined) return yield required(path, `because it is defined in ${constraint.path}`);
  for (const alternative of alternativesOf(constraint)) yield* undeclaredFields(alternative, declared, path);
  const items = itemsOf(constraint.node);
  if (items)
    yield* undeclaredFields({ node: items, path: `${constraint.path}.items` }, itemsOf(declared), `${path}.items`);
  for (const [name, node] of Object.entries(constraint.node.properties ?? {})) {
    const step = `.properties[${name}]`;
    yield* undeclaredFields({ node, path: constraint.path + step }, own(declared.properties, name), path + step);
  }
}

function patternErrors({ node, path }: Located): FieldError[] {
  const compiled = node.pattern === undefined ? undefined : compilePattern(node.pattern);
  if (typeof compiled !== "string") return [];
  return [invalid(`${path}.pattern`, node.pattern, `must be a valid regular expression, but isn't: ${compiled}`)];
}

function* alternativesOf({ node, path }: Located): Generator<Located> {
  for (const keyword of ["allOf", "anyOf", "oneOf"] as const) {
    // Spelling out int-or-string is the one place where an alternative may name a type.
    if (keyword === "anyOf" && deepEqual(node.anyOf, INT_OR_STRING_ALTERNATIVES)) continue;
    for (const [index, each] of (node[keyword] ?? []).entries())
      yield { node: each, path: `${path}.${keyword}[${index}]` };
  }
  if (node.not) yield { node: node.not, path: `${path}.not` };
}

/** A schema's alternatives, and all that is nested in them. */
export function* constraintsIn(located: Located): Generator<Located> {
  for (const alternative of alternativesOf(located)) yield* withNested(alternative);
}

function* withNested(constraint: Located): Generator<Located> {
  const { node, path } = constraint;
  yield constraint;
  yield* constraintsIn(constraint);
  const items = itemsOf(node);
  if (items) yield* withNested({ node: items, path: `${path}.items` });
  for (const [name, child] of Object.entries(node.properties ?? {})) {
    yield* withNested({ node: child, path: `${path}.properties[${name}]` });
  }
}

function* constraintErrors(constraint: Located): Generator<FieldError> {
  const { node, path } = constraint;
  for (const keyword of SHAPE_KEYWORDS) {
    if (node[keyword] !== undefined) yield disallowed(`${path}.${keyword}`, "must be empty to be structural");
  }
  if (node.properties?.metadata)
    yield disallowed(`${path}.properties[metadata]`, "must not be specified in a nested context");
  yield* patternErrors(constraint);
}
