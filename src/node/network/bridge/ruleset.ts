/** A node's whole nftables table, as a pure function of what it knows. */

import { DNS_PORT } from "../dns/cluster-dns.ts";
import type { ProxiedPort } from "../service-ports.ts";
import type { NetworkNames } from "./names.ts";
import type { Chain, Collection, Table } from "./nft-script.ts";
import { type Peer, TUNNEL_PORT } from "./peers.ts";
import { MASQUERADE_BIT, type PortChains, type ThisNode } from "./service-chains.ts";

export type RoutedPort = ProxiedPort & PortChains;

export type NetworkState = {
  readonly names: Pick<NetworkNames, "bridge" | "tunnel">;
  readonly node: ThisNode;
  readonly gateway: string;
  /** Where the name server really listens. */
  readonly dnsPort: number;
  /** Another node's name server, which answers this node's pods while its agent is stopped. */
  readonly dnsStandIn?: string;
  readonly tunnelId: number;
  readonly peers: readonly Peer[];
  /** Where two ask for the same external address and port, the earlier has it. */
  readonly ports: readonly RoutedPort[];
};

/** For each way in, the chain that it leads to, or undefined if it has no endpoints. */
type Entrances = Map<string, string | undefined>;

const ADDRESS_KEY = "ip daddr . meta l4proto . th dport";
const ADDRESS_TYPE = "ipv4_addr . inet_proto . inet_service";
const NODE_PORT_KEY = "fib daddr type local meta l4proto . th dport";
const NODE_PORT_TYPE = "inet_proto . inet_service";

function entrancesOf(ports: readonly RoutedPort[]): { addresses: Entrances; nodePorts: Entrances } {
  const addresses: Entrances = new Map();
  const nodePorts: Entrances = new Map();
  const claim = (address: string, { protocol, port }: RoutedPort, chain: string | undefined): void => {
    const key = `${address} . ${protocol} . ${port}`;
    if (!addresses.has(key)) addresses.set(key, chain);
  };
  // Cluster addresses come first, so that no Service can take over another's by naming it as an external one.
  for (const port of ports) claim(port.clusterIp, port, port.internal);
  for (const port of ports) {
    for (const address of port.loadBalancerIps) claim(address, port, port.loadBalancer);
    for (const address of port.externalIps) claim(address, port, port.external);
    if (port.nodePort !== undefined) nodePorts.set(`${port.protocol} . ${port.nodePort}`, port.external);
  }
  return { addresses, nodePorts };
}

function set(type: string, elements: Iterable<string>): Collection {
  return { kind: "set", declaration: `type ${type}`, elements: [...new Set(elements)] };
}

/** A map of the entrances that lead somewhere, and a set of those that do not. */
function lookupsFor(name: string, type: string, entrances: Entrances): [string, Collection][] {
  const all = [...entrances];
  const served = all.flatMap(([key, chain]) => (chain ? [`${key} : goto ${chain}`] : []));
  const unserved = all.flatMap(([key, chain]) => (chain ? [] : [key]));
  return [
    [name, { kind: "map", declaration: `type ${type} : verdict`, elements: served }],
    [`unserved_${name}`, set(type, unserved)],
  ];
}

function dnsRules({ node, gateway, dnsPort, dnsStandIn }: NetworkState): string[] {
  const isQuery = `ip daddr ${gateway} meta l4proto { tcp, udp } th dport ${DNS_PORT}`;
  // Only this node's own queries are passed on, so two stopped nodes cannot send one back and forth.
  if (dnsStandIn) return [`ip saddr ${node.podCidr} ${isQuery} dnat to ${dnsStandIn}`];
  return dnsPort === DNS_PORT ? [] : [`${isQuery} dnat to ${gateway}:${dnsPort}`];
}

function translationChains(state: NetworkState): Record<string, Chain> {
  const { node } = state;
  return {
    arriving: { hook: "type nat hook prerouting priority -100", rules: ["jump services"] },
    sent: { hook: "type nat hook output priority -100", rules: ["jump services"] },
    services: {
      rules: [...dnsRules(state), `${ADDRESS_KEY} vmap @addresses`, `${NODE_PORT_KEY} vmap @node_ports`],
    },
    leaving: {
      hook: "type nat hook postrouting priority 100",
      rules: [
        // The mark is cleared, or the tunnel's outer packet would inherit it and be translated too.
        `meta mark & ${MASQUERADE_BIT} != 0 meta mark set meta mark ^ ${MASQUERADE_BIT} masquerade fully-random`,
        // A pod that a Service has sent to itself would otherwise answer without leaving its own namespace.
        "ct status dnat ip saddr . ip daddr @hairpins masquerade",
        `ip saddr ${node.podCidr} ip daddr != @pod_ranges ip daddr != 224.0.0.0/4 masquerade fully-random`,
      ],
    },
  };
}

function filterChains({ names, peers, tunnelId }: NetworkState): Record<string, Chain> {
  const refuseNew = "ct state new jump unserved";
  const ownDevices = `{ "${names.bridge}", "${names.tunnel}" }`;
  // Bits 96 to 120 of the datagram are the VXLAN network's number.
  const strangersInTunnel = `udp dport ${TUNNEL_PORT} @th,96,24 ${tunnelId} ip saddr != @peers drop`;
  return {
    // Before any translation: answers to 127.0.0.1:NODE_PORT get their loopback address only later.
    guard: {
      hook: "type filter hook prerouting priority -300",
      rules: ["saddr", "daddr"].map((side) => `iifname ${ownDevices} ip ${side} 127.0.0.0/8 drop`),
    },
    filter_input: {
      hook: "type filter hook input priority -10",
      rules: [...(peers.length > 0 ? [strangersInTunnel] : []), refuseNew],
    },
    filter_forward: { hook: "type filter hook forward priority -10", rules: [refuseNew] },
    filter_output: { hook: "type filter hook output priority -10", rules: [refuseNew] },
    unserved: {
      rules: [`${ADDRESS_KEY} @unserved_addresses goto refuse`, `${NODE_PORT_KEY} @unserved_node_ports goto refuse`],
    },
    // The kernel rations ICMP errors, so a TCP client gets a reset instead.
    refuse: { rules: ["meta l4proto tcp reject with tcp reset", "reject"] },
  };
}

export function ruleset(state: NetworkState): Table {
  const { node, peers, ports } = state;
  const { addresses, nodePorts } = entrancesOf(ports);
  const nearby = ports.flatMap(({ backends }) => backends.filter(({ nodeName = node.name }) => nodeName === node.name));
  const podRanges = [node, ...peers].map(({ podCidr }) => podCidr);
  return {
    chains: new Map([
      ...Object.entries({ ...translationChains(state), ...filterChains(state) }),
      ...ports.flatMap(({ chains }) => [...chains]),
    ]),
    collections: new Map([
      ...lookupsFor("addresses", ADDRESS_TYPE, addresses),
      ...lookupsFor("node_ports", NODE_PORT_TYPE, nodePorts),
      [
        "hairpins",
        set(
          "ipv4_addr . ipv4_addr",
          nearby.map(({ address }) => `${address} . ${address}`),
        ),
      ],
      ["pod_ranges", set("ipv4_addr; flags interval; auto-merge", podRanges)],
      [
        "peers",
        set(
          "ipv4_addr",
          peers.map(({ address }) => address),
        ),
      ],
      ...ports.flatMap(({ collections }) => [...collections]),
    ]),
  };
}
