/** The two ways in which a request turns into streams: SPDY, and channels on a WebSocket. */
import type { IncomingMessage } from "node:http";
import { type Duplex, PassThrough, Writable } from "node:stream";
import { type RawData, type WebSocket, WebSocketServer } from "ws";
import { PROTOCOL_HEADER, SPDY } from "../streaming/spdy-upgrade.ts";
import { Refusal } from "./refusal.ts";

export type Upgrade = { readonly request: IncomingMessage; readonly socket: Duplex };

const WEBSOCKET_PROTOCOL_HEADER = "sec-websocket-protocol";
const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** In version 5, a message on this channel says that the client has finished with the channel that it names. */
const CLOSING_CHANNEL = 255;
/** In the base64 protocols a channel is named by a digit. */
const FIRST_DIGIT = "0".charCodeAt(0);

export function wantsWebSocket({ request }: Upgrade): boolean {
  return request.headers.upgrade?.toLowerCase() === "websocket";
}

/** The first protocol on offer that we speak. A client that offers none gets the empty one, if we speak that. */
function negotiate({ request }: Upgrade, header: string, spoken: readonly string[]): string {
  const offered = String(request.headers[header] ?? "")
    .split(",")
    .map((name) => name.trim());
  const protocol = offered.find((name) => spoken.includes(name));
  if (protocol !== undefined) return protocol;
  throw new Refusal(403, `unable to negotiate protocol: client supports [${offered}], server accepts [${spoken}]`);
}

/** Answers the request, after which its socket carries SPDY. */
export function acceptSpdy(upgrade: Upgrade, protocol: string): void {
  if (upgrade.request.headers.upgrade?.toUpperCase() !== SPDY) throw new Refusal(400, "Upgrade request required");
  negotiate(upgrade, PROTOCOL_HEADER, [protocol]);
  const headers = ["Connection: Upgrade", `Upgrade: ${SPDY}`, `X-Stream-Protocol-Version: ${protocol}`];
  upgrade.socket.write(`HTTP/1.1 101 Switching Protocols\r\n${headers.join("\r\n")}\r\n\r\n`);
}

/** If the handshake is malformed, the library refuses it and `onOpen` is never called. */
export function acceptWebSocket(
  upgrade: Upgrade,
  spoken: readonly string[],
  onOpen: (socket: WebSocket, protocol: string) => void,
): void {
  const protocol = negotiate(upgrade, WEBSOCKET_PROTOCOL_HEADER, spoken);
  // The library rejects the slash in port-forward's protocol name, so it is kept out of the negotiation.
  delete upgrade.request.headers[WEBSOCKET_PROTOCOL_HEADER];
  const server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_MESSAGE_BYTES });
  if (protocol !== "") server.on("headers", (headers) => headers.push(`Sec-WebSocket-Protocol: ${protocol}`));
  server.handleUpgrade(upgrade.request, upgrade.socket, Buffer.alloc(0), (socket) => {
    socket.on("error", () => socket.terminate());
    onOpen(socket, protocol);
  });
}

/** Numbered byte streams on one WebSocket. Each message starts with the number of its channel. */
export class Channels {
  readonly #socket: WebSocket;
  readonly #isBase64: boolean;
  readonly #inputs = new Map<number, PassThrough>();

  constructor(socket: WebSocket, protocol: string) {
    this.#socket = socket;
    this.#isBase64 = protocol.includes("base64");
    socket.on("message", (message) => this.#receive(message));
    socket.on("close", () => {
      for (const input of this.#inputs.values()) input.end();
    });
  }

  /** What the client sends on a channel that nobody has asked for is dropped. */
  input(channel: number): PassThrough {
    const input = new PassThrough();
    this.#inputs.set(channel, input);
    return input.on("drain", () => this.#socket.resume()).on("close", () => this.#socket.resume());
  }

  output(channel: number): Writable {
    return new Writable({ write: (chunk: Buffer, _, done) => this.send(channel, chunk, () => done()) });
  }

  send(channel: number, data: Buffer, onSent?: () => void): void {
    const message = this.#isBase64
      ? String.fromCharCode(FIRST_DIGIT + channel) + data.toString("base64")
      : Buffer.concat([Buffer.of(channel), data]);
    this.#socket.send(message, onSent);
  }

  close(): void {
    this.#inputs.clear();
    this.#socket.resume();
    this.#socket.close(1000);
  }

  #receive(message: RawData): void {
    if (!Buffer.isBuffer(message) || message.length === 0) return;
    const channel = message.readUInt8(0) - (this.#isBase64 ? FIRST_DIGIT : 0);
    const data = this.#isBase64 ? Buffer.from(message.toString("latin1", 1), "base64") : message.subarray(1);
    if (channel === CLOSING_CHANNEL) this.#inputs.get(data[0] ?? CLOSING_CHANNEL)?.end();
    const input = this.#inputs.get(channel);
    if (input?.writable && !input.write(data)) this.#socket.pause();
  }
}
