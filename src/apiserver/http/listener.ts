import { type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders, ServerResponse } from "node:http";
import { createSecureServer, type Http2SecureServer, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import { type Duplex, PassThrough, Readable } from "node:stream";
import { DEFAULT_CIPHERS, TLSSocket } from "node:tls";
import { messageOf } from "../../environment/errors.ts";
import type { Logger } from "../../environment/log.ts";
import { IdleConnections } from "./idle-connections.ts";
import { type HttpRequest, type HttpResponse, type Peer, splitTarget } from "./message.ts";

export type ListenerOptions = {
  /** PEM. Clients' certificates are checked against `ca`, but none is demanded: a token will do. */
  readonly tls: { readonly cert: string; readonly key: string; readonly ca: string };
  /** Never rejects. */
  readonly handle: (request: HttpRequest) => Promise<HttpResponse>;
  readonly idleMs: number;
  readonly log: Logger;
};

type Answer = Exclude<HttpResponse, { status: "upgraded" }>;

const MAX_STREAMS_PER_CONNECTION = 1000;
/** Node's default of 10 MB counts unsent answers, and refuses new requests while a few long lists are under way. */
const MAX_CONNECTION_MEMORY_MB = 1024;
/** The request line counts too, and a label selector can be long. */
const MAX_HEADER_BYTES = 1024 * 1024;
const HANDSHAKE_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_PROBE_MS = 30_000;
/** Kubernetes prefers this suite too. */
const CHEAPEST_CIPHER = "TLS_AES_128_GCM_SHA256";
const USUAL_HEADERS: OutgoingHttpHeaders = { "cache-control": "no-cache, private" };

/** Those that Node allows, which `--tls-cipher-list` may have narrowed, with the cheapest first if it is among them. */
function ciphers(): string {
  const isAllowed = DEFAULT_CIPHERS.split(":").includes(CHEAPEST_CIPHER);
  return isAllowed ? `${CHEAPEST_CIPHER}:${DEFAULT_CIPHERS}` : DEFAULT_CIPHERS;
}

function peerOf(socket: Socket | undefined): Peer {
  const address = socket?.remoteAddress ?? "";
  if (!(socket instanceof TLSSocket)) return { address, isVerified: false };
  return { address, certificate: socket.getPeerX509Certificate(), isVerified: socket.authorized };
}

/** A body that will not be sent may hold a connection to a node or a server. It lets go when its reader does. */
function discard(body: Answer["body"]): void {
  if (typeof body !== "function") return;
  const nowhere = new PassThrough();
  body(nowhere);
  nowhere.destroy();
}

function answerStream(stream: ServerHttp2Stream, { status, headers, body }: Answer): void {
  const isOpen = !stream.destroyed && !stream.closed;
  if (isOpen) stream.respond({ ...USUAL_HEADERS, ...headers, ":status": status });
  // An answer that may have no body, such as one to HEAD, has ended the stream already.
  if (!isOpen || stream.writableEnded) {
    discard(body);
    return;
  }
  if (typeof body === "function") body(stream);
  else stream.end(body);
  // A refusal can come before the whole body has. Without this, a stalled upload would keep its stream for ever.
  if (status >= 400 && !stream.readableEnded) stream.once("finish", () => setImmediate(() => stream.close()));
}

function answerMessage(response: ServerResponse, { status, headers, body }: Answer): void {
  if (response.destroyed || response.socket?.destroyed) {
    discard(body);
    return;
  }
  response.writeHead(status, { ...USUAL_HEADERS, ...headers });
  if (typeof body !== "function") {
    response.end(body);
    return;
  }
  response.flushHeaders();
  body(response);
}

/** Serves HTTP/2 and HTTP/1.1 over TLS on connections that someone else has accepted. */
export class Listener {
  readonly #options: ListenerOptions;
  readonly #server: Http2SecureServer;
  readonly #idle: IdleConnections;
  readonly #sockets = new Set<Socket>();
  readonly #peers = new WeakMap<object, Peer>();

  constructor(options: ListenerOptions) {
    this.#options = options;
    this.#idle = new IdleConnections(options.idleMs);
    this.#server = createSecureServer({
      ...options.tls,
      ciphers: ciphers(),
      requestCert: true,
      rejectUnauthorized: false,
      allowHTTP1: true,
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      maxSessionMemory: MAX_CONNECTION_MEMORY_MB,
      settings: { maxConcurrentStreams: MAX_STREAMS_PER_CONNECTION },
    });
    // The HTTP/1.1 side reads its limit from this property, for which Node 20 has no option.
    Object.assign(this.#server, { maxHeaderSize: MAX_HEADER_BYTES });
    // Listening for "request" would put HTTP/2 on Node's slower compatibility layer too, so that hook goes first.
    this.#server.removeAllListeners("newListener");
    this.#server.on("stream", (stream, headers) => this.#onStream(stream, headers));
    this.#server.on("request", (request: IncomingMessage, response: ServerResponse) =>
      this.#onMessage(request, response),
    );
    this.#server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) =>
      this.#onUpgrade(request, socket, head),
    );
    this.#server.on("session", (session) => this.#idle.add(session, () => session.destroy()));
    this.#server.on("secureConnection", (socket) => {
      if (socket.alpnProtocol !== "h2") this.#idle.add(socket, () => socket.destroy());
    });
    this.#server.on("sessionError", (error) => this.#dropped(error));
  }

  accept(socket: Socket): void {
    this.#sockets.add(socket);
    socket.on("close", () => this.#sockets.delete(socket));
    socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
    this.#server.emit("connection", socket);
  }

  /** Takes effect for new connections. */
  useCertificate(tls: ListenerOptions["tls"]): void {
    this.#server.setSecureContext({ ...tls, ciphers: ciphers() });
  }

  /** Hangs up on every client. */
  close(): void {
    this.#idle.stop();
    for (const socket of this.#sockets) socket.destroy();
  }

  #dropped(error: unknown): void {
    this.#options.log.debug("lost a connection", { error: messageOf(error) });
  }

  #peer(connection: object, socket: () => Socket | undefined): Peer {
    const peer = this.#peers.get(connection) ?? peerOf(socket());
    this.#peers.set(connection, peer);
    return peer;
  }

  #serve(
    request: HttpRequest,
    channel: Pick<Duplex, "destroy"> | ServerResponse,
    send: (answer: Answer) => void,
  ): void {
    this.#options
      .handle(request)
      .then((response) => response.status === "upgraded" || send(response))
      .catch((error: unknown) => {
        this.#options.log.warn("cannot send an answer", { path: request.path, error: messageOf(error) });
        channel.destroy();
      });
  }

  #onStream(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    stream.on("error", (error) => this.#dropped(error));
    const { session } = stream;
    this.#idle.use(session, stream);
    const peer = this.#peer(session ?? stream, () => session?.socket);
    const request = {
      method: String(headers[":method"]),
      ...splitTarget(String(headers[":path"])),
      headers,
      body: stream,
      peer,
    };
    this.#serve(request, stream, (answer) => answerStream(stream, answer));
  }

  #requestOf(message: IncomingMessage): HttpRequest {
    const { method = "GET", url = "/", headers, socket } = message;
    return { method, ...splitTarget(url), headers, body: message, peer: this.#peer(socket, () => socket) };
  }

  #onMessage(message: IncomingMessage, response: ServerResponse): void {
    message.on("error", (error) => this.#dropped(error));
    this.#idle.use(message.socket, response);
    this.#serve(this.#requestOf(message), response, (answer) => answerMessage(response, answer));
  }

  #onUpgrade(message: IncomingMessage, socket: Duplex, head: Buffer): void {
    socket.on("error", (error) => this.#dropped(error));
    this.#idle.use(socket, socket);
    const request = { ...this.#requestOf(message), body: Readable.from([]), upgrade: { socket, head } };
    this.#serve(request, socket, (answer) => {
      // The upgrade was refused, so the socket carries one ordinary answer and closes.
      const response = new ServerResponse(message);
      response.shouldKeepAlive = false;
      response.assignSocket(message.socket);
      response.on("finish", () => socket.end());
      answerMessage(response, answer);
    });
  }
}
