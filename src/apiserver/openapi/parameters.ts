import { findBuiltinSchema } from "../../api/schema/builtin.ts";
import type { Schema } from "../../api/schema/schema.ts";

export type Parameter = {
  readonly name: string;
  readonly in: "path" | "query";
  readonly type: "string" | "integer" | "boolean";
  readonly description?: string;
};

function query(name: string, type: Parameter["type"], description: string): Parameter {
  return { name, in: "query", type, description };
}

const DRY_RUN = query("dryRun", "string", "With All, runs every check but stores nothing.");

const SELECTION = [
  query("continue", "string", "The token from the previous page."),
  query("fieldSelector", "string", "Keeps the objects whose fields match."),
  query("labelSelector", "string", "Keeps the objects whose labels match."),
  query("limit", "integer", "The most objects in one page."),
  query("resourceVersion", "string", "The revision to read at, or to watch from."),
  query("resourceVersionMatch", "string", "Exact or NotOlderThan."),
  query("sendInitialEvents", "boolean", "Starts a watch with the present objects, followed by a bookmark."),
  query("timeoutSeconds", "integer", "Ends the call after this long."),
];

const WATCHING = [
  query("allowWatchBookmarks", "boolean", "Asks for BOOKMARK events."),
  query("watch", "boolean", "Streams changes instead of listing."),
];

/** kubectl leaves validation to the server only for kinds whose patch operation has `fieldValidation`. */
const WRITING = [
  DRY_RUN,
  query("fieldManager", "string", "The name under which managedFields records this write."),
  query("fieldValidation", "string", "What unknown and repeated fields get: Ignore, Warn or Strict."),
];

const DELETING = [
  DRY_RUN,
  query("gracePeriodSeconds", "integer", "How long the object has to shut down."),
  query("orphanDependents", "boolean", "The older form of propagationPolicy=Orphan."),
  query("propagationPolicy", "string", "What happens to dependents: Orphan, Background or Foreground."),
];

/** The query parameters of each verb. */
export const QUERIES = {
  get: [],
  list: [...SELECTION, ...WATCHING],
  create: WRITING,
  update: WRITING,
  patch: [...WRITING, query("force", "boolean", "Lets an apply take fields from other managers.")],
  delete: DELETING,
  deletecollection: [...SELECTION, ...DELETING],
};

export function pathParameters(path: string): Parameter[] {
  return ["name", "namespace"]
    .filter((name) => path.includes(`{${name}}`))
    .map((name) => ({ name, in: "path", type: "string", description: `The object's ${name}.` }));
}

/** The fields of an options kind, such as `PodLogOptions`, as the query parameters that they are sent in. */
export function queryOfKind(kind: string): Parameter[] {
  return [...(findBuiltinSchema("v1", kind)?.fields ?? [])]
    .filter(([name]) => name !== "kind" && name !== "apiVersion")
    .map(([name, { schema }]) => ({ name, in: "query", type: parameterType(schema) }));
}

function parameterType(schema: Schema): Parameter["type"] {
  if (schema.type === "list") return parameterType(schema.items);
  if (schema.type === "int32" || schema.type === "int64") return "integer";
  return schema.type === "boolean" ? "boolean" : "string";
}
