import { once } from "node:events";
import { createServer, isIPv6, type Server, type Socket } from "node:net";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";

const EVERY_ADDRESS = ["0.0.0.0", "::"];
/** Long enough for a thousand clients that all reconnect at once. */
const BACKLOG = 4096;

function listenError(address: string, port: number, cause: unknown): UserError {
  const advice: Readonly<Record<string, string>> = {
    EADDRINUSE: `port ${port} is already in use. Stop the program that holds it, or pass another --port (0 picks a free one)`,
    EACCES: `port ${port} needs root. Pass a --port above 1023`,
    EADDRNOTAVAIL: "this machine does not have that address. Pass another --bind",
  };
  const why = advice[systemCodeOf(cause) ?? ""] ?? `${messageOf(cause)}. Check --bind and --port`;
  return new UserError(`Cannot listen on ${address}:${port}: ${why}.`, { cause });
}

/**
 * The API's port. It is taken before anything is stored, so that a start that cannot have it changes nothing.
 * Until `open`, connections are turned away.
 */
export class ApiPort {
  readonly #servers = new Map<string, Server>();
  readonly #bind: string;
  #number: number;
  #accept: (socket: Socket) => void = (socket) => socket.destroy();

  private constructor(bind: string, port: number) {
    this.#bind = bind;
    this.#number = port;
  }

  static async reserve(bind: string, port: number): Promise<ApiPort> {
    const reserved = new ApiPort(bind, port);
    await reserved.listenOn(bind);
    return reserved;
  }

  get number(): number {
    return this.#number;
  }

  /** The address by which this machine reaches the port. */
  get host(): string {
    return EVERY_ADDRESS.includes(this.#bind) ? "127.0.0.1" : this.#bind;
  }

  get isOnEveryAddress(): boolean {
    return EVERY_ADDRESS.includes(this.#bind);
  }

  get url(): string {
    return `https://${isIPv6(this.host) ? `[${this.host}]` : this.host}:${this.#number}`;
  }

  async listenOn(address: string): Promise<void> {
    if (this.#servers.has(address) || (this.#servers.size > 0 && this.isOnEveryAddress)) return;
    const server = createServer((socket) => this.#accept(socket));
    try {
      await once(server.listen({ host: address, port: this.#number, backlog: BACKLOG }), "listening");
    } catch (error) {
      throw listenError(address, this.#number, error);
    }
    const bound = server.address();
    if (typeof bound === "object" && bound !== null) this.#number = bound.port;
    this.#servers.set(address, server);
  }

  open(accept: (socket: Socket) => void): void {
    this.#accept = accept;
  }

  close(): void {
    for (const server of this.#servers.values()) server.close();
  }
}
