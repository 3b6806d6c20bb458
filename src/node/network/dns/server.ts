import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { messageOf } from "../../../environment/errors.ts";
import { childLifetime, onAbort } from "../../../environment/lifetime.ts";
import type { Logger } from "../../../environment/log.ts";
import { framed, messagesFrom } from "./framing.ts";
import type { Transport } from "./responder.ts";

export type DnsServerOptions = {
  readonly host: string;
  readonly port: number;
  readonly log: Logger;
  readonly signal: AbortSignal;
  respond(message: Buffer, transport: Transport): Promise<Buffer | undefined>;
};

/** Connections beyond this many are closed at once. */
const MAX_CONNECTIONS = 256;
const IDLE_TIMEOUT_MS = 10_000;

async function converse(socket: Socket, { respond, signal }: DnsServerOptions): Promise<void> {
  const hangUp = (): void => void socket.destroy();
  signal.addEventListener("abort", hangUp);
  socket.setTimeout(IDLE_TIMEOUT_MS, hangUp).on("error", hangUp);
  try {
    for await (const message of messagesFrom(socket)) {
      const reply = await respond(message, "tcp");
      if (reply === undefined) return;
      await new Promise((written) => socket.write(framed(reply), written));
    }
  } finally {
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

/** Listens for TCP and UDP until the signal aborts, and resolves with the port. If either fails, neither is kept. */
export async function listenForDns(options: DnsServerOptions): Promise<number> {
  const { host, log, respond } = options;
  const lifetime = childLifetime(options.signal);
  const report = (error: unknown): void => log.debug("a DNS query failed", { error: messageOf(error) });
  const udp = createSocket("udp4", (message, client) => {
    const send = (reply: Buffer | undefined): void => reply && udp.send(reply, client.port, client.address);
    respond(message, "udp").then(send).catch(report);
  });
  const tcp = createServer({ allowHalfOpen: true }, (socket) => converse(socket, options).catch(report));
  tcp.maxConnections = MAX_CONNECTIONS;
  try {
    await once(tcp.listen({ host, port: options.port }), "listening");
    const bound = tcp.address();
    const port = typeof bound === "object" && bound !== null ? bound.port : options.port;
    const listening = once(udp, "listening");
    udp.bind(port, host);
    await listening;
    tcp.on("error", report);
    udp.on("error", report);
    return port;
  } catch (error) {
    lifetime.abort();
    throw error;
  } finally {
    onAbort(lifetime.signal, () => {
      tcp.close();
      udp.close();
    });
  }
}
