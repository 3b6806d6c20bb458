/** The chains that carry a new connection to one port of a Service on to an endpoint. */

import { createHash } from "node:crypto";
import { type Backend, type ProxiedPort, preferReady } from "../service-ports.ts";
import type { Chain, Collection } from "./nft-script.ts";

export type ThisNode = { readonly name: string; readonly podCidr: string; readonly zone?: string };

/** The chain that each kind of address leads to. Undefined when the port has no endpoints to offer that way. */
export type PortChains = {
  readonly internal: string | undefined;
  readonly external: string | undefined;
  readonly loadBalancer: string | undefined;
  readonly chains: ReadonlyMap<string, Chain>;
  readonly collections: ReadonlyMap<string, Collection>;
};

/** The bit that Kubernetes nodes conventionally use to ask for source translation. */
export const MASQUERADE_BIT = 0x4000;
const MASQUERADE = `meta mark set meta mark | ${MASQUERADE_BIT}`;
/** Beyond this many clients of one endpoint, more are served without affinity. */
const MAX_REMEMBERED_CLIENTS = 65_535;

/** Users' names reach the rules only through this. */
function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

function atRandom(choices: readonly string[]): string {
  return `{ ${choices.map((choice, index) => `${index} : ${choice}`).join(", ")} }`;
}

/** Hints count only if every ready endpoint has one and some are meant for this node. Otherwise all endpoints are used. */
function closest(backends: readonly Backend[], { name, zone }: ThisNode): readonly Backend[] {
  const ready = backends.filter(({ isReady }) => isReady);
  const hintedAt = (kind: "forNodes" | "forZones", here: string | undefined): Backend[] | undefined => {
    const meant = ready.filter(({ hints }) => hints?.[kind]?.some((hint) => hint.name === here));
    return meant.length > 0 && ready.every(({ hints }) => hints?.[kind]?.length) ? meant : undefined;
  };
  return hintedAt("forNodes", name) ?? hintedAt("forZones", zone) ?? backends;
}

class PortBuilder {
  readonly chains = new Map<string, Chain>();
  readonly collections = new Map<string, Collection>();
  readonly #port: ProxiedPort;
  readonly #id: string;

  constructor(port: ProxiedPort) {
    this.#port = port;
    this.#id = digest(port.key);
  }

  chain(role: string, rules: readonly string[]): string {
    const name = `${role}_${this.#id}`;
    this.chains.set(name, { rules });
    return name;
  }

  /** Rules that send the connection to one of these, or drop it if there is none. */
  balance(candidates: readonly Backend[]): string[] {
    const { protocol, affinitySeconds } = this.#port;
    const backends = preferReady(candidates);
    const draw = `numgen random mod ${backends.length}`;
    if (backends.length === 0) return ["drop"];
    if (affinitySeconds === undefined) {
      const targets = backends.map(({ address, port }) => `${address} . ${port}`);
      return [`meta l4proto ${protocol} dnat ip addr . port to ${draw} map ${atRandom(targets)}`];
    }
    const names = backends.map((backend) => this.#stickyEndpoint(backend, affinitySeconds));
    return [
      ...names.map((name) => `ip saddr @${name} goto ${name}`),
      `${draw} vmap ${atRandom(names.map((name) => `goto ${name}`))}`,
    ];
  }

  /** A chain, and a set of the same name in which it notes its clients. */
  #stickyEndpoint({ address, port }: Backend, seconds: number): string {
    const name = `sticky_${digest(`${this.#id} ${address}:${port} ${seconds}`)}`;
    const declaration = `type ipv4_addr; flags dynamic, timeout; timeout ${seconds}s; size ${MAX_REMEMBERED_CLIENTS}`;
    this.collections.set(name, { kind: "set", declaration });
    const rules = [`update @${name} { ip saddr }`, `meta l4proto ${this.#port.protocol} dnat to ${address}:${port}`];
    this.chains.set(name, { rules });
    return name;
  }
}

export function portChains(port: ProxiedPort, node: ThisNode): PortChains {
  const builder = new PortBuilder(port);
  const { chains, collections } = builder;
  const { backends, sourceRanges } = port;
  if (backends.length === 0)
    return { internal: undefined, external: undefined, loadBalancer: undefined, chains, collections };

  const anywhere = builder.chain("any", builder.balance(closest(backends, node)));
  const here = (): string[] => builder.balance(backends.filter(({ nodeName }) => nodeName === node.name));
  // A pod keeps its address. Anyone else is given the node's, so that the answer comes back this way.
  const internal = builder.chain("internal", [
    `ip saddr != ${node.podCidr} ${MASQUERADE}`,
    ...(port.isInternalLocal ? here() : [`goto ${anywhere}`]),
  ]);
  const isExposed = port.nodePort !== undefined || port.externalIps.length + port.loadBalancerIps.length > 0;
  if (!isExposed) return { internal, external: undefined, loadBalancer: undefined, chains, collections };

  // The policy Local is for clients outside the cluster. It keeps their address, since the answer cannot go astray.
  const localPolicy = (): string[] => [
    `ip saddr ${node.podCidr} goto ${anywhere}`,
    `fib saddr type local ${MASQUERADE} goto ${anywhere}`,
    ...here(),
  ];
  const external = builder.chain("external", port.isExternalLocal ? localPolicy() : [`${MASQUERADE} goto ${anywhere}`]);
  const loadBalancer = sourceRanges
    ? builder.chain("guarded", [...sourceRanges.map((range) => `ip saddr ${range} goto ${external}`), "drop"])
    : external;
  return { internal, external, loadBalancer, chains, collections };
}
