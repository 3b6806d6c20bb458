import { ApiError, badRequest } from "../api/errors.ts";
import { MAX_SERVED_NESTING, parseJson, stringifyJson } from "../api/json.ts";
import { type ApiRequest, PATCH_MEDIA_TYPES, resourcePath, type Verb, type WatchEvent } from "../api/request.ts";
import { errorOfStatus } from "../api/status.ts";
import { isRecord, valueAt } from "../api/values.ts";
import type { RawRequest, RawResponse, Transport } from "./transport.ts";

type Send = Transport["raw"];

const METHODS: Readonly<Record<Verb, string>> = {
  get: "GET",
  list: "GET",
  watch: "GET",
  create: "POST",
  update: "PUT",
  patch: "PATCH",
  delete: "DELETE",
  deletecollection: "DELETE",
};

/** For refusals that come from a proxy or a health endpoint, without a Status. */
const REASONS: Readonly<Record<number, string>> = {
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  429: "TooManyRequests",
  503: "ServiceUnavailable",
};

function queryOf({ verb, options }: ApiRequest): string {
  const { dryRun, ...others } = options;
  const query = new URLSearchParams();
  if (verb === "watch") query.set("watch", "true");
  if (dryRun) query.set("dryRun", "All");
  for (const [name, value] of Object.entries(others)) {
    if (value !== undefined) query.set(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

function toRawRequest(request: ApiRequest): RawRequest {
  // Escaping leaves dots alone, and a path that ended in one of these would name something else.
  for (const segment of [request.namespace, request.name]) {
    if (segment === "." || segment === "..") throw badRequest(`"${segment}" cannot be the name of an object`);
  }
  const line = { method: METHODS[request.verb], path: resourcePath(request) + queryOf(request) };
  if (request.body === undefined) return line;
  const contentType = request.patchType ? PATCH_MEDIA_TYPES[request.patchType] : "application/json";
  return { ...line, headers: { "content-type": contentType }, body: stringifyJson(request.body) };
}

export async function readText({ body }: RawResponse): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

/** Throws the refusal that a response carries, if it is one. */
export async function ensureAccepted(response: RawResponse): Promise<RawResponse> {
  const { status } = response;
  if (status >= 200 && status < 300) return response;
  const text = await readText(response);
  const body = text.startsWith("{") ? parseJson(text) : undefined;
  if (isRecord(body) && body.kind === "Status") throw errorOfStatus(body, status);
  throw new ApiError(status, REASONS[status] ?? "", `the server answered ${status}: ${text.slice(0, 1000).trim()}`);
}

async function* linesOf({ body }: RawResponse): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines.filter((line) => line.trim() !== "");
  }
}

function parseEvent(line: string): WatchEvent<unknown> {
  const event = parseJson(line, MAX_SERVED_NESTING);
  const type = valueAt(event, ["type"]);
  const object = valueAt(event, ["object"]);
  if (type === "ADDED" || type === "MODIFIED" || type === "DELETED") return { type, object };
  if (type === "BOOKMARK") return { type, resourceVersion: String(valueAt(object, ["metadata", "resourceVersion"])) };
  throw errorOfStatus(isRecord(object) ? object : {}, 500);
}

/** Spells operations as HTTP, for whatever can send a raw request. */
export function wireTransport(send: Send): Transport {
  return {
    raw: send,
    async call(request) {
      const response = await ensureAccepted(await send(toRawRequest(request)));
      return parseJson(await readText(response), MAX_SERVED_NESTING);
    },
    async watch(request, onEvent, signal) {
      try {
        const response = await ensureAccepted(await send({ ...toRawRequest(request), signal }));
        for await (const lines of linesOf(response)) {
          for (const line of lines) if (!signal.aborted) onEvent(parseEvent(line));
        }
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    },
  };
}
