import { createSocket } from "node:dgram";
import { on, once } from "node:events";
import { connect, isIP, isIPv6 } from "node:net";
import { messageOf } from "../../../environment/errors.ts";
import { readIfPresent } from "../../../environment/files.ts";
import { childLifetime } from "../../../environment/lifetime.ts";
import type { Logger } from "../../../environment/log.ts";
import { framed, messagesFrom } from "./framing.ts";
import type { ResponderOptions } from "./responder.ts";

export type Resolver = { readonly host: string; readonly port: number };

type Options = { resolvers(): Promise<readonly Resolver[]>; readonly log: Logger; readonly signal: AbortSignal };

const ANSWER_TIMEOUT_MS = 2000;
/** As many as the C library would use. */
const MAX_RESOLVERS = 3;
/** Beyond this many unanswered queries, more fail at once. */
const MAX_IN_FLIGHT = 512;

/** Read for each query, since a laptop's resolvers change with its network. */
export async function hostResolvers(): Promise<Resolver[]> {
  const lines = ((await readIfPresent("/etc/resolv.conf")) ?? "").matchAll(/^\s*nameserver\s+(\S+)/gm);
  return Array.from(lines, ([, host = ""]) => ({ host, port: 53 })).filter(({ host }) => isIP(host) !== 0);
}

/** A socket of its own gives each query a port that cannot be guessed, and hears only that resolver. */
async function askByUdp({ host, port }: Resolver, query: Buffer, signal: AbortSignal): Promise<Buffer | undefined> {
  const socket = createSocket({ type: isIPv6(host) ? "udp6" : "udp4", signal });
  socket.connect(port, host);
  await once(socket, "connect", { signal });
  socket.send(query);
  for await (const [reply] of on(socket, "message", { signal })) {
    if (Buffer.isBuffer(reply) && reply.subarray(0, 2).equals(query.subarray(0, 2))) return reply;
  }
  return undefined;
}

async function askByTcp(resolver: Resolver, query: Buffer, signal: AbortSignal): Promise<Buffer | undefined> {
  const socket = connect({ ...resolver, signal });
  socket.on("error", () => socket.destroy()).write(framed(query));
  for await (const reply of messagesFrom(socket)) return reply;
  return undefined;
}

/** Passes queries on unchanged, to each resolver in turn until one answers. */
export function createForwarder({ resolvers, log, signal }: Options): ResponderOptions["forward"] {
  let inFlight = 0;

  async function ask(resolver: Resolver, query: Buffer, by: typeof askByUdp): Promise<Buffer | undefined> {
    const attempt = childLifetime(signal);
    const timer = setTimeout(() => attempt.abort(), ANSWER_TIMEOUT_MS);
    try {
      return await by(resolver, query, attempt.signal);
    } catch (error) {
      log.debug("a resolver did not answer", { resolver: resolver.host, error: messageOf(error) });
      return undefined;
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
  }

  return async (query, transport) => {
    if (inFlight >= MAX_IN_FLIGHT) return undefined;
    inFlight++;
    try {
      for (const resolver of (await resolvers()).slice(0, MAX_RESOLVERS)) {
        const reply = await ask(resolver, query, transport === "udp" ? askByUdp : askByTcp);
        if (reply) return reply;
      }
      return undefined;
    } finally {
      inFlight--;
    }
  };
}
