import { createServer, type Server, type Socket } from "node:net";
import { Services } from "../../../api/types/core-v1.ts";
import type { Cancel } from "../../../environment/clock.ts";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf, systemCodeOf } from "../../../environment/errors.ts";
import { childLifetime } from "../../../environment/lifetime.ts";
import type { EventRecorder } from "../../../reconcile/events.ts";
import type { Informers } from "../../../reconcile/informers.ts";
import type { NodeNetwork } from "../../node-network.ts";
import { isLoopbackAddress } from "../machine.ts";
import type { ProxiedPort } from "../service-ports.ts";
import { watchServicePorts } from "../service-watch.ts";
import { awaitWithdrawal, type WithdrawalWait } from "../withdrawal.ts";
import { Balancer } from "./balancer.ts";
import { relay } from "./relay.ts";

export type TcpProxyOptions = Environment & {
  readonly informers: Informers;
  readonly events: Pick<EventRecorder, "record">;
  /** Where node ports are opened. */
  readonly nodeAddresses: readonly string[];
};

type Address = { readonly host: string; readonly port: number };
type Door = { readonly server: Server; cancelRetry?: Cancel };
type OpenPort = { readonly balancer: Balancer; readonly doors: Map<string, Door> };

const REBIND_MS = 5000;
/** Connections to one address beyond this many are closed at once. It also ends a Service that leads to itself. */
const MAX_CONNECTIONS = 4096;

const BIND_PROBLEMS: Readonly<Record<string, string>> = {
  EACCES: "a port below 1024 needs root. Use a higher port, or the Service's node port",
  EADDRINUSE: "another program has that port. Pods must listen on their own address (status.podIP), not on all",
};

function addressesOf(
  { clusterIp, port, nodePort, externalIps, loadBalancerIps }: ProxiedPort,
  { nodeAddresses }: TcpProxyOptions,
): Map<string, Address> {
  const hosts = [clusterIp, ...externalIps, ...loadBalancerIps].filter(isLoopbackAddress);
  const addresses = hosts.map((host) => ({ host, port }));
  if (nodePort !== undefined) addresses.push(...nodeAddresses.map((host) => ({ host, port: nodePort })));
  return new Map(addresses.map((address) => [`${address.host}:${address.port}`, address]));
}

function ignoredIn(port: ProxiedPort): string[] {
  const uses = {
    internalTrafficPolicy: port.isInternalLocal,
    externalTrafficPolicy: port.isExternalLocal,
    loadBalancerSourceRanges: port.sourceRanges !== undefined,
    externalIPs: !port.externalIps.every(isLoopbackAddress),
  };
  return Object.entries(uses).flatMap(([field, isUsed]) => (isUsed ? [field] : []));
}

/** Stops accepting. Connections that are open go on to their end. */
function shut({ server, cancelRetry }: Door): void {
  cancelRetry?.();
  server.close();
}

/** Services for pods that are processes of this machine: one listener on loopback for each address of each port. */
export class TcpProxy implements NodeNetwork {
  readonly clusterDnsAddress = undefined;
  readonly #options: TcpProxyOptions;
  readonly #lifetime = childLifetime();
  /** By the Service's key, then the port's. */
  readonly #services = new Map<string, ReadonlyMap<string, OpenPort>>();
  readonly #sockets = new Set<Socket>();
  #started: Promise<void> | undefined;

  constructor(options: TcpProxyOptions) {
    this.#options = options;
  }

  start(): Promise<void> {
    const { informers } = this.#options;
    this.#started ??= watchServicePorts(informers, (key, ports) => this.#update(key, ports), this.#lifetime.signal);
    return this.#started;
  }

  awaitWithdrawal(wait: WithdrawalWait): Promise<void> {
    return awaitWithdrawal(this.#options, wait);
  }

  async stop(): Promise<void> {
    this.#lifetime.abort();
    for (const key of this.#services.keys()) this.#update(key, []);
    for (const socket of this.#sockets) socket.destroy();
  }

  #update(serviceKey: string, ports: readonly ProxiedPort[]): void {
    const before = this.#services.get(serviceKey) ?? new Map<string, OpenPort>();
    for (const [key, { doors }] of before) {
      const port = ports.find((candidate) => candidate.key === key);
      const wanted = port && addressesOf(port, this.#options);
      for (const [name, door] of doors) {
        if (wanted?.has(name)) continue;
        shut(door);
        doors.delete(name);
      }
    }
    const after = new Map(ports.map((port) => [port.key, this.#serve(serviceKey, port, before.get(port.key))]));
    if (after.size > 0) this.#services.set(serviceKey, after);
    else this.#services.delete(serviceKey);
  }

  #serve(serviceKey: string, port: ProxiedPort, existing: OpenPort | undefined): OpenPort {
    const open = existing ?? { balancer: new Balancer(port), doors: new Map<string, Door>() };
    const ignoredBefore = existing ? ignoredIn(existing.balancer.port) : [];
    open.balancer.port = port;
    if (port.protocol !== "tcp") {
      const message = `Port ${port.port}/${port.protocol.toUpperCase()} is not served: the process runtime proxies only TCP`;
      if (existing === undefined) this.#warn(serviceKey, "UnsupportedProtocol", message);
      return open;
    }
    for (const field of ignoredIn(port).filter((each) => !ignoredBefore.includes(each))) {
      this.#warn(
        serviceKey,
        "IgnoredField",
        `${field} has no effect on the process runtime, whose nodes are one machine`,
      );
    }
    for (const [name, address] of addressesOf(port, this.#options)) {
      if (!open.doors.has(name)) open.doors.set(name, this.#listen(serviceKey, address, open.balancer));
    }
    return open;
  }

  #listen(serviceKey: string, address: Address, balancer: Balancer): Door {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      this.#own(client);
      void relay(client, balancer, this.#options, (upstream) => this.#own(upstream));
    });
    server.maxConnections = MAX_CONNECTIONS;
    const door: Door = { server };
    let hasWarned = false;
    server.on("error", (error) => {
      const code = systemCodeOf(error) ?? "";
      const problem = BIND_PROBLEMS[code] ?? messageOf(error);
      if (!hasWarned)
        this.#warn(serviceKey, "FailedToBind", `Cannot listen on ${address.host}:${address.port}: ${problem}`);
      hasWarned = true;
      if (code === "EADDRINUSE") door.cancelRetry = this.#options.clock.after(REBIND_MS, () => server.listen(address));
    });
    server.listen(address);
    return door;
  }

  #own(socket: Socket): void {
    this.#sockets.add(socket);
    socket.once("close", () => this.#sockets.delete(socket));
  }

  #warn(serviceKey: string, reason: string, message: string): void {
    const { events, informers } = this.#options;
    const service = informers.of(Services).get(serviceKey);
    if (service) events.record(service, { type: "Warning", reason, message });
  }
}
