import http from "node:http";
import https from "node:https";
import type { Clock } from "../environment/clock.ts";
import { messageOf } from "../environment/errors.ts";
import { onAbort } from "../environment/lifetime.ts";
import type { RawRequest, RawResponse, Transport } from "./transport.ts";
import { wireTransport } from "./wire.ts";

/** Where an API server is and how to prove who we are. Certificates and keys are PEM. */
export type Connection = {
  readonly server: string;
  readonly caCertificate?: string;
  readonly insecureSkipVerify?: boolean;
  readonly serverName?: string;
  readonly clientCertificate?: string;
  readonly clientKey?: string;
  /** A function is asked before every request, so that a token can be renewed. */
  readonly token?: string | (() => Promise<string>);
  readonly headers?: Readonly<Record<string, string>>;
};

export type HttpTransportOptions = {
  /** The user agent, which is also the default field manager. */
  readonly name: string;
  readonly clock: Clock;
  /** Closes every socket when it aborts. */
  readonly signal: AbortSignal;
  /** How long a request may go unanswered. A request with a signal of its own may stream for longer. */
  readonly timeoutMs?: number;
};

/** The server could not be reached, or stopped answering. */
export class ConnectionError extends Error {
  override readonly name: string = "ConnectionError";
}

const DEFAULT_TIMEOUT_MS = 30_000;
/** Further requests wait for a socket. Streams have sockets of their own. */
const MAX_SOCKETS = 32;
/** Below the idle limit of any server, so that a request is not sent on a socket that is being closed. */
const IDLE_SOCKET_MS = 4000;
const KEEP_ALIVE_PROBE_MS = 15_000;

function createAgent(connection: Connection, options: https.AgentOptions): http.Agent {
  if (connection.server.startsWith("http:")) return new http.Agent(options);
  return new https.Agent({
    ...options,
    ca: connection.caCertificate,
    cert: connection.clientCertificate,
    key: connection.clientKey,
    servername: connection.serverName,
    rejectUnauthorized: !connection.insecureSkipVerify,
  });
}

export function httpTransport(connection: Connection, options: HttpTransportOptions): Transport {
  const { name, clock, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const server = new URL(connection.server);
  const pathPrefix = server.pathname.replace(/\/$/, "");
  const pooled = createAgent(connection, { keepAlive: true, maxSockets: MAX_SOCKETS, timeout: IDLE_SOCKET_MS });
  const streaming = createAgent(connection, {});
  onAbort(signal, () => {
    pooled.destroy();
    streaming.destroy();
  });

  async function headersFor(request: RawRequest): Promise<http.OutgoingHttpHeaders> {
    const token = typeof connection.token === "function" ? await connection.token() : connection.token;
    const authorization = token ? { authorization: `Bearer ${token}` } : {};
    const length = request.body === undefined ? {} : { "content-length": Buffer.byteLength(request.body) };
    const usual = { accept: "application/json, */*", "user-agent": name };
    return { ...usual, ...authorization, ...length, ...connection.headers, ...request.headers };
  }

  async function send(request: RawRequest): Promise<RawResponse> {
    const headers = await headersFor(request);
    signal.throwIfAborted();
    const isStream = request.signal !== undefined;
    const outgoing = (server.protocol === "http:" ? http : https).request(server, {
      method: request.method,
      path: pathPrefix + request.path,
      headers,
      agent: isStream ? streaming : pooled,
      signal: request.signal,
      timeout: timeoutMs,
    });
    return new Promise((resolve, reject) => {
      outgoing.on("timeout", () => outgoing.destroy(new Error(`no answer in ${timeoutMs / 1000} s`)));
      outgoing.on("error", (cause) => {
        reject(new ConnectionError(`cannot reach ${server.origin}: ${messageOf(cause)}`, { cause }));
      });
      outgoing.on("response", (response) => {
        if (isStream) response.socket.setTimeout(0).setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
        resolve({ status: response.statusCode ?? 0, body: response });
      });
      outgoing.end(request.body);
    });
  }

  const wire = wireTransport(send);
  return { ...wire, call: (request) => clock.track(wire.call(request)) };
}
