/** The kubelet's HTTP API, so that any Kubernetes API server, and tools that scrape kubelets, can use this node. */
import { type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { stringifyJson } from "../../api/json.ts";
import { messageOf } from "../../environment/errors.ts";
import { resourceMetrics } from "../stats/resource-metrics.ts";
import { serveLogs } from "./container-logs.ts";
import { Refusal } from "./refusal.ts";
import { isSet, type NodeRequest, type ServedNode } from "./request.ts";

/** Lets a request through, or throws a Refusal. */
export type Guard = (request: IncomingMessage, route: string) => Promise<void>;

type Document = { readonly type: string; readonly body: string };

const LOGS_ROUTE = "containerLogs";
const STREAMING_ROUTES = ["exec", "attach", "portForward"];
const TEXT = "text/plain; charset=utf-8";
const JSON_TYPE = "application/json";

async function admit(node: ServedNode, guard: Guard | undefined, request: IncomingMessage): Promise<NodeRequest> {
  const [path = "", ...queryParts] = (request.url ?? "").split("?");
  // Names of pods, containers and namespaces hold nothing that needs escaping.
  const segments = path.split("/").filter(Boolean);
  await guard?.(request, segments[0] ?? "");
  return { node, segments, query: new URLSearchParams(queryParts.join("?")) };
}

async function podList({ node }: NodeRequest): Promise<Document> {
  const items = node.view.pods().map(({ pod }) => pod);
  return { type: JSON_TYPE, body: stringifyJson({ kind: "PodList", apiVersion: "v1", metadata: {}, items }) };
}

async function statsSummary({ node: { stats }, query }: NodeRequest): Promise<Document> {
  const summary = await (isSet(query, "only_cpu_and_memory") ? stats.summary() : stats.summaryWithDisks());
  return { type: JSON_TYPE, body: stringifyJson(summary) };
}

async function metrics({ node }: NodeRequest): Promise<Document> {
  return { type: "text/plain; version=0.0.4; charset=utf-8", body: resourceMetrics(await node.stats.summary()) };
}

async function health(): Promise<Document> {
  return { type: TEXT, body: "ok" };
}

const DOCUMENTS = new Map([
  ["healthz", health],
  ["healthz/ping", health],
  ["pods", podList],
  ["stats/summary", statsSummary],
  ["metrics/resource", metrics],
]);

/** All that a node serves is at or below one of these. */
export const NODE_PATHS: readonly string[] = [...DOCUMENTS.keys(), LOGS_ROUTE, ...STREAMING_ROUTES];

async function respond(request: NodeRequest, method: string | undefined, response: ServerResponse): Promise<void> {
  const [route = ""] = request.segments;
  if (STREAMING_ROUTES.includes(route)) throw new Refusal(400, "Upgrade request required");
  if (method !== "GET" && method !== "HEAD") throw new Refusal(405, "405: Method Not Allowed");
  if (route === LOGS_ROUTE) return serveLogs(request, response);
  const document = DOCUMENTS.get(request.segments.join("/"));
  if (document === undefined) throw new Refusal(404, "404 page not found");
  const { type, body } = await document(request);
  response.writeHead(200, { "content-type": type }).end(body);
}

async function switchProtocols(admitted: NodeRequest, request: IncomingMessage, socket: Duplex): Promise<void> {
  if (!STREAMING_ROUTES.includes(admitted.segments[0] ?? "")) throw new Refusal(404, "404 page not found");
  const { serveUpgrade } = await import("./streaming-routes.ts");
  serveUpgrade(admitted, { request, socket });
}

/** Makes a server answer for a node. Without a guard, its callers must have been authorized already. */
export function attachRoutes(server: Server, node: ServedNode, guard?: Guard): void {
  const refusalFor = (error: unknown): Refusal => {
    if (error instanceof Refusal) return error;
    node.log.warn("a request to the node failed", { error: messageOf(error) });
    return new Refusal(500, messageOf(error));
  };

  server.on("request", async (request: IncomingMessage, response: ServerResponse) => {
    try {
      await respond(await admit(node, guard, request), request.method, response);
    } catch (error) {
      const { status, message } = refusalFor(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, { "content-type": TEXT, "x-content-type-options": "nosniff" }).end(message);
    }
  });

  server.on("upgrade", async (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on("error", (error) => node.log.debug("a stream's connection broke", { error: messageOf(error) }));
    if (head.length > 0) socket.unshift(head);
    try {
      await switchProtocols(await admit(node, guard, request), request, socket);
    } catch (error) {
      const { status, message } = refusalFor(error);
      const headers = `Connection: close\r\nContent-Type: ${TEXT}\r\nContent-Length: ${Buffer.byteLength(message)}`;
      socket.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${message}`);
    }
  });
}
