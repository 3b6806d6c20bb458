import type { Duplex } from "node:stream";
import { onAbort } from "../../environment/lifetime.ts";
import type { Summary } from "../stats/summary.ts";
import type { ServedNode } from "./request.ts";
import { socketPair } from "./socket-pair.ts";

type Entry = { readonly node: ServedNode; readonly sockets: Set<Duplex> };

/** The nodes that run in the API server's own process. It reaches them without a port or a certificate each. */
export class LocalNodes {
  readonly #entries = new Map<string, Entry>();

  /** The node can be reached until the signal aborts. */
  add(node: ServedNode, signal: AbortSignal): void {
    const entry: Entry = { node, sockets: new Set() };
    this.#entries.set(node.view.name, entry);
    onAbort(signal, () => {
      if (this.#entries.get(node.view.name) === entry) this.#entries.delete(node.view.name);
      for (const socket of entry.sockets) socket.destroy();
    });
  }

  has(nodeName: string): boolean {
    return this.#entries.has(nodeName);
  }

  /** A connection on which the node speaks plain HTTP and asks for no credentials. Undefined for any other node. */
  async connect(nodeName: string): Promise<Duplex | undefined> {
    const entry = this.#entries.get(nodeName);
    if (entry === undefined) return undefined;
    const loading = Promise.all([import("node:http"), import("./routes.ts")]);
    const [{ createServer }, { attachRoutes }] = await entry.node.clock.track(loading);
    const server = createServer();
    attachRoutes(server, entry.node);
    const [near, far] = socketPair();
    entry.sockets.add(far.once("close", () => entry.sockets.delete(far)));
    server.emit("connection", far);
    return near;
  }

  summary(nodeName: string): Promise<Summary> | undefined {
    return this.#entries.get(nodeName)?.node.stats.summary();
  }
}
