import { noSuchRoute } from "../../api/errors.ts";
import type { User } from "../identity.ts";
import type { Route, ServedRequest, ServerPart } from "../part.ts";
import { requirePathAccess } from "../pipeline/authorize.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Gate } from "./gate.ts";
import type { HttpRequest, HttpResponse } from "./message.ts";
import { asApiError, refusalResponse, withIndentation, withWarnings } from "./render.ts";
import { parseRequestLine, type RequestLine } from "./request-line.ts";
import { type Exchange, handleResource } from "./resource-handler.ts";

export type RouterOptions = {
  readonly pipeline: Pipeline;
  readonly gate: Gate;
  readonly routes: readonly Route[];
  readonly authenticate: NonNullable<ServerPart["authenticate"]>;
  readonly observe: (served: ServedRequest) => void;
};

type Answered = {
  readonly response: HttpResponse;
  readonly user?: User;
  readonly line?: RequestLine;
  readonly annotations?: ReadonlyMap<string, string>;
};

const SWITCHING_PROTOCOLS = 101;

function serves({ path }: Route, requested: string): boolean {
  return path.endsWith("/*") ? requested.startsWith(path.slice(0, -1)) : [path, `${path}/`].includes(requested);
}

/** The one door for HTTP: every request is authenticated and authorized here before anything else sees it. */
export class Router {
  readonly #options: RouterOptions;

  constructor(options: RouterOptions) {
    this.#options = options;
  }

  /** A request from the network. */
  async handleRemote(request: HttpRequest): Promise<HttpResponse> {
    const startedMs = performance.now();
    const { response, user, line, annotations } = await this.#answer(request, this.#options.authenticate);
    const code = response.status === "upgraded" ? SWITCHING_PROTOCOLS : response.status;
    const isStreaming =
      response.status === "upgraded" || (line?.verb !== "list" && typeof response.body === "function");
    this.#options.observe({
      request,
      user,
      line,
      annotations,
      code,
      isStreaming,
      durationMs: performance.now() - startedMs,
    });
    return response;
  }

  /** A request from this process, whose user is already known. */
  async handle(request: HttpRequest, user: User): Promise<HttpResponse> {
    return (await this.#answer(request, () => user)).response;
  }

  async #answer(request: HttpRequest, identify: RouterOptions["authenticate"]): Promise<Answered> {
    const warnings: string[] = [];
    const warn = (text: string): void => void warnings.push(text);
    let annotations: Map<string, string> | undefined;
    const annotate = (key: string, value: string): void => {
      annotations ??= new Map();
      if (!annotations.has(key)) annotations.set(key, value);
    };
    let user: User | undefined;
    let line: RequestLine | undefined;
    let response: HttpResponse;
    try {
      user = await identify(request);
      line = parseRequestLine(request);
      response = await this.#route(line, { request, user, warn, annotate });
    } catch (error) {
      response = refusalResponse(asApiError(error, this.#options.pipeline.server.log));
    }
    return { response: withWarnings(withIndentation(response, request), warnings), user, line, annotations };
  }

  #route(line: RequestLine | undefined, exchange: Exchange): HttpResponse | Promise<HttpResponse> {
    const { pipeline, gate, routes } = this.#options;
    const { request, user } = exchange;
    if (line) return handleResource(pipeline, gate, line, exchange);
    requirePathAccess(pipeline.server, user, request.method, request.path);
    const route = routes.find((candidate) => serves(candidate, request.path));
    if (route === undefined) throw noSuchRoute();
    return route.handle(request, user);
  }
}
