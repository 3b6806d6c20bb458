/** All of the dashboard that a server loads at start: a port and a token. The rest comes with the first request. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { Connection } from "../client/http-transport.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";
import { onAbort } from "../environment/lifetime.ts";

export type DashboardSettings = Pick<Environment, "clock" | "log"> & {
  /** What the page calls the cluster. */
  readonly context: string;
  /** The namespace that the link opens. The default is all of them. */
  readonly namespace?: string;
  readonly signal: AbortSignal;
  /** The API, and the credentials of whoever opens the link. */
  connection(): Connection;
};

/** The secret in a link, which can be exchanged for a session once. */
export type Invitation = { readonly token: string; readonly issuedAtMs: number };

const LOOPBACK = "127.0.0.1";
/** A browser needs six. More are closed at once. */
const MAX_CONNECTIONS = 128;

export function newSecret(): string {
  return randomBytes(24).toString("base64url");
}

export class DashboardListener {
  readonly #server: Server;
  readonly #port: number;

  private constructor(server: Server, port: number) {
    this.#server = server;
    this.#port = port;
  }

  /** Takes the port, so that a clash shows before anything else starts. Until `open` it keeps no process alive. */
  static async reserve(port: number, flag: string): Promise<DashboardListener> {
    const server = createServer().unref();
    server.maxConnections = MAX_CONNECTIONS;
    try {
      await once(server.listen(port, LOOPBACK), "listening");
    } catch (error) {
      const why = systemCodeOf(error) === "EADDRINUSE" ? "it is already in use" : messageOf(error);
      throw new UserError(`Cannot serve the dashboard on port ${port}: ${why}. Pass another ${flag}.`, {
        cause: error,
      });
    }
    const address = server.address();
    return new DashboardListener(server, typeof address === "object" && address ? address.port : port);
  }

  /** Serves until the signal aborts, and returns the link that signs one browser in. */
  open(settings: DashboardSettings): string {
    const invitation = { token: newSecret(), issuedAtMs: settings.clock.nowMs() };
    let site: Promise<RequestListener> | undefined;
    this.#server.ref().on("request", (request, response) => {
      site ??= import("./site.ts").then(({ createSite }) => createSite(settings, invitation, this.#port));
      site
        .then((handle) => handle(request, response))
        .catch((error: unknown) => {
          settings.log.error("cannot load the dashboard", { error: messageOf(error) });
          response.destroy();
        });
    });
    onAbort(settings.signal, () => this.#server.close().closeAllConnections());
    // A browser does not send the fragment, so a program that merely fetches the link does not use it up.
    const fragment = new URLSearchParams({ token: invitation.token });
    if (settings.namespace) fragment.set("namespace", settings.namespace);
    return `http://${LOOPBACK}:${this.#port}/#${fragment}`;
  }
}
