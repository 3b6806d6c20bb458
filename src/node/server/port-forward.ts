import type { Duplex, Readable, Writable } from "node:stream";
import { createWebSocketStream, type WebSocket } from "ws";
import { messageOf } from "../../environment/errors.ts";
import { SpdyConnection } from "../streaming/spdy.ts";
import { PORT_FORWARD_PROTOCOL, SPDY } from "../streaming/spdy-upgrade.ts";
import { acceptSpdy, acceptWebSocket, Channels, type Upgrade, wantsWebSocket } from "./handshake.ts";
import { Refusal } from "./refusal.ts";

type Connect = (port: number) => Promise<Duplex>;

/** kubectl's first choice: SPDY inside a WebSocket. */
const TUNNEL_PROTOCOL = `${SPDY}+${PORT_FORWARD_PROTOCOL}`;
const CHANNEL_PROTOCOLS = ["v4.channel.k8s.io", "v4.base64.channel.k8s.io", ""];
const HIGHEST_PORT = 65_535;
/** Each port takes two of a WebSocket's channels. */
const MAX_CHANNEL_PORTS = 127;

function parsePort(text: string): number {
  const port = /^\d+$/.test(text) ? Number(text) : 0;
  if (port < 1 || port > HIGHEST_PORT) throw new Refusal(400, `unable to parse "${text}" as a port`);
  return port;
}

/** Carries one connection until either side has closed it. Resolves with what went wrong, or an empty string. */
async function carry(input: Readable, output: Writable, port: string, connect: Connect): Promise<string> {
  try {
    const target = await connect(parsePort(port));
    if (output.destroyed) target.destroy();
    await new Promise((resolve, reject) => {
      target.on("error", reject).on("close", resolve);
      // An output that closes without having finished has lost its reader.
      output.on("close", () => target.destroy()).on("finish", () => target.destroy());
      input.pipe(target).pipe(output);
    });
    return "";
  } catch (error) {
    return `error forwarding port ${port} to the pod: ${messageOf(error)}`;
  } finally {
    input.unpipe().resume();
    output.end();
  }
}

/** For each connection, the client opens a stream for errors and then one for data, with the same request id. */
function serveSpdy(socket: Duplex, connect: Connect): void {
  const errorStreams = new Map<string | undefined, Duplex>();
  new SpdyConnection(socket, (stream, headers) => {
    const id = headers.get("requestid");
    if (headers.get("streamtype") === "error") {
      errorStreams.set(
        id,
        stream.resume().on("close", () => errorStreams.delete(id)),
      );
      return;
    }
    const errors = errorStreams.get(id);
    void carry(stream, stream, headers.get("port") ?? "", connect).then((problem) => errors?.end(problem));
  });
}

/** One connection to each port. Its data channel and the error channel after it both start with the port's number. */
async function serveChannels(
  socket: WebSocket,
  channels: Channels,
  ports: readonly number[],
  connect: Connect,
): Promise<void> {
  const carried = ports.map(async (port, index) => {
    const [dataChannel, errorChannel] = [2 * index, 2 * index + 1];
    const greeting = Buffer.alloc(2);
    greeting.writeUInt16LE(port);
    channels.send(dataChannel, greeting);
    channels.send(errorChannel, greeting);
    const output = channels.output(dataChannel);
    socket.once("close", () => output.destroy());
    const problem = await carry(channels.input(dataChannel), output, String(port), connect);
    if (problem) channels.send(errorChannel, Buffer.from(problem));
    if (!output.closed) await new Promise((resolve) => output.once("close", resolve));
  });
  await Promise.all(carried);
  channels.close();
}

export function servePortForward(upgrade: Upgrade, query: URLSearchParams, connect: Connect): void {
  if (!wantsWebSocket(upgrade)) {
    acceptSpdy(upgrade, PORT_FORWARD_PROTOCOL);
    serveSpdy(upgrade.socket, connect);
    return;
  }
  const ports = query
    .getAll("port")
    .flatMap((list) => list.split(","))
    .map(parsePort);
  const isTunnel = upgrade.request.headers["sec-websocket-protocol"]?.includes(TUNNEL_PROTOCOL);
  if (!isTunnel && (ports.length === 0 || ports.length > MAX_CHANNEL_PORTS)) {
    throw new Refusal(400, `query parameter "port" is required, with at most ${MAX_CHANNEL_PORTS} ports`);
  }
  acceptWebSocket(upgrade, isTunnel ? [TUNNEL_PROTOCOL] : CHANNEL_PROTOCOLS, (socket, protocol) => {
    if (isTunnel) serveSpdy(createWebSocketStream(socket), connect);
    else void serveChannels(socket, new Channels(socket, protocol), ports, connect);
  });
}
