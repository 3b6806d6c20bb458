import http from "node:http";
import https from "node:https";
import { type Duplex, pipeline } from "node:stream";
import { unavailable } from "../../api/errors.ts";
import { messageOf } from "../../environment/errors.ts";
import type { HttpRequest, HttpResponse } from "./message.ts";

export type ForwardTarget = {
  /** Scheme, host and port. */
  readonly origin: string;
  /** With its query, already escaped. */
  readonly path: string;
  /** Added to the client's headers, from which credentials have been removed. */
  readonly headers?: http.OutgoingHttpHeaders;
  /** TLS settings, an agent, or `createConnection` for a target inside this process. */
  readonly connection?: https.RequestOptions;
  /** How long the target may take to begin its answer. */
  readonly timeoutMs?: number;
};

const DEFAULT_TIMEOUT_MS = 60_000;
/** These describe one connection, not the message. */
const HOP_HEADERS = /^(:.*|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|http2-settings)$/;
/** The target must see neither the caller's credentials nor an identity that the caller made up. */
const IDENTITY_HEADERS = /^(authorization|impersonate-.*|x-remote-.*)$/;

function without(headers: http.IncomingHttpHeaders, ...patterns: RegExp[]): http.OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !patterns.some((each) => each.test(name))));
}

function headersFor(request: HttpRequest, target: ForwardTarget): http.OutgoingHttpHeaders {
  const switching = request.upgrade ? { connection: "Upgrade", upgrade: request.headers.upgrade } : {};
  return { ...without(request.headers, HOP_HEADERS, IDENTITY_HEADERS), ...switching, ...target.headers };
}

/** Repeats the target's "101 Switching Protocols" to the client, then joins the two sockets. */
function splice(client: NonNullable<HttpRequest["upgrade"]>, answer: http.IncomingMessage, socket: Duplex): void {
  const lines = Object.entries(answer.headersDistinct).flatMap(([name, values = []]) =>
    values.map((value) => `${name}: ${value}\r\n`),
  );
  client.socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
  if (client.head.length > 0) socket.write(client.head);
  // Each socket is in two pipelines, which together pass Node's threshold for suspecting a leak.
  for (const each of [client.socket, socket]) each.setMaxListeners(32);
  pipeline(client.socket, socket, (error) => error && client.socket.destroy());
  pipeline(socket, client.socket, () => socket.destroy());
}

/** Passes a request on, bodies, watches and protocol upgrades included, and gives back the target's answer. */
export function forward(request: HttpRequest, target: ForwardTarget): Promise<HttpResponse> {
  const { origin, path, connection, timeoutMs = DEFAULT_TIMEOUT_MS } = target;
  const outgoing = (origin.startsWith("http:") ? http : https).request(origin, {
    ...(connection?.createConnection ? {} : { agent: false }),
    ...connection,
    method: request.method,
    path,
    headers: headersFor(request, target),
  });
  const timer = setTimeout(() => outgoing.destroy(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs).unref();

  const answered = new Promise<HttpResponse>((resolve, reject) => {
    outgoing.on("error", (error) => reject(unavailable(`error trying to reach service: ${messageOf(error)}`)));
    outgoing.on("response", (answer) =>
      resolve({
        status: answer.statusCode ?? 502,
        headers: without(answer.headers, HOP_HEADERS),
        body: (out) => pipeline(answer, out, () => outgoing.destroy()),
      }),
    );
    outgoing.on("upgrade", (answer, socket, head) => {
      if (request.upgrade === undefined) return outgoing.emit("error", new Error("it switched protocols unasked"));
      if (head.length > 0) socket.unshift(head);
      splice(request.upgrade, answer, socket);
      return resolve({ status: "upgraded" });
    });
  });

  if (request.upgrade) outgoing.end();
  else request.body.on("error", (error) => outgoing.destroy(error)).pipe(outgoing);
  return answered.finally(() => clearTimeout(timer));
}
