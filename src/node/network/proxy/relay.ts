import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";
import type { Backend } from "../service-ports.ts";
import type { Balancer } from "./balancer.ts";

const CONNECT_TIMEOUT_MS = 2000;
/** A connection is tried on no more backends than this. */
const MAX_ATTEMPTS = 8;

async function dial({ address, port }: Backend, client: Socket): Promise<Socket> {
  const socket = connect({ host: address, port, allowHalfOpen: true, noDelay: true, timeout: CONNECT_TIMEOUT_MS });
  const giveUp = (): void => void socket.destroy(new Error("gave up connecting"));
  socket.once("timeout", giveUp);
  client.once("close", giveUp);
  try {
    await once(socket, "connect");
    return socket.setTimeout(0);
  } finally {
    client.off("close", giveUp);
  }
}

/** An orderly end is passed on as one, so that each direction finishes by itself. A failure is passed on as a reset. */
function forward(from: Socket, to: Socket): void {
  from.pipe(to);
  from.on("error", () => from.destroy());
  from.once("close", (hadError) => {
    if (to.destroyed || (from.readableEnded && !hadError)) return;
    if (to.writableEnded) to.destroy();
    else to.resetAndDestroy();
  });
}

/** Joins a client to the first backend that accepts. With none, the client is reset. It never rejects. */
export async function relay(
  client: Socket,
  balancer: Balancer,
  { clock, log }: Environment,
  onDial: (socket: Socket) => void,
): Promise<void> {
  const source = client.remoteAddress ?? "";
  client.on("error", () => client.destroy());
  for (const backend of balancer.candidates(source, clock.nowMs()).slice(0, MAX_ATTEMPTS)) {
    try {
      const upstream = await dial(backend, client);
      balancer.remember(source, backend, clock.nowMs());
      onDial(upstream);
      forward(client, upstream);
      forward(upstream, client);
      return;
    } catch (error) {
      log.debug("an endpoint did not accept", { service: balancer.port.key, error: messageOf(error) });
      if (client.destroyed) return;
    }
  }
  client.resetAndDestroy();
}
