import { once } from "node:events";
import { createServer } from "node:https";
import type { Socket } from "node:net";
import type { Client } from "../../client/client.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import { onAbort } from "../../environment/lifetime.ts";
import { createGuard } from "./guard.ts";
import type { ServedNode } from "./request.ts";
import { attachRoutes } from "./routes.ts";

export const KUBELET_PORT = 10_250;
const MAX_CONNECTIONS = 4096;

export type NodeServerOptions = {
  readonly address: string;
  /** 0 picks one. */
  readonly port: number;
  /** The server's own certificate and key, and the CA of its callers' certificates, as PEM. */
  readonly tls: { readonly cert: string; readonly key: string; readonly ca: string };
  /** The node's own client, which asks the API server about callers. */
  readonly client: Client;
};

/** Serves the node over HTTPS until the signal aborts, and resolves with the port. */
export async function serveNode(node: ServedNode, options: NodeServerOptions, signal: AbortSignal): Promise<number> {
  const { address, port, tls, client } = options;
  const server = createServer({ ...tls, requestCert: true, rejectUnauthorized: false });
  server.maxConnections = MAX_CONNECTIONS;
  attachRoutes(server, node, createGuard(client, node.view.name, node.clock));
  // The server forgets a connection once it has switched protocols, so it cannot close those itself.
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  try {
    await once(server.listen(port, address), "listening");
  } catch (cause) {
    const remedy = "Stop the kubelet or the agent that has that port, or choose another.";
    throw new UserError(`The node cannot listen on ${address}:${port} (${messageOf(cause)}). ${remedy}`, { cause });
  }
  onAbort(signal, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const bound = server.address();
  return typeof bound === "object" && bound !== null ? bound.port : port;
}
