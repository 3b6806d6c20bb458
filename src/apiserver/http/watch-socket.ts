import { IncomingMessage } from "node:http";
import { Socket } from "node:net";
import { Writable } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import type { BodyWriter, HttpRequest } from "./message.ts";

/** A watcher has nothing to say, and what it sends is ignored. */
const MAX_MESSAGE_BYTES = 4096;
const NORMAL_CLOSURE = 1000;

/** Sends each line of what is written, which must be whole lines, as a message. */
function messagePerLine(webSocket: WebSocket): Writable {
  const out = new Writable({
    write(chunk: Buffer, _encoding, done) {
      const lines = chunk.toString().trimEnd().split("\n");
      const last = lines.pop();
      for (const line of lines) webSocket.send(`${line}\n`);
      // A failure to send closes the socket, which ends the watch.
      webSocket.send(`${last}\n`, () => done());
    },
  });
  out.on("close", () => (out.writableFinished ? webSocket.close(NORMAL_CLOSURE) : webSocket.terminate()));
  webSocket.on("close", () => out.destroy()).on("error", () => out.destroy());
  return out;
}

/** Serves a watch over a WebSocket, as browsers and some Java clients ask. `ws` answers a faulty handshake itself. */
export function watchOverWebSocket(
  { method, headers }: HttpRequest,
  { socket, head }: NonNullable<HttpRequest["upgrade"]>,
  writeEvents: BodyWriter,
): void {
  const handshake = Object.assign(new IncomingMessage(new Socket()), { method, headers });
  const server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_MESSAGE_BYTES });
  server.handleUpgrade(handshake, socket, head, (webSocket) => writeEvents(messagePerLine(webSocket)));
}
