import type { Encoded } from "../../api/encoded.ts";
import { ApiError, badRequest, expired, isExpired, notFound } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import { keyOf, keyOfRef } from "../../api/object.ts";
import { valueAt } from "../../api/values.ts";
import { Remainder } from "../../store/remainder.ts";
import { type Call, keyIn, nameIn, type Outcome } from "./call.ts";
import { type Filter, filterOf } from "./filter.ts";
import { checkListOptions, revisionIn } from "./options.ts";

/** Where a page starts. A continue token is this, as JSON in base64. */
type Position = { readonly revision: number; readonly after: string };

/** Brings the cache up to date, and refuses a revision that has not happened yet. */
export async function awaitRevision({ storage: { store } }: Call, revision: number): Promise<void> {
  await store.refresh();
  if (revision <= store.cache.revision) return;
  const message = `Timeout: Too large resource version: ${revision}, current: ${store.cache.revision}`;
  const causes = [{ reason: "ResourceVersionTooLarge", message: "Too large resource version" }];
  throw new ApiError(504, "Timeout", message, { causes, retryAfterSeconds: 1 });
}

export async function findCommitted(call: Call): Promise<Encoded> {
  const { resource, storage } = call;
  await awaitRevision(call, revisionIn(call.request));
  const entry = storage.collection(resource).get(keyIn(call));
  if (entry === undefined) throw notFound(resource.type, nameIn(call));
  return storage.serveOne(resource, entry);
}

function parseContinue(token: string): Position {
  const text = Buffer.from(token, "base64url").toString();
  const position = text.startsWith("{") ? parseJson(text) : undefined;
  const revision = valueAt(position, ["revision"]);
  const after = valueAt(position, ["after"]);
  if (typeof revision !== "number" || typeof after !== "string") throw badRequest("invalid continue token");
  return { revision, after };
}

function positionOf(call: Call): Position {
  const { limit, resourceVersionMatch, continue: token } = call.request.options;
  const revision = revisionIn(call.request);
  if (token) {
    if (revision !== 0) throw badRequest("specifying resource version is not allowed when using continue");
    return parseContinue(token);
  }
  // Without a match rule, a paged list takes the revision exactly and any other takes it as a minimum.
  const isExact = revision !== 0 && (resourceVersionMatch ? resourceVersionMatch === "Exact" : Boolean(limit));
  return { revision: isExact ? revision : call.storage.store.cache.revision, after: "" };
}

/** The entries in the request's namespace from a position on, as they were at its revision. */
export function remainderAt(call: Call, { name }: Filter, { revision, after }: Position): Remainder {
  const { resource, request, storage } = call;
  const collection = storage.collection(resource);
  const namesOneKey = name !== undefined && (request.namespace !== undefined || !resource.type.namespaced);
  if (namesOneKey && after === "" && revision === storage.store.cache.revision) {
    const entry = collection.get(keyOfRef({ namespace: request.namespace, name }));
    return new Remainder({ keys: entry ? [entry.key] : [], get: () => entry }, after);
  }
  try {
    return new Remainder(collection.snapshot(request.namespace, revision), after);
  } catch (error) {
    if (!isExpired(error) || after === "") throw error;
    throw expired("the continue token is too old to give a consistent list; start a new list without it");
  }
}

/** At least `count` matches, if there are so many. A page must not send a whole collection to a conversion webhook. */
async function firstMatching(
  { resource, storage }: Call,
  remainder: Remainder,
  { matches }: Filter,
  count: number,
): Promise<readonly Encoded[]> {
  let found: readonly Encoded[] = [];
  for (let size = count; remainder.size > 0 && found.length < count; size *= 2) {
    let served = storage.serve(resource, remainder.take(size));
    if (served instanceof Promise) {
      remainder.hold();
      served = await served;
    }
    found = found.concat(matches ? served.filter(({ object }) => matches(object)) : served);
  }
  return found;
}

export async function list(call: Call): Promise<Extract<Outcome, { type: "list" }>> {
  const { request } = call;
  checkListOptions(request);
  const filter = filterOf(call);
  await awaitRevision(call, revisionIn(request));
  const position = positionOf(call);
  const remainder = remainderAt(call, filter, position);
  const { size } = remainder;
  const { limit: asked = 0 } = request.options;
  const limit = asked > 0 && request.options.resourceVersion !== "0" ? asked : size;
  // One more than fits shows whether there is another page.
  const matching = await firstMatching(call, remainder, filter, limit + 1);

  const resourceVersion = String(position.revision);
  const last = matching.length > limit && matching[limit - 1];
  if (!last) return { type: "list", items: matching, metadata: { resourceVersion } };
  const next: Position = { revision: position.revision, after: keyOf(last.object) };
  const metadata = {
    resourceVersion,
    continue: Buffer.from(JSON.stringify(next)).toString("base64url"),
    remainingItemCount: filter.matches ? undefined : size - limit,
  };
  return { type: "list", items: matching.slice(0, limit), metadata };
}
