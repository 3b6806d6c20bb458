import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { MAX_SERVED_NESTING, parseJson, stringifyJson } from "../../api/json.ts";
import type { WebhookClientConfig } from "../../api/types/admissionregistration-v1.ts";
import { messageOf, systemCodeOf } from "../../environment/errors.ts";
import { childLifetime, onAbort } from "../../environment/lifetime.ts";
import type { ServerContext } from "../context.ts";
import { DEFAULT_SERVICE_PORT, locateService, serviceDnsName } from "./service-address.ts";

export type Reply = { readonly status: number; readonly text: string };
export type CallLimits = { readonly timeoutMs: number; readonly maxReplyBytes?: number };

/** Room for a patch, in base64, that replaces the whole of the largest object. A longer reply fails the call. */
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
/** Per destination. Calls beyond this wait for a free connection, within their time-out. */
const MAX_CONNECTIONS = 512;
const IDLE_CONNECTION_MS = 90_000;
const QUOTED_REPLY_LENGTH = 200;

/** Trusts just the authorities in a base64 bundle, or the system's if there is none. */
export function trusting(caBundle: string | undefined): https.RequestOptions {
  return caBundle ? { ca: Buffer.from(caBundle, "base64"), allowPartialTrustChain: true } : {};
}

/** Makes the API server's own calls to other servers, over connections that it keeps until it stops. */
export class WebhookCaller {
  readonly #server: ServerContext;
  #agent: https.Agent | undefined;

  constructor(server: ServerContext) {
    this.#server = server;
  }

  /** Resolves to the parsed reply. Rejects with a plain Error if there is none in time, or it is not 2xx and JSON. */
  async post(config: WebhookClientConfig, body: unknown, limits: CallLimits): Promise<unknown> {
    const query = `?timeout=${Math.ceil(limits.timeoutMs / 1000)}s`;
    try {
      const destination = this.#destination(config);
      const headers = { ...destination.headers, "content-type": "application/json", accept: "application/json" };
      const options = { ...destination, ...trusting(config.caBundle), method: "POST", headers };
      const { status, text } = await this.send({ ...options, path: options.path + query }, stringifyJson(body), limits);
      if (status < 200 || status > 299) throw new Error(`it answered ${status}: ${text.slice(0, QUOTED_REPLY_LENGTH)}`);
      return parseJson(text, MAX_SERVED_NESTING);
    } catch (cause) {
      throw new Error(`Post "${urlOf(config)}${query}": ${messageOf(cause)}`, { cause });
    }
  }

  /** One exchange. Its time-out is in real time, as its socket is. Redirects are not followed. */
  async send(options: https.RequestOptions, body: string | undefined, limits: CallLimits): Promise<Reply> {
    const lifetime = childLifetime(this.#server.signal);
    const timer = setTimeout(() => lifetime.abort(new Error("context deadline exceeded")), limits.timeoutMs);
    const request = { ...options, agent: this.#connections() };
    try {
      const reply = exchange(request, body, limits.maxReplyBytes ?? MAX_REPLY_BYTES, lifetime.signal);
      return await this.#server.clock.track(reply);
    } finally {
      clearTimeout(timer);
      lifetime.abort();
    }
  }

  #destination({ url = "", service }: WebhookClientConfig): https.RequestOptions & { readonly path: string } {
    if (service === undefined) {
      const { hostname, port, path } = urlToHttpOptions(new URL(url));
      return { hostname, port, path: path ?? "/" };
    }
    const address = locateService(this.#server, service);
    if ("reason" in address) throw new Error(address.message);
    const servername = serviceDnsName(service);
    const host = `${servername}:${service.port ?? DEFAULT_SERVICE_PORT}`;
    return { ...address, servername, path: service.path || "/", headers: { host } };
  }

  #connections(): https.Agent {
    if (this.#agent) return this.#agent;
    const agent = new https.Agent({ keepAlive: true, maxSockets: MAX_CONNECTIONS, timeout: IDLE_CONNECTION_MS });
    onAbort(this.#server.signal, () => agent.destroy());
    this.#agent = agent;
    return agent;
  }
}

function urlOf({ url = "", service }: WebhookClientConfig): string {
  if (service === undefined) return url;
  return `https://${serviceDnsName(service)}:${service.port ?? DEFAULT_SERVICE_PORT}${service.path ?? "/"}`;
}

function exchange(
  options: https.RequestOptions,
  body: string | undefined,
  maxReplyBytes: number,
  signal: AbortSignal,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    const request = https.request(options, (response) => {
      isAnswered = true;
      readText(response, maxReplyBytes).then((text) => resolve({ status: response.statusCode ?? 0, text }), reject);
    });
    request.on("error", (error) => {
      // The other side may close an idle connection just as we reuse it. That is no fault of the webhook's.
      const wasStale = request.reusedSocket && !isAnswered && systemCodeOf(error) === "ECONNRESET";
      if (wasStale && !signal.aborted) resolve(exchange(options, body, maxReplyBytes, signal));
      else reject(error);
    });
    request.end(body);
    onAbort(signal, () => {
      reject(signal.reason);
      // This does nothing to a finished request, whose connection is already back in the pool.
      request.destroy();
    });
  });
}

async function readText(body: AsyncIterable<Buffer>, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of body) {
    length += chunk.length;
    if (length > maxBytes) throw new Error(`the reply is longer than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
