import { badRequest } from "../../api/errors.ts";
import { unsupported } from "../../api/field-errors.ts";
import type { ApiRequest } from "../../api/request.ts";
import { dryRunErrors, optionsKindOf, refuseOptions } from "../pipeline/options.ts";
import type { HttpRequest } from "./message.ts";

/** What the method and the path say about a request for a resource. */
export type RequestLine = Pick<ApiRequest, "resource" | "namespace" | "name" | "subresource"> & {
  /** A Verb, or the method in lower case if it stands for none. */
  readonly verb: string;
  /** What follows the subresource, still escaped: empty, or starting with a slash. */
  readonly rest: string;
};

/** `/api/v1/namespaces/shop/status` is a Namespace's status, not a list of "status" objects in it. */
const NAMESPACE_SUBRESOURCES = ["status", "finalize"];
const FIELD_VALIDATIONS = ["Ignore", "Warn", "Strict"] as const;

export function unescapeSegment(segment: string): string {
  let text = segment;
  try {
    if (segment.includes("%")) text = decodeURIComponent(segment);
  } catch {
    throw badRequest(`the path has a malformed escape in ${JSON.stringify(segment)}`);
  }
  if (text === "" || text === "." || text === ".." || text.includes("/")) {
    throw badRequest(`${JSON.stringify(text)} cannot be a name in a path`);
  }
  return text;
}

/** Any value but `false` and `0` is true, an empty one included. */
export function flagIn(query: URLSearchParams, name: string): boolean | undefined {
  const value = query.get(name)?.toLowerCase();
  return value === undefined ? undefined : value !== "false" && value !== "0";
}

export function integerIn(query: URLSearchParams, name: string): number | undefined {
  const value = query.get(name);
  if (!value) return undefined;
  if (!/^[+-]?\d{1,19}$/.test(value)) throw badRequest(`${name} must be an integer, not ${JSON.stringify(value)}`);
  return Number(value);
}

function verbOf({ method, query }: HttpRequest, hasName: boolean): string {
  switch (method) {
    case "GET":
    case "HEAD":
      if (hasName) return "get";
      return flagIn(query, "watch") ? "watch" : "list";
    case "POST":
      return "create";
    case "PUT":
      return "update";
    case "PATCH":
      return "patch";
    case "DELETE":
      return hasName ? "delete" : "deletecollection";
    default:
      return method.toLowerCase();
  }
}

/**
 * Reads `/api/VERSION` or `/apis/GROUP/VERSION`, then `[/watch][/namespaces/NAMESPACE]/PLURAL[/NAME[/SUBRESOURCE]]`.
 * Any other path is not a resource's, and gives undefined.
 */
export function parseRequestLine(request: HttpRequest): RequestLine | undefined {
  const [, root, ...segments] = request.path.split("/");
  if (root !== "api" && root !== "apis") return undefined;
  const endsInSlash = segments.at(-1) === "";
  if (endsInSlash) segments.pop();
  const take = (): string | undefined => {
    const segment = segments.shift();
    return segment === undefined ? undefined : unescapeSegment(segment);
  };

  const group = root === "api" ? "" : take();
  const version = take();
  const isOldWatch = segments[0] === "watch" && segments.length > 1 && request.method === "GET";
  if (isOldWatch) take();
  // Generated clients spell "every namespace" as an empty one.
  if (segments[0] === "namespaces" && segments[1] === "" && segments.length === 3) segments.splice(0, 2);
  const isInNamespace = segments[0] === "namespaces" && !NAMESPACE_SUBRESOURCES.includes(segments[2] ?? "status");
  const namespace = isInNamespace ? take() && take() : undefined;
  const plural = take();
  if (group === undefined || version === undefined || plural === undefined) return undefined;
  const name = take();
  const subresource = take();
  const rest = segments.map((segment) => `/${segment}`).join("") + (endsInSlash ? "/" : "");
  const verb = isOldWatch ? "watch" : verbOf(request, name !== undefined);
  return { verb, resource: { group, version, plural }, namespace, name, subresource, rest };
}

/** The options in a request's query. */
export function parseOptions(query: URLSearchParams, verb: string): ApiRequest["options"] {
  if (query.size === 0) return {};
  const text = (name: string): string | undefined => query.get(name) || undefined;
  const errors = dryRunErrors(query.getAll("dryRun"));
  const fieldValidation = FIELD_VALIDATIONS.find((known) => known === text("fieldValidation"));
  if (text("fieldValidation") !== fieldValidation) {
    errors.push(unsupported("fieldValidation", text("fieldValidation"), ["", ...FIELD_VALIDATIONS]));
  }
  if (verb !== "get" && verb !== "list" && verb !== "watch") refuseOptions(optionsKindOf(verb), errors);
  return {
    labelSelector: text("labelSelector"),
    fieldSelector: text("fieldSelector"),
    resourceVersion: text("resourceVersion"),
    resourceVersionMatch: text("resourceVersionMatch"),
    limit: integerIn(query, "limit"),
    continue: text("continue"),
    allowWatchBookmarks: flagIn(query, "allowWatchBookmarks"),
    sendInitialEvents: flagIn(query, "sendInitialEvents"),
    timeoutSeconds: integerIn(query, "timeoutSeconds"),
    dryRun: query.has("dryRun"),
    fieldManager: text("fieldManager"),
    force: flagIn(query, "force"),
    fieldValidation,
  };
}
