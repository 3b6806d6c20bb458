import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { joinHostPort } from "../../api/ip.ts";
import type { HTTPGetAction } from "../../api/types/core-v1.ts";
import type { Endpoint } from "./probe.ts";

const MOST_REDIRECTS = 10;
const DEFAULT_HEADERS = { "user-agent": "kube-probe/1.34", accept: "*/*" };

export function originOf(scheme: string, { host, port }: Endpoint): string {
  return `${scheme}://${joinHostPort(host, port)}`;
}

/** The status that a GET ends with. Redirects are followed only while they stay on the same host. */
export async function httpStatus(endpoint: Endpoint, action: HTTPGetAction, signal: AbortSignal): Promise<number> {
  const { path = "/", scheme = "HTTP" } = action;
  // The path is appended as text, so that one such as `//elsewhere` cannot change the host.
  let url = new URL(originOf(scheme.toLowerCase(), endpoint) + (path.startsWith("/") ? path : `/${path}`));
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const { statusCode = 0, headers } = await head(url, headersOf(action), signal);
    const next = statusCode >= 300 && statusCode < 400 && headers.location && new URL(headers.location, url);
    if (!next || next.hostname !== url.hostname) return statusCode;
    url = next;
  }
  throw new Error(`Get "${url}": stopped after ${MOST_REDIRECTS} redirects`);
}

/** A header of the user's replaces the default one, and an empty one removes it. */
function headersOf({ httpHeaders = [] }: HTTPGetAction): Record<string, string> {
  const given = new Map<string, string>();
  for (const { name, value } of httpHeaders) {
    const earlier = given.get(name.toLowerCase());
    given.set(name.toLowerCase(), earlier ? `${earlier}, ${value}` : value);
  }
  const all = new Map([...Object.entries(DEFAULT_HEADERS), ...given]);
  return Object.fromEntries([...all].filter(([, value]) => value !== ""));
}

/** Resolves with the response's head. The body is let run off. */
function head(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const get = url.protocol === "https:" ? getHttps : getHttp;
    // A probe asks whether the pod answers, not who it is, so Kubernetes does not check its certificate.
    const options = { headers, signal, agent: false, rejectUnauthorized: false };
    const request = get(url, options, (response) => resolve(response.resume()));
    request.on("error", (error) => reject(new Error(`Get "${url}": ${error.message}`)));
  });
}
