import { methodNotAllowed, noSuchRoute } from "../../api/errors.ts";
import type { ApiRequest, Verb } from "../../api/request.ts";
import { resourceType } from "../../api/resource-type.ts";
import { admissionOf } from "../pipeline/admit.ts";
import { requireAccess } from "../pipeline/authorize.ts";
import { type Call, nameIn } from "../pipeline/call.ts";
import { checkRoute, dispatch, subresourceOf } from "../pipeline/dispatch.ts";
import type { Caller, Pipeline } from "../pipeline/pipeline.ts";
import type { ConnectSubresource } from "../subresource.ts";
import type { Gate } from "./gate.ts";
import type { HttpRequest, HttpResponse } from "./message.ts";
import { negotiate } from "./negotiate.ts";
import { render } from "./render.ts";
import { type Body, readBody } from "./request-body.ts";
import { parseOptions, type RequestLine } from "./request-line.ts";
import { watchResponse } from "./watch-stream.ts";

const VERBS: readonly Verb[] = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
const LONGEST_MANAGER = 128;

export type Exchange = Omit<Caller, "manager"> & { readonly request: HttpRequest };

/** `kubectl/v1.34.3 (linux/amd64)` writes as `kubectl`. */
function managerOf({ headers }: HttpRequest): string {
  const [product = ""] = (headers["user-agent"] ?? "").split("/");
  return product.replace(/\p{C}/gu, "").slice(0, LONGEST_MANAGER) || "unknown";
}

function requestOf(line: RequestLine, verb: Verb, options: ApiRequest["options"], sent?: Body): ApiRequest {
  const { resource, namespace, name, subresource } = line;
  return { verb, resource, namespace, name, subresource, options, body: sent?.body, patchType: sent?.patchType };
}

async function connect(
  call: Call,
  subresource: ConnectSubresource,
  request: HttpRequest,
  rest: string,
): Promise<HttpResponse> {
  const options = subresource.options?.(request, rest);
  if (options !== undefined) {
    const body = { type: resourceType<never>({ ...call.resource.type, kind: subresource.kind }) };
    const object = { kind: body.type.kind, apiVersion: body.type.apiVersion, ...options };
    const admission = admissionOf(call, {
      operation: "CONNECT",
      body,
      name: nameIn(call),
      object,
      previous: undefined,
    });
    await call.admission.mutate(admission);
    await call.admission.validate(admission);
  }
  return subresource.connect(request, rest, call);
}

/** Authorizes, routes, decodes and serves a request for a resource. The body is not read until the caller is allowed. */
export async function handleResource(
  pipeline: Pipeline,
  gate: Gate,
  line: RequestLine,
  exchange: Exchange,
): Promise<HttpResponse> {
  const { request, user, warn } = exchange;
  const { registry } = pipeline.server;
  const fieldSelector = request.query.get("fieldSelector") ?? undefined;
  requireAccess(pipeline.server, user, { ...line, options: { fieldSelector } });

  const delegate = registry.delegateFor(line.resource.group, line.resource.version);
  if (delegate) return delegate.handle(request, user);
  const resource = registry.find(line.resource);
  if (resource === undefined) throw noSuchRoute();
  const subresource = subresourceOf(resource, line.subresource);
  const { rest } = line;
  // A proxy passes on methods, such as OPTIONS, for which the API has no verb.
  const verb = VERBS.find((known) => known === line.verb) ?? (subresource?.type === "connect" ? "get" : undefined);
  if (verb === undefined) throw methodNotAllowed();
  checkRoute(resource, requestOf(line, verb, {}));
  const caller = { user, manager: managerOf(request), warn, annotate: exchange.annotate };

  if (subresource?.type === "connect") {
    return connect(pipeline.callFor(resource, requestOf(line, verb, {}), caller), subresource, request, rest);
  }
  if (rest !== "" && rest !== "/") throw noSuchRoute();
  const format = negotiate(request, resource.custom !== undefined);
  const options = parseOptions(request.query, verb);
  const callWith = (body: Body): Call =>
    pipeline.callFor(resource, requestOf(line, verb, options, body), caller, body.duplicateFields);
  if (verb === "watch") return watchResponse(request, callWith({ duplicateFields: [] }), format);
  return gate.laneFor(line).pass(
    () => readBody(request, verb, resource, gate.limits.bodyMs),
    async (body) => {
      const call = callWith(body);
      return render(request, call, await dispatch(call), format);
    },
  );
}
