import { request } from "node:http";
import { text } from "node:stream/consumers";
import { SpdyConnection } from "./spdy.ts";

export const SPDY = "SPDY/3.1";
export const PROTOCOL_HEADER = "x-stream-protocol-version";
export const COMMAND_PROTOCOL = "v4.channel.k8s.io";
export const PORT_FORWARD_PROTOCOL = "portforward.k8s.io";

const HANDSHAKE_TIMEOUT_MS = 30_000;

/** Asks a plain HTTP server to switch to SPDY. */
export function dialSpdy(url: string, protocol: string): Promise<SpdyConnection> {
  const headers = { connection: "Upgrade", upgrade: SPDY, [PROTOCOL_HEADER]: protocol };
  const outgoing = request(url, { method: "POST", headers, agent: false });
  const timer = setTimeout(
    () => outgoing.destroy(new Error("no answer to a request for a stream")),
    HANDSHAKE_TIMEOUT_MS,
  );
  return new Promise<SpdyConnection>((resolve, reject) => {
    outgoing.on("error", reject);
    outgoing.on("response", (answer) => text(answer).then((body) => reject(new Error(body.trim())), reject));
    outgoing.on("upgrade", (_, socket, head) => {
      if (head.length > 0) socket.unshift(head);
      resolve(new SpdyConnection(socket.setNoDelay()));
    });
    outgoing.end();
  }).finally(() => clearTimeout(timer));
}
