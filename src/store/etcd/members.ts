import { readFile } from "node:fs/promises";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { checkServerIdentity } from "node:tls";
import { credentials } from "@grpc/grpc-js";
import { GrpcChannel, GrpcError } from "../../api/grpc/channel.ts";
import type { Method } from "../../api/grpc/message.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import { childLifetime, onAbort } from "../../environment/lifetime.ts";
import type { EtcdChoice } from "../choice.ts";
import { type KeyValue, Range, under, Watch, type WatchResponse } from "./protocol.ts";

/** Long enough for etcd to elect a new leader, which takes a second or two. */
const CALL_TIMEOUT_MS = 3000;
const WRITE_TIMEOUT_MS = 10_000;
/** A read goes round the members for this long before it fails. */
const READ_PATIENCE_MS = 10_000;
const RETRY_PAUSE_MS = 50;
const PAGE_SIZE = 500;
const UNREACHABLE = ["UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "UNKNOWN", "INTERNAL"];

export function isUnreachable(error: unknown): boolean {
  return error instanceof GrpcError && UNREACHABLE.includes(error.status);
}

async function channelTo(endpoint: string, { tls }: EtcdChoice): Promise<GrpcChannel> {
  if (tls === undefined) return new GrpcChannel(endpoint);
  const host = endpoint.replace(/^\[|\]?:\d+$/g, "");
  try {
    const files = [tls.caFile, tls.keyFile, tls.certFile];
    const [ca, key, certificate] = await Promise.all(files.map((path) => (path ? readFile(path) : undefined)));
    const security = credentials.createSsl(ca, key, certificate, {
      checkServerIdentity: (_, shown) => checkServerIdentity(host, shown),
    });
    // The library would greet the server by its IP address, which TLS does not allow and Node objects to.
    return new GrpcChannel(endpoint, security, isIP(host) ? "etcd" : undefined);
  } catch (cause) {
    const remedy = "Check --etcd-ca-file, --etcd-cert-file and --etcd-key-file";
    throw new UserError(`Cannot set up TLS for etcd: ${messageOf(cause)}. ${remedy}.`, { cause });
  }
}

/** Talks to one member of an etcd cluster at a time, and moves on to the next when that one fails. */
export class EtcdMembers {
  readonly #channels: readonly GrpcChannel[];
  readonly #lifetime = childLifetime();
  #index = 0;
  #chosenAtMs = performance.now();
  /** Aborts when the current member is given up, which ends the watch on it. */
  #tenure = childLifetime(this.#lifetime.signal);

  private constructor(channels: readonly GrpcChannel[]) {
    this.#channels = channels;
  }

  static async connect(choice: EtcdChoice): Promise<EtcdMembers> {
    return new EtcdMembers(await Promise.all(choice.endpoints.map((endpoint) => channelTo(endpoint, choice))));
  }

  /** Aborts on `close`. */
  get signal(): AbortSignal {
    return this.#lifetime.signal;
  }

  /** Tries once. A write that got no answer may have happened, so only its caller can decide what to do. */
  async write<Request, Response>(method: Method<Request, Response>, request: NoInfer<Request>): Promise<Response> {
    return this.#call(method, request, WRITE_TIMEOUT_MS);
  }

  /** Linearizable: a member that has lost its quorum does not answer, and the next is asked. */
  async range(request: Parameters<typeof Range.encode>[0]): Promise<ReturnType<typeof Range.decode>> {
    const deadline = performance.now() + READ_PATIENCE_MS;
    for (;;) {
      try {
        return await this.#call(Range, request, CALL_TIMEOUT_MS);
      } catch (error) {
        if (!isUnreachable(error) || this.signal.aborted || performance.now() > deadline) throw error;
        await sleep(RETRY_PAUSE_MS);
      }
    }
  }

  /** Every key under a prefix, as of one revision. */
  async readAll(prefix: string): Promise<{ readonly revision: number; readonly kvs: readonly KeyValue[] }> {
    let page = await this.range({ ...under(prefix), limit: PAGE_SIZE });
    const { revision } = page.header;
    const kvs = [...page.kvs];
    while (page.more) {
      page = await this.range({ ...under(prefix), key: `${kvs.at(-1)?.key}\0`, limit: PAGE_SIZE, revision });
      kvs.push(...page.kvs);
    }
    return { revision, kvs };
  }

  /** Streams the changes under a prefix until the member fails or is given up. The caller then watches again. */
  async *watch(prefix: string, startRevision: number): AsyncIterable<WatchResponse> {
    const tenure = this.#tenure;
    const watching = childLifetime(tenure.signal);
    const stream = this.#channel().open(Watch);
    // The loop below sees every failure. This keeps the one that follows `cancel` from being thrown unheard.
    stream.on("error", () => watching.abort());
    onAbort(watching.signal, () => stream.cancel());
    try {
      stream.write({ create: { ...under(prefix), startRevision } });
      yield* stream;
    } catch (error) {
      if (tenure === this.#tenure) this.#moveOn();
      throw error;
    } finally {
      watching.abort();
    }
  }

  /** For a member whose watch has stalled. Many may notice that at once, and the next member deserves its full time. */
  giveUpUnlessNewerThan(ageMs: number): void {
    if (performance.now() - this.#chosenAtMs >= ageMs) this.#moveOn();
  }

  #moveOn(): void {
    this.#chosenAtMs = performance.now();
    this.#tenure.abort();
    this.#tenure = childLifetime(this.#lifetime.signal);
    this.#index = (this.#index + 1) % this.#channels.length;
  }

  close(): void {
    this.#lifetime.abort();
    for (const channel of this.#channels) channel.close();
  }

  #channel(): GrpcChannel {
    const channel = this.#channels[this.#index];
    if (channel === undefined || this.signal.aborted) throw new GrpcError("UNAVAILABLE", "the store is closed");
    return channel;
  }

  async #call<Request, Response>(
    method: Method<Request, Response>,
    request: Request,
    timeoutMs: number,
  ): Promise<Response> {
    const tenure = this.#tenure;
    try {
      return await this.#channel().call(method, request, { timeoutMs, signal: this.signal });
    } catch (error) {
      // Of the many calls that fail together, only the first moves on.
      if (isUnreachable(error) && tenure === this.#tenure) this.#moveOn();
      throw error;
    }
  }
}
