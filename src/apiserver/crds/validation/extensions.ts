import { duplicate, type FieldError, invalid, required } from "../../../api/field-errors.ts";
import { dns1035LabelProblems, pathSegmentProblems } from "../../../api/names.ts";
import { isKubeObject } from "../../../api/object.ts";
import { isList, isRecord, type JsonRecord } from "../../../api/values.ts";
import { validateMetadata } from "../../kinds/validation/metadata.ts";
import { anywhere, EMBEDDED, LIST_TYPE, type SchemaNode } from "../schema-node.ts";
import { canonical, fieldPathOf, identityOf, type Part, partsOf } from "./parts.ts";

function isUniqueList(node: SchemaNode): boolean {
  return node[LIST_TYPE] === "set" || node[LIST_TYPE] === "map";
}

const hasUniqueLists = anywhere(isUniqueList);
const hasEmbedded = anywhere((node) => node[EMBEDDED] === true);

/** Reports the first repeat of each item of a set, and of each key of a keyed list. */
export function* repeatedItems(part: Part): Generator<FieldError> {
  const { node, path, value } = part;
  if (!hasUniqueLists(node)) return;
  if (isUniqueList(node) && isList(value)) {
    const counts = new Map<string, number>();
    for (const [index, item] of value.entries()) {
      if (node[LIST_TYPE] === "map" && item !== null && !isRecord(item)) {
        yield invalid(`${path}[${index}]`, item, "must be an object for an array of list-type map");
        return;
      }
      const identity = identityOf(node, item);
      const key = canonical(identity);
      const earlier = counts.get(key) ?? 0;
      if (earlier === 1) yield duplicate(`${path}[${index}]`, identity);
      counts.set(key, earlier + 1);
    }
  }
  for (const child of partsOf(part, "brackets")) yield* repeatedItems(child);
}

/** An embedded resource needs a kind and a version, and metadata that is valid as far as it goes. */
export function* embeddedErrors(part: Part): Generator<FieldError> {
  const { node, path, value } = part;
  if (!hasEmbedded(node)) return;
  if (node[EMBEDDED] && isRecord(value)) {
    for (const error of resourceErrors(value)) yield { ...error, field: fieldPathOf(path, error.field) };
  }
  for (const child of partsOf(part, "brackets")) yield* embeddedErrors(child);
}

/** A kind is a DNS label, except that it may have capitals. */
export function kindProblems(kind: string): string[] {
  return dns1035LabelProblems(kind.toLowerCase()).map((problem) => `may have mixed case, but otherwise: ${problem}`);
}

function* resourceErrors({ apiVersion, kind, metadata }: JsonRecord): Generator<FieldError> {
  for (const [field, text] of Object.entries({ apiVersion, kind })) {
    if (text === undefined) yield required(field, "must not be empty");
    if (text === "") yield invalid(field, text, "must not be empty");
  }
  if (typeof apiVersion === "string" && apiVersion.split("/").length > 2) {
    yield invalid("apiVersion", apiVersion, `unexpected GroupVersion string: ${apiVersion}`);
  }
  if (typeof kind === "string" && kind !== "")
    yield* kindProblems(kind).map((problem) => invalid("kind", kind, problem));
  const object = { apiVersion: "", kind: "", metadata };
  if (!isKubeObject(object)) return;
  const named = { ...object.metadata, name: object.metadata.name || "unnamed" };
  yield* validateMetadata(named, undefined, {
    namespaced: Boolean(named.namespace),
    nameProblems: pathSegmentProblems,
  });
}
