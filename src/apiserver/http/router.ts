import { noSuchRoute } from "../../api/errors.ts";
import type { User } from "../identity.ts";
import type { Route, ServerPart } from "../part.ts";
import { requirePathAccess } from "../pipeline/authorize.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { HttpRequest, HttpResponse } from "./message.ts";
import { asApiError, refusalResponse, withWarnings } from "./render.ts";
import { parseRequestLine } from "./request-line.ts";
import { type Exchange, handleResource } from "./resource-handler.ts";

function serves({ path }: Route, requested: string): boolean {
  return path.endsWith("/*") ? requested.startsWith(path.slice(0, -1)) : [path, `${path}/`].includes(requested);
}

/** The one door for HTTP: every request is authenticated and authorized here before anything else sees it. */
export class Router {
  readonly #pipeline: Pipeline;
  readonly #routes: readonly Route[];
  readonly #authenticate: NonNullable<ServerPart["authenticate"]>;

  constructor(pipeline: Pipeline, routes: readonly Route[], authenticate: NonNullable<ServerPart["authenticate"]>) {
    this.#pipeline = pipeline;
    this.#routes = routes;
    this.#authenticate = authenticate;
  }

  /** A caller in this process passes its `user`, and skips only authentication. */
  async handle(request: HttpRequest, user?: User): Promise<HttpResponse> {
    const warnings: string[] = [];
    const warn = (text: string): void => void warnings.push(text);
    try {
      const exchange = { request, user: user ?? (await this.#authenticate(request)), warn };
      return withWarnings(await this.#route(exchange), warnings);
    } catch (error) {
      return withWarnings(refusalResponse(asApiError(error, this.#pipeline.server.log)), warnings);
    }
  }

  #route(exchange: Exchange): HttpResponse | Promise<HttpResponse> {
    const { request, user } = exchange;
    const line = parseRequestLine(request);
    if (line) return handleResource(this.#pipeline, line, exchange);
    requirePathAccess(this.#pipeline.server, user, request.method, request.path);
    const route = this.#routes.find((candidate) => serves(candidate, request.path));
    if (route === undefined) throw noSuchRoute();
    return route.handle(request, user);
  }
}
