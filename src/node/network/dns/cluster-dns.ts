import type { Environment } from "../../../environment/environment.ts";
import { systemCodeOf } from "../../../environment/errors.ts";
import type { Informers } from "../../../reconcile/informers.ts";
import { directoryOf } from "./directory.ts";
import { createForwarder, hostResolvers, type Resolver } from "./forwarder.ts";
import { respond } from "./responder.ts";
import { listenForDns } from "./server.ts";

export const DNS_PORT = 53;

export type ClusterDnsOptions = Environment & {
  readonly informers: Informers;
  readonly signal: AbortSignal;
  /** The default is those of /etc/resolv.conf. */
  resolvers?(): Promise<readonly Resolver[]>;
};

/** Answers for the cluster's names, and forwards the rest. Resolves with its port: any free one, if that is taken. */
export async function serveClusterDns({ host, port }: Resolver, options: ClusterDnsOptions): Promise<number> {
  const { informers, log, random, signal, resolvers = hostResolvers } = options;
  const sources = { directory: directoryOf(informers), random, forward: createForwarder({ resolvers, log, signal }) };
  const listen = (on: number): Promise<number> =>
    listenForDns({
      host,
      port: on,
      log,
      signal,
      respond: (message, transport) => respond(message, transport, sources),
    });
  try {
    return await listen(port);
  } catch (error) {
    if (systemCodeOf(error) !== "EADDRINUSE") throw error;
    return listen(0);
  }
}
