import { PassThrough, Readable } from "node:stream";
import { methodNotAllowed, noSuchRoute } from "../api/errors.ts";
import type { ApiRequest } from "../api/request.ts";
import type { RawRequest, RawResponse, Transport } from "../client/transport.ts";
import { wireTransport } from "../client/wire.ts";
import type { Clock } from "../environment/clock.ts";
import { onAbort } from "../environment/lifetime.ts";
import { isHeartbeat } from "./http/gate.ts";
import { splitTarget } from "./http/message.ts";
import type { Router } from "./http/router.ts";
import type { User } from "./identity.ts";
import { Pacer } from "./pacer.ts";
import { requireAccess } from "./pipeline/authorize.ts";
import type { Call, Outcome } from "./pipeline/call.ts";
import { checkRoute, dispatch } from "./pipeline/dispatch.ts";
import type { Caller, Pipeline } from "./pipeline/pipeline.ts";
import { prepareWatch } from "./pipeline/watch.ts";

type Server = { readonly pipeline: Pipeline; readonly router: Router };

/** About 15 ms of work. Controllers ask for thousands of writes at once, and sockets and timers are served only between turns. */
const WRITES_PER_TURN = 32;

/** Clusters that share a clock share the event loop's turns too. */
const pacers = new WeakMap<Clock, Pacer>();

/** Undefined if the request need not wait. */
function turnFor(request: ApiRequest, clock: Clock): Promise<void> | undefined {
  if (request.verb === "get" || request.verb === "list" || isHeartbeat(request)) return undefined;
  const pacer = pacers.get(clock) ?? new Pacer(clock, () => WRITES_PER_TURN);
  pacers.set(clock, pacer);
  return pacer.next();
}

function valueOfOutcome(outcome: Outcome): unknown {
  if (outcome.type === "object") return outcome.encoded.object;
  if (outcome.type === "other") return outcome.value;
  return { metadata: outcome.metadata, items: outcome.items.map(({ object }) => object) };
}

/**
 * Reaches a server in this process by function calls. Only the wire and authentication are skipped: nothing is
 * encoded, and the caller gets the very objects that the store holds.
 */
export function localTransport(server: Server, user: User, manager: string, warn: Caller["warn"]): Transport {
  const wire = wireTransport(raw);

  async function raw({ method, path, headers, body, signal }: RawRequest): Promise<RawResponse> {
    const request = {
      method,
      ...splitTarget(path),
      headers: { "user-agent": manager, ...headers },
      body: Readable.from(body === undefined ? [] : [Buffer.from(body)]),
      peer: { address: "127.0.0.1", isVerified: false },
    };
    const response = await server.router.handle(request, user);
    if (response.status === "upgraded") throw methodNotAllowed("an in-process request cannot switch protocols");
    if (typeof response.body !== "function") return { status: response.status, body: once(response.body ?? "") };
    const out = new PassThrough({ signal });
    // Whoever reads the body gets the failure. Nobody may be reading it yet.
    out.on("error", (error) => server.pipeline.server.log.debug("a stream ended early", { error: error.message }));
    response.body(out);
    return { status: response.status, body: out };
  }

  /** Undefined if another server answers for the resource. */
  function callFor(request: ApiRequest): Call | undefined {
    const { pipeline } = server;
    const { registry } = pipeline.server;
    if (registry.delegateFor(request.resource.group, request.resource.version)) return undefined;
    requireAccess(pipeline.server, user, request);
    const resource = registry.find(request.resource);
    if (resource === undefined) throw noSuchRoute();
    checkRoute(resource, request);
    return pipeline.callFor(resource, request, { user, manager, warn });
  }

  return {
    raw,
    async call(request) {
      const turn = turnFor(request, server.pipeline.server.clock);
      if (turn) await turn;
      const call = callFor(request);
      return call ? valueOfOutcome(await dispatch(call)) : wire.call(request);
    },
    async watch(request, onEvent, signal) {
      const call = callFor(request);
      if (call === undefined) return wire.watch(request, onEvent, signal);
      const start = await prepareWatch(call);
      if (signal.aborted) return undefined;
      const ended = deferred();
      const watch = start({
        change: (type, { object }) => onEvent({ type, object }),
        caughtUp() {},
        end: ended.settle,
      });
      return ended.promise.finally(onAbort(signal, watch.stop));
    },
  };
}

async function* once(body: string | Uint8Array): AsyncIterable<Uint8Array> {
  yield typeof body === "string" ? Buffer.from(body) : body;
}

function deferred(): { readonly promise: Promise<void>; settle(error?: unknown): void } {
  let settle = (_error?: unknown): void => {};
  const promise = new Promise<void>((resolve, reject) => {
    settle = (error) => (error === undefined ? resolve() : reject(error));
  });
  return { promise, settle };
}
