/** The dashboard's HTTP side: who may ask, and how answers are labelled. What can be asked is in calls.ts. */
import { readFile } from "node:fs/promises";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { ApiError, badRequest, methodNotAllowed, noSuchRoute, tooLarge } from "../api/errors.ts";
import { parseJson } from "../api/json.ts";
import { own } from "../api/values.ts";
import { ConnectionError } from "../client/http-transport.ts";
import { messageOf, UserError } from "../environment/errors.ts";
import { childLifetime } from "../environment/lifetime.ts";
import { CALLS } from "./calls.ts";
import { textIn } from "./fields.ts";
import type { DashboardSettings, Invitation } from "./listener.ts";
import type { SignedIn } from "./protocol.ts";
import { Door } from "./session.ts";

/** The only things that are served as anything but data. The build puts them beside this code. */
const FILES = {
  "/": { name: "index.html", type: "text/html; charset=utf-8" },
  "/main.js": { name: "main.js", type: "text/javascript; charset=utf-8" },
  "/main.css": { name: "main.css", type: "text/css; charset=utf-8" },
  "/icon.svg": { name: "icon.svg", type: "image/svg+xml" },
};

const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With these the browser itself refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": CONTENT_POLICY,
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

const MAX_BODY_BYTES = 16_384;

/** Another Host means that a site has pointed its name at loopback. Another Origin is another page, on any port. */
function checkSender({ method, headers: { host = "", origin } }: IncomingMessage, port: number): void {
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  if (!hosts.includes(host)) throw new ApiError(403, "Forbidden", `The dashboard answers only at ${hosts[0]}.`);
  const isOwnPage = origin === `http://${host}` || (origin === undefined && method === "GET");
  if (!isOwnPage) throw new ApiError(403, "Forbidden", "The dashboard answers only its own page.");
}

async function readBody(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) throw tooLarge(`limit is ${MAX_BODY_BYTES}`);
    chunks.push(chunk);
  }
  try {
    return parseJson(Buffer.concat(chunks).toString());
  } catch (error) {
    throw badRequest(`The request is not JSON: ${messageOf(error)}`);
  }
}

function sendJson(response: ServerResponse, status: number, value: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

async function sendFile(response: ServerResponse, path: string): Promise<void> {
  const file = own(FILES, path);
  if (file === undefined) throw noSuchRoute();
  const content = await readFile(new URL(`./dashboard/${file.name}`, import.meta.url));
  response.writeHead(200, { "content-type": file.type }).end(content);
}

/** Undefined for a failure that is a bug. */
function statusFor(error: unknown): number | undefined {
  if (error instanceof ApiError) return error.code;
  if (error instanceof ConnectionError) return 502;
  return error instanceof UserError ? 422 : undefined;
}

export function createSite(settings: DashboardSettings, invitation: Invitation, port: number): RequestListener {
  const door = new Door(settings, invitation, port);

  async function call(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const session = door.sessionOf(request.headers);
    const handle = own(CALLS, path);
    if (handle === undefined) throw noSuchRoute();
    const lifetime = childLifetime(session.lifetime.signal);
    response.on("close", () => lifetime.abort());
    const body = await readBody(request);
    const answer = await handle({ ...settings, session, client: session.client, body, signal: lifetime.signal });
    if ("json" in answer) return sendJson(response, 200, answer.json);
    // A log is whatever a pod chose to write, so no stream has a type that a browser would display.
    response.writeHead(200, { "content-type": "application/octet-stream" }).flushHeaders();
    await pipeline(answer.stream, response);
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkSender(request, port);
    const [path = ""] = (request.url ?? "").split("?");
    if (request.method === "GET") return sendFile(response, path);
    if (request.method !== "POST") throw methodNotAllowed();
    if (path !== "/api/sign-in") return call(request, response, path);
    const session = door.signIn(textIn(await readBody(request), "token"));
    response.setHeader("set-cookie", door.setCookieFor(session));
    sendJson(response, 200, { key: session.key } satisfies SignedIn);
  }

  return (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    answer(request, response).catch((error: unknown) => {
      const isCutShort = response.headersSent || response.destroyed;
      const status = statusFor(error);
      const level = status === undefined && !isCutShort ? "error" : "debug";
      settings.log[level]("a dashboard request failed", { error: messageOf(error) });
      if (isCutShort) response.destroy();
      else sendJson(response, status ?? 500, { message: messageOf(error) });
    });
  };
}
