import { BoundedMap } from "../../../environment/bounded-map.ts";
import { type Backend, type ProxiedPort, preferReady } from "../service-ports.ts";

/** Beyond this many clients of one port, the oldest lose their affinity. */
const REMEMBERED_CLIENTS = 4096;

/** Chooses the backend of each connection to one port of a Service. */
export class Balancer {
  port: ProxiedPort;
  readonly #lastUsed = new BoundedMap<string, { readonly backend: Backend; readonly atMs: number }>(REMEMBERED_CLIENTS);
  #turn = 0;

  constructor(port: ProxiedPort) {
    this.port = port;
  }

  /** Every usable backend, in the order in which to try them. */
  candidates(client: string, nowMs: number): Backend[] {
    const usable = preferReady(this.port.backends);
    const first = this.#stuckTo(usable, client, nowMs) ?? this.#turn++ % usable.length;
    const ordered = [...usable.slice(first), ...usable.slice(0, first)];
    // At once, so that connections that a client opens together also stay together.
    if (ordered[0]) this.remember(client, ordered[0], nowMs);
    return ordered;
  }

  remember(client: string, backend: Backend, nowMs: number): void {
    if (this.port.affinitySeconds !== undefined) this.#lastUsed.set(client, { backend, atMs: nowMs });
  }

  #stuckTo(usable: readonly Backend[], client: string, nowMs: number): number | undefined {
    const last = this.#lastUsed.get(client);
    if (last === undefined || nowMs - last.atMs >= (this.port.affinitySeconds ?? 0) * 1000) return undefined;
    const index = usable.findIndex(
      ({ address, port }) => address === last.backend.address && port === last.backend.port,
    );
    return index === -1 ? undefined : index;
  }
}
