/** `exec`, `attach` and `portforward`. The server checks the request, and then joins the client's socket to the node's. */
import { badRequest } from "../../api/errors.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { forward } from "../http/forward.ts";
import type { HttpRequest, HttpResponse } from "../http/message.ts";
import type { ConnectSubresource } from "../subresource.ts";
import type { NodeDialer } from "./node-dialer.ts";
import { chosenContainer, isTrue, nodePath, requestedPod } from "./pod-lookup.ts";

const VERBS = ["create", "get"];
/** The API's name for each flag, and the node's. */
const STREAM_FLAGS = { stdin: "input", stdout: "output", stderr: "error", tty: "tty" };
const HIGHEST_PORT = 65_535;

async function join(dialer: NodeDialer, pod: Pod, request: HttpRequest, path: string): Promise<HttpResponse> {
  if (!pod.spec.nodeName) throw badRequest(`pod ${pod.metadata.name} does not have a host assigned`);
  if (request.upgrade === undefined) throw badRequest("Upgrade request required");
  return forward(request, await dialer.target(pod.spec.nodeName, path));
}

function commandSubresource(dialer: NodeDialer, route: "exec" | "attach", kind: string): ConnectSubresource {
  const commandIn = (query: URLSearchParams): string[] => (route === "exec" ? query.getAll("command") : []);
  const flagsIn = (query: URLSearchParams): [string, string][] =>
    Object.entries(STREAM_FLAGS).filter(([name]) => isTrue(query, name));
  return {
    type: "connect",
    verbs: VERBS,
    kind,
    options: ({ query }) => ({
      ...Object.fromEntries(flagsIn(query).map(([name]) => [name, true])),
      ...(query.get("container") ? { container: query.get("container") } : {}),
      ...(route === "exec" ? { command: commandIn(query) } : {}),
    }),
    async connect(request, _, context) {
      const { query } = request;
      const pod = requestedPod(context);
      const container = chosenContainer(pod, query.get("container"));
      const forNode = new URLSearchParams();
      for (const [, name] of flagsIn(query)) forNode.set(name, "1");
      for (const word of commandIn(query)) forNode.append("command", word);
      return join(dialer, pod, request, nodePath(route, pod, container, forNode));
    },
  };
}

export function execSubresource(dialer: NodeDialer): ConnectSubresource {
  return commandSubresource(dialer, "exec", "PodExecOptions");
}

export function attachSubresource(dialer: NodeDialer): ConnectSubresource {
  return commandSubresource(dialer, "attach", "PodAttachOptions");
}

function portsIn(query: URLSearchParams): number[] {
  return query
    .getAll("ports")
    .flatMap((list) => list.split(","))
    .map((text) => {
      if (!/^\d+$/.test(text) || Number(text) > HIGHEST_PORT)
        throw badRequest(`ports: parsing "${text}": invalid syntax`);
      return Number(text);
    });
}

export function portForwardSubresource(dialer: NodeDialer): ConnectSubresource {
  return {
    type: "connect",
    verbs: VERBS,
    kind: "PodPortForwardOptions",
    options: ({ query }) => (query.has("ports") ? { ports: portsIn(query) } : {}),
    async connect(request, _, context) {
      const pod = requestedPod(context);
      const ports = portsIn(request.query);
      const forNode = new URLSearchParams(ports.length > 0 ? { port: ports.join(",") } : {});
      return join(dialer, pod, request, nodePath("portForward", pod, undefined, forNode));
    },
  };
}
