import type { Encoded } from "../../api/encoded.ts";
import { ApiError } from "../../api/errors.ts";
import { MAX_SERVED_NESTING, parseJson, stringifyJson } from "../../api/json.ts";
import { isKubeObject } from "../../api/object.ts";
import { statusOf } from "../../api/status.ts";
import { Scales } from "../../api/types/autoscaling-v1.ts";
import type { ListMeta } from "../../api/types/meta-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import type { Logger } from "../../environment/log.ts";
import type { Call, Outcome } from "../pipeline/call.ts";
import { SCALE_COLUMNS } from "../pipeline/scale.ts";
import type { Resource } from "../resource.ts";
import { type Bytes, bytesResponse, joined, wholeIfUnder } from "./bytes.ts";
import type { HttpRequest, HttpResponse } from "./message.ts";
import type { Format } from "./negotiate.ts";
import { indented, MAX_INDENTED_BYTES, wantsIndented } from "./pretty.ts";
import { viewOfList, viewOfObject } from "./views.ts";

/** All the warnings of one answer fit in this many characters; the rest are dropped. */
const WARNING_BUDGET = 4096;

const JSON_HEADERS = { "content-type": "application/json" };
const NOTHING = Buffer.alloc(0);
const COMMA = Buffer.from(",");
const OPEN = Buffer.from("{");
const COMMA_OPEN = Buffer.from(",{");
const LIST_END = Buffer.from("]}\n");

export function listKindOf({ listKind, type }: Resource): string {
  return listKind ?? `${type.kind}List`;
}

/**
 * A list is its items' own bytes, joined. Those of a built-in kind are cut to leave out the kind. Each is fetched when
 * its turn comes, so a long list never holds up other requests.
 */
function* listPieces(resource: Resource, items: readonly Encoded[], listMetadata: ListMeta): Iterable<Buffer> {
  const metadata = resource.custom ? { continue: "", ...listMetadata } : listMetadata;
  const head = stringifyJson({ kind: listKindOf(resource), apiVersion: resource.type.apiVersion, metadata });
  yield Buffer.from(`${head.slice(0, -1)},"items":[`);
  const [first, later] = resource.custom ? [NOTHING, COMMA] : [OPEN, COMMA_OPEN];
  let opening = first;
  for (const item of items) {
    yield opening;
    yield resource.custom ? item.json : item.fromMetadata;
    opening = later;
  }
  yield LIST_END;
}

/** Once the first pieces have gone out, a failure can only cut the answer short, so the log must tell of it. */
function* logged(pieces: Iterable<Buffer>, log: Logger): Iterable<Buffer> {
  try {
    yield* pieces;
  } catch (error) {
    throw asApiError(error, log);
  }
}

function jsonBytes({ resource, server }: Call, outcome: Outcome, { view }: Format): Bytes {
  const whole = (value: unknown): Buffer => Buffer.from(`${stringifyJson(value)}\n`);
  const viewer = view && { view, resource, nowMs: server.clock.nowMs() };
  switch (outcome.type) {
    case "object":
      return viewer ? whole(viewOfObject(outcome.encoded.object, viewer)) : outcome.encoded.json;
    case "list": {
      if (viewer === undefined) return logged(listPieces(resource, outcome.items, outcome.metadata), server.log);
      const objects = outcome.items.map(({ object }) => object);
      return whole(viewOfList(objects, outcome.metadata, viewer));
    }
    case "other": {
      const { value } = outcome;
      const columns = Scales.is(value) && !resource.custom ? { columns: SCALE_COLUMNS } : {};
      const isViewable = viewer && isKubeObject(value) && value.kind !== "Status";
      return whole(isViewable ? viewOfObject(value, { ...viewer, resource: columns }) : value);
    }
  }
}

export async function render(
  request: HttpRequest,
  call: Call,
  outcome: Outcome,
  format: Format,
): Promise<HttpResponse> {
  const status = outcome.type === "list" ? 200 : outcome.code;
  const json = jsonBytes(call, outcome, format);
  if (!format.isYaml) {
    return bytesResponse(request, status, JSON_HEADERS, wantsIndented(request) ? indentedIfShort(json) : json);
  }
  const { stringifyYaml } = await import("../../api/yaml.ts");
  const yaml = stringifyYaml(parseJson(joined(json).toString(), MAX_SERVED_NESTING));
  return bytesResponse(request, status, { "content-type": "application/yaml" }, Buffer.from(yaml));
}

function indentedIfShort(json: Bytes): Bytes {
  const gathered = wholeIfUnder(MAX_INDENTED_BYTES, json);
  const isShort = Buffer.isBuffer(gathered) && gathered.length <= MAX_INDENTED_BYTES;
  return isShort ? Buffer.from(indented(gathered.toString())) : gathered;
}

/** Anything but an ApiError is a bug of ours: the log gets the stack and the client a 500. */
export function asApiError(error: unknown, log: Logger): ApiError {
  if (error instanceof ApiError) return error;
  log.error("a request failed", { error: error instanceof Error ? error.stack : String(error) });
  return new ApiError(500, "InternalError", `Internal error occurred: ${messageOf(error)}`);
}

export function refusalResponse(error: ApiError): HttpResponse {
  const retryAfter = error.details?.retryAfterSeconds;
  const headers = { "content-type": "application/json", ...(retryAfter ? { "retry-after": String(retryAfter) } : {}) };
  const status = error.code >= 400 && error.code <= 599 ? error.code : 500;
  return { status, headers, body: `${stringifyJson(statusOf(error))}\n` };
}

/** For the short answers that are made as text: refusals and discovery. */
export function withIndentation(response: HttpResponse, request: HttpRequest): HttpResponse {
  if (response.status === "upgraded" || typeof response.body !== "string") return response;
  const isJson = response.headers?.["content-type"] === "application/json";
  return isJson && wantsIndented(request) ? { ...response, body: indented(response.body) } : response;
}

/** A warning quotes what users wrote. Control characters become spaces, and other text travels as UTF-8. */
function warningHeader(text: string): string {
  const escaped = text.replace(/\p{Cc}/gu, " ").replace(/["\\]/g, "\\$&");
  return `299 - "${Buffer.from(escaped).toString("latin1")}"`;
}

export function withWarnings(response: HttpResponse, warnings: readonly string[]): HttpResponse {
  if (warnings.length === 0 || response.status === "upgraded") return response;
  const warning: string[] = [];
  let budget = WARNING_BUDGET;
  for (const text of new Set(warnings)) {
    if (budget > 0) warning.push(warningHeader(text.slice(0, budget)));
    budget -= text.length;
  }
  return { ...response, headers: { ...response.headers, Warning: warning } };
}
