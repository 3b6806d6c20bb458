/** `pods/proxy`, `services/proxy` and `nodes/proxy`: any HTTP request, passed on without the caller's credentials. */
import { badRequest, notFound, unavailable } from "../../api/errors.ts";
import { Nodes, type Pod, Pods, Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import { randomBelow } from "../../environment/random.ts";
import type { RequestContext } from "../context.ts";
import { type ForwardTarget, forward } from "../http/forward.ts";
import type { HttpRequest, HttpResponse } from "../http/message.ts";
import type { ConnectSubresource } from "../subresource.ts";
import { isGlobalUnicast, isLoopback, originOf } from "./addresses.ts";
import { runtimeOf } from "./flotilla-nodes.ts";
import { addressOf, kubeletPortOf, type NodeDialer } from "./node-dialer.ts";
import { requestedPod } from "./pod-lookup.ts";

/** A proxy's name is `NAME`, `NAME:PORT` or `SCHEME:NAME:PORT`. */
type ProxyName = { readonly scheme: string; readonly name: string; readonly port: string };
type Locate = (dialer: NodeDialer, asked: ProxyName, path: string, context: RequestContext) => Promise<ForwardTarget>;

const VERBS = ["create", "delete", "get", "patch", "update"];
const HIGHEST_PORT = 65_535;

function parseProxyName(text: string, noun: string): ProxyName {
  const parts = text.split(":");
  const [scheme = "", name = "", port = ""] = parts.length === 3 ? parts : ["", ...parts];
  if (parts.length > 3 || name === "" || !["", "http", "https"].includes(scheme)) {
    throw badRequest(`invalid ${noun} request "${text}"`);
  }
  return { scheme: scheme || "http", name, port };
}

/** Pods have no certificates that the server could check. */
function targetAt(scheme: string, address: string, port: string, path: string): ForwardTarget {
  if (!/^\d*$/.test(port) || Number(port) > HIGHEST_PORT) throw badRequest(`invalid port "${port}"`);
  return { origin: originOf(scheme, address, port), path, connection: { rejectUnauthorized: false } };
}

/** Loopback is allowed only for this process's own host processes, which have no other addresses. */
function reachableAddress(dialer: NodeDialer, { metadata, spec, status }: Pod, { server }: RequestContext): string {
  const { nodeName = "" } = spec;
  const runtime = runtimeOf(server.reader.get(Nodes, { name: nodeName }));
  if (runtime === "simulated")
    throw unavailable(`pod "${metadata.name}" runs on a simulated node, where nothing listens`);
  const address = status?.podIP ?? "";
  const isOwnProcess = runtime === "process" && dialer.isLocal(nodeName) && isLoopback(address);
  if (!isOwnProcess && !isGlobalUnicast(address)) throw badRequest("address not allowed");
  return address;
}

const locatePod: Locate = async (dialer, { scheme, name, port }, path, context) => {
  const pod = requestedPod(context, name);
  const firstPort = pod.spec.containers.flatMap(({ ports = [] }) => ports)[0]?.containerPort;
  return targetAt(scheme, reachableAddress(dialer, pod, context), port || String(firstPort ?? ""), path);
};

const locateService: Locate = async (dialer, { scheme, name, port }, path, context) => {
  const { reader, random } = context.server;
  const { namespace } = context.request;
  const service = reader.get(Services, { namespace, name });
  if (service === undefined) throw notFound(Services, name);
  let portName = port;
  if (/^\d+$/.test(port)) {
    const numbered = service.spec?.ports?.find((each) => each.port === Number(port));
    if (numbered === undefined) throw unavailable(`no service port ${port} found for service "${name}"`);
    portName = numbered.name ?? "";
  }

  const slices = reader
    .list(EndpointSlices, namespace)
    .filter(({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === name);
  const backends = slices.flatMap(({ ports, endpoints }) => {
    const number = ports?.find((each) => (each.name ?? "") === portName)?.port;
    return (endpoints ?? []).flatMap(({ addresses, conditions, targetRef }) => {
      const pod = reader.get(Pods, { namespace, name: targetRef?.name ?? "" });
      // Anyone who may write endpoints can name any address, so only one that its pod confirms is used.
      const isUsable = conditions?.ready !== false && addresses?.includes(pod?.status?.podIP ?? "");
      return number && pod && isUsable ? [{ pod, number }] : [];
    });
  });
  const backend = backends[randomBelow(random, backends.length)];
  if (backend === undefined) throw unavailable(`no endpoints available for service "${name}"`);
  return targetAt(scheme, reachableAddress(dialer, backend.pod, context), String(backend.number), path);
};

const locateNode: Locate = async (dialer, { scheme, name, port }, path) => {
  const node = dialer.node(name);
  if (port === "" || Number(port) === kubeletPortOf(node)) return dialer.target(name, path);
  if (runtimeOf(node) === "simulated") throw unavailable(`node "${name}" is simulated, and nothing listens on it`);
  if (!isGlobalUnicast(addressOf(node))) throw badRequest("address not allowed");
  return targetAt(scheme, addressOf(node), port, path);
};

/** Keeps a redirect within the target behind the proxy. */
function relocated(answer: HttpResponse, origin: string, prefix: string): HttpResponse {
  if (answer.status === "upgraded" || typeof answer.headers?.location !== "string") return answer;
  const { location } = answer.headers;
  const path = location.startsWith(`${origin}/`) ? location.slice(origin.length) : location;
  if (!/^\/(?!\/)/.test(path) || path.startsWith(prefix)) return answer;
  return { ...answer, headers: { ...answer.headers, location: prefix + path } };
}

function proxySubresource(dialer: NodeDialer, noun: string, locate: Locate): ConnectSubresource {
  async function connect(request: HttpRequest, rest: string, context: RequestContext): Promise<HttpResponse> {
    const query = request.rawQuery ? `?${request.rawQuery}` : "";
    const asked = parseProxyName(context.request.name ?? "", noun.toLowerCase());
    // Without the slash, a browser would resolve a page's relative links beside the proxy instead of below it.
    if (rest === "" && !request.upgrade && ["GET", "HEAD"].includes(request.method)) {
      return { status: 301, headers: { location: `${request.path}/${query}` } };
    }
    const target = await locate(dialer, asked, (rest || "/") + query, context);
    const answer = await forward(request, { ...target, headers: { "x-forwarded-uri": request.path } });
    return relocated(answer, target.origin, request.path.slice(0, request.path.length - rest.length));
  }
  const options = (_: HttpRequest, rest: string): { path?: string } => (rest ? { path: rest } : {});
  return { type: "connect", verbs: VERBS, kind: `${noun}ProxyOptions`, options, connect };
}

export function podProxy(dialer: NodeDialer): ConnectSubresource {
  return proxySubresource(dialer, "Pod", locatePod);
}

export function serviceProxy(dialer: NodeDialer): ConnectSubresource {
  return proxySubresource(dialer, "Service", locateService);
}

export function nodeProxy(dialer: NodeDialer): ConnectSubresource {
  return proxySubresource(dialer, "Node", locateNode);
}
