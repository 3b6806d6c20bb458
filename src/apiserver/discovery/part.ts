import { createHash } from "node:crypto";
import { methodNotAllowed, noSuchRoute } from "../../api/errors.ts";
import { stringifyJson } from "../../api/json.ts";
import { KUBERNETES_VERSION } from "../../api/version.ts";
import type { ServerContext } from "../context.ts";
import { bytesResponse } from "../http/bytes.ts";
import { type HttpRequest, type HttpResponse, jsonResponse } from "../http/message.ts";
import { parseAccept } from "../http/negotiate.ts";
import type { User } from "../identity.ts";
import type { OpenApi, OpenApiAnswer } from "../openapi/openapi.ts";
import type { Route, ServerPart } from "../part.ts";
import { type Registry, schemaOf, verbsOf } from "../registry.ts";
import { aggregatedDiscovery, groupSummary, resourceList } from "./documents.ts";
import { type ServedGroup, servedGroups, subresourcesOf } from "./groups.ts";
import { healthRoutes } from "./health.ts";

const AGGREGATED_TYPE = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/** Builds a value on first use, and again after the registry has changed. */
function perRegistryVersion<Value>(registry: Registry, build: () => Value): () => Value {
  let cached: { readonly version: number; readonly value: Value } | undefined;
  return () => {
    if (cached?.version !== registry.version) cached = { version: registry.version, value: build() };
    return cached.value;
  };
}

function cacheableResponse(request: HttpRequest, { contentType, body, etag }: OpenApiAnswer): HttpResponse {
  const headers = { etag, vary: "Accept" };
  if (request.headers["if-none-match"] === etag) return { status: 304, headers };
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  return bytesResponse(request, 200, { ...headers, "content-type": contentType }, bytes);
}

function wantsAggregated({ headers: { accept = "" } }: HttpRequest): boolean {
  return parseAccept(accept).some(
    ({ type, parameters }) =>
      type === "application/json" && parameters.get("as") === "APIGroupDiscoveryList" && parameters.get("v") === "v2",
  );
}

function aggregatedResponse(request: HttpRequest, groups: readonly ServedGroup[]): HttpResponse {
  const body = Buffer.from(stringifyJson(aggregatedDiscovery(groups)));
  const etag = `"${createHash("sha256").update(body).digest("hex")}"`;
  return cacheableResponse(request, { contentType: AGGREGATED_TYPE, body, etag });
}

function discoveryRoutes({ registry, settings }: ServerContext): Route[] {
  const groups = perRegistryVersion(registry, () => servedGroups(registry));

  function core(request: HttpRequest): HttpResponse {
    if (wantsAggregated(request)) return aggregatedResponse(request, groups().slice(0, 1));
    const serverAddress = `${settings.advertised.address}:${settings.advertised.port}`;
    const serverAddressByClientCIDRs = [{ clientCIDR: "0.0.0.0/0", serverAddress }];
    return jsonResponse({ kind: "APIVersions", versions: ["v1"], serverAddressByClientCIDRs });
  }

  function named(request: HttpRequest): HttpResponse {
    const others = groups().slice(1);
    if (wantsAggregated(request)) return aggregatedResponse(request, others);
    return jsonResponse({ kind: "APIGroupList", apiVersion: "v1", groups: others.map(groupSummary) });
  }

  function groupOrVersion(request: HttpRequest, user: User): HttpResponse | Promise<HttpResponse> {
    const [, root, ...segments] = request.path.split("/");
    const [name, version] = root === "api" ? ["", ...segments] : segments;
    const group = groups().find((candidate) => candidate.name === name);
    if (group && !version) return jsonResponse({ kind: "APIGroup", apiVersion: "v1", ...groupSummary(group) });
    const served = group?.versions.find((candidate) => candidate.version === version);
    if (group === undefined || served === undefined) throw noSuchRoute();
    const delegate = registry.delegateFor(group.name, served.version);
    return delegate ? delegate.handle(request, user) : jsonResponse(resourceList(group.name, served));
  }

  return [
    { path: "/api", handle: core },
    { path: "/apis", handle: named },
    { path: "/api/*", handle: groupOrVersion },
    { path: "/apis/*", handle: groupOrVersion },
  ];
}

function openApiRoute({ registry }: ServerContext): Route {
  const documents = perRegistryVersion(registry, async (): Promise<OpenApi> => {
    const published = registry.all().map((resource) => ({
      type: resource.type,
      listKind: resource.listKind,
      verbs: verbsOf(resource),
      subresources: subresourcesOf(resource),
      schema: schemaOf(resource),
      customSchema: resource.custom?.openApiSchema,
      isCustom: resource.custom !== undefined,
    }));
    const { OpenApi } = await import("../openapi/openapi.ts");
    return new OpenApi(published, registry.delegates());
  });
  return {
    path: "/openapi/*",
    async handle(request, user) {
      const [, group = "", version = ""] = /^\/openapi\/v3\/apis\/([^/]+)\/([^/]+)$/.exec(request.path) ?? [];
      const delegate = registry.delegateFor(group, version);
      if (delegate) return delegate.handle(request, user);
      const answer = (await documents()).answer(request.path, request.headers.accept ?? "");
      if (answer === undefined) throw noSuchRoute();
      return cacheableResponse(request, answer);
    },
  };
}

function versionInfo(): HttpResponse {
  const [major, minor] = KUBERNETES_VERSION.slice(1).split(".");
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  return jsonResponse({
    major,
    minor,
    emulationMajor: major,
    emulationMinor: minor,
    minCompatibilityMajor: major,
    minCompatibilityMinor: String(Number(minor) - 1),
    gitVersion: KUBERNETES_VERSION,
    gitCommit: "",
    gitTreeState: "",
    // Some clients parse it. This is what Kubernetes says when its build was not dated.
    buildDate: "1970-01-01T00:00:00Z",
    goVersion: "",
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${architecture}`,
  });
}

function readOnly({ path, handle }: Route): Route {
  return {
    path,
    handle(request, user) {
      if (request.method !== "GET" && request.method !== "HEAD") throw methodNotAllowed();
      return handle(request, user);
    },
  };
}

/** How a client learns what the server is, whether it is well, and what it serves. */
export function discoveryPart(server: ServerContext): ServerPart {
  const routes = [
    ...discoveryRoutes(server),
    openApiRoute(server),
    ...healthRoutes(server),
    { path: "/version", handle: versionInfo },
  ];
  const paths = routes.map(({ path }) => path).filter((path) => !path.endsWith("*"));
  return { routes: [...routes, { path: "/", handle: () => jsonResponse({ paths }) }].map(readOnly) };
}
