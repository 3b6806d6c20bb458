import type { X509Certificate } from "node:crypto";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import type { Duplex, Readable, Writable } from "node:stream";
import { stringifyJson } from "../../api/json.ts";

/** The other end of a connection. It is the same object for every request on that connection. */
export type Peer = {
  readonly address: string;
  readonly certificate?: X509Certificate;
  /** Whether the certificate chains to the cluster's CA and is good for clients. */
  readonly isVerified: boolean;
};

/** A request, whether it came over HTTP/2, over HTTP/1.1 or from this process. */
export type HttpRequest = {
  readonly method: string;
  /** Still escaped, and without the query. */
  readonly path: string;
  /** Still escaped, and without the question mark. */
  readonly rawQuery: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
  readonly peer: Peer;
  /** Present when the client asks to switch protocols, as exec and port-forward do. */
  readonly upgrade?: { readonly socket: Duplex; readonly head: Buffer };
};

/** Writes a body for as long as it likes and then ends it. `out` emits `close` when the client has gone. */
export type BodyWriter = (out: Writable) => void;

export type HttpResponse =
  | {
      readonly status: number;
      readonly headers?: OutgoingHttpHeaders;
      readonly body?: string | Uint8Array | BodyWriter;
    }
  /** The handler has taken over `request.upgrade.socket`. */
  | { readonly status: "upgraded" };

export function jsonResponse(value: unknown, status = 200): HttpResponse {
  return { status, headers: { "content-type": "application/json" }, body: `${stringifyJson(value)}\n` };
}

export function textResponse(text: string, status = 200): HttpResponse {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return { status, headers, body: text };
}

/** Splits `/path?query`, as it stands in a request. */
export function splitTarget(target: string): Pick<HttpRequest, "path" | "rawQuery" | "query"> {
  const mark = target.includes("?") ? target.indexOf("?") : target.length;
  const rawQuery = target.slice(mark + 1);
  return { path: target.slice(0, mark), rawQuery, query: new URLSearchParams(rawQuery) };
}
