/** The gRPC library is slow to load, so import this file with `await import()`. */
import { type ChannelCredentials, Client, type ClientDuplexStream, credentials, Metadata, status } from "@grpc/grpc-js";
import type { Method } from "./message.ts";

const MAX_MESSAGE_BYTES = 256 * 1024 * 1024;

/** A call that the server refused or that did not reach it. */
export class GrpcError extends Error {
  override readonly name: string = "GrpcError";
  /** gRPC's name for the failure, such as `NOT_FOUND` or `UNAVAILABLE`. */
  readonly status: string;

  constructor(statusName: string, message: string) {
    super(message);
    this.status = statusName;
  }
}

function translated(error: unknown): unknown {
  if (!(error instanceof Error && "code" in error && typeof error.code === "number")) return error;
  return new GrpcError(status[error.code] ?? "UNKNOWN", "details" in error ? String(error.details) : error.message);
}

export type CallOptions = { readonly timeoutMs?: number; readonly signal?: AbortSignal };

/** A connection to one server. It connects on first use, and again whenever it has to. */
export class GrpcChannel {
  readonly #client: Client;

  /** `target` is `unix:PATH` or `HOST:PORT`. `serverName` replaces the host in the TLS greeting. */
  constructor(target: string, security: ChannelCredentials = credentials.createInsecure(), serverName?: string) {
    this.#client = new Client(target, security, {
      "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
      "grpc.initial_reconnect_backoff_ms": 20,
      "grpc.max_reconnect_backoff_ms": 1000,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_http_proxy": 0,
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
      ...(serverName === undefined ? {} : { "grpc.ssl_target_name_override": serverName }),
    });
  }

  call<Request, Response>(
    { path, encode, decode }: Method<Request, Response>,
    request: NoInfer<Request>,
    { timeoutMs, signal }: CallOptions = {},
  ): Promise<Response> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const options = timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
      const call = this.#client.makeUnaryRequest(path, encode, decode, request, options, (error, response) => {
        signal?.removeEventListener("abort", cancel);
        if (response === undefined) reject(translated(error));
        else resolve(response);
      });
      const cancel = (): void => call.cancel();
      signal?.addEventListener("abort", cancel);
    });
  }

  /** Resolves when the server ends the stream or the signal aborts. */
  subscribe<Request, Response>(
    { path, encode, decode }: Method<Request, Response>,
    request: NoInfer<Request>,
    onMessage: (message: Response) => void,
    signal: AbortSignal,
  ): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    const stream = this.#client.makeServerStreamRequest(path, encode, decode, request);
    const cancel = (): void => stream.cancel();
    signal.addEventListener("abort", cancel);
    return new Promise<void>((resolve, reject) => {
      stream.on("data", onMessage);
      stream.on("error", (error) => (signal.aborted ? resolve() : reject(translated(error))));
      stream.on("end", resolve);
    }).finally(() => signal.removeEventListener("abort", cancel));
  }

  /** A stream in both directions. The caller listens for its errors, and cancels it. */
  open<Request, Response>({ path, encode, decode }: Method<Request, Response>): ClientDuplexStream<Request, Response> {
    return this.#client.makeBidiStreamRequest(path, encode, decode, new Metadata());
  }

  close(): void {
    this.#client.close();
  }
}
