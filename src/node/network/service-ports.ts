/** Services and EndpointSlices, reduced to what a proxy needs. Every address and number here has been parsed. */

import { formatCidr, formatIp, parseCidr, parseIp } from "../../api/ip.ts";
import { keyOfRef } from "../../api/object.ts";
import type { Service, ServicePort } from "../../api/types/core-v1.ts";
import type { EndpointHints, EndpointSlice } from "../../api/types/discovery-v1.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

const PROTOCOLS = ["tcp", "udp", "sctp"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export type Backend = {
  readonly address: string;
  readonly port: number;
  readonly nodeName: string | undefined;
  /** One that is not ready is terminating, but still serves. */
  readonly isReady: boolean;
  /** The nodes and zones whose traffic it should take. */
  readonly hints: EndpointHints | undefined;
};

/** One port of one Service: the ways in, and where they lead. */
export type ProxiedPort = {
  /** Unique in the cluster. It holds users' text. */
  readonly key: string;
  readonly protocol: Protocol;
  readonly port: number;
  readonly clusterIp: string;
  readonly nodePort: number | undefined;
  readonly externalIps: readonly string[];
  readonly loadBalancerIps: readonly string[];
  /** Who may use the load balancer's addresses. Undefined means anyone. */
  readonly sourceRanges: readonly string[] | undefined;
  readonly affinitySeconds: number | undefined;
  readonly isInternalLocal: boolean;
  readonly isExternalLocal: boolean;
  readonly backends: readonly Backend[];
};

const SERVICE_NAME_LABEL = "kubernetes.io/service-name";
/** Marks a Service that some other proxy handles. */
const OTHER_PROXY_LABEL = "service.kubernetes.io/service-proxy-name";
const DEFAULT_AFFINITY_SECONDS = 10_800;

export const byService: Indexer<EndpointSlice> = ({ metadata: { namespace, labels } }) => {
  const name = labels?.[SERVICE_NAME_LABEL];
  return name === undefined ? [] : [keyOfRef({ namespace, name })];
};

/** The canonical form of an IPv4 address. Anything else is undefined. */
export function asIpv4(text: string | undefined): string | undefined {
  const ip = parseIp(text ?? "");
  return ip?.family === "IPv4" ? formatIp(ip) : undefined;
}

export function asIpv4Range(text: string | undefined): string | undefined {
  const cidr = parseCidr(text?.trim() ?? "");
  return cidr?.address.family === "IPv4" ? formatCidr(cidr) : undefined;
}

function isPort(port: number | undefined): port is number {
  return port !== undefined && Number.isInteger(port) && port > 0 && port < 65_536;
}

function backendsOf({ name = "", protocol = "TCP" }: ServicePort, slices: readonly EndpointSlice[]): Backend[] {
  const backends = new Map<string, Backend>();
  for (const { ports, endpoints } of slices.filter(({ addressType }) => addressType === "IPv4")) {
    const port = ports?.find((each) => (each.name ?? "") === name && (each.protocol ?? "TCP") === protocol)?.port;
    if (!isPort(port)) continue;
    for (const { addresses, conditions = {}, nodeName, hints } of endpoints ?? []) {
      const address = asIpv4(addresses[0]);
      const isReady = conditions.ready !== false;
      const isDraining = conditions.terminating === true && conditions.serving !== false;
      if (address === undefined || !(isReady || isDraining)) continue;
      // While it moves between slices, an endpoint is in both.
      const key = `${address}:${port}`;
      if (!backends.get(key)?.isReady) backends.set(key, { address, port, nodeName, isReady, hints });
    }
  }
  return [...backends].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, backend]) => backend);
}

function affinitySecondsOf({ spec }: Service): number | undefined {
  if (spec.sessionAffinity !== "ClientIP") return undefined;
  return Math.trunc(spec.sessionAffinityConfig?.clientIP?.timeoutSeconds ?? 0) || DEFAULT_AFFINITY_SECONDS;
}

/** Headless and ExternalName Services have none: they exist only in DNS. */
export function proxiedPorts(service: Service, slices: readonly EndpointSlice[]): ProxiedPort[] {
  const { metadata, spec, status } = service;
  const clusterIp = asIpv4(spec.clusterIP);
  if (clusterIp === undefined || metadata.labels?.[OTHER_PROXY_LABEL] !== undefined) return [];
  const ingress = (status?.loadBalancer?.ingress ?? []).filter(({ ipMode }) => ipMode !== "Proxy");
  const ranges = spec.loadBalancerSourceRanges ?? [];
  const common = {
    clusterIp,
    externalIps: (spec.externalIPs ?? []).flatMap((text) => asIpv4(text) ?? []),
    loadBalancerIps: ingress.flatMap(({ ip }) => asIpv4(ip) ?? []),
    sourceRanges: ranges.length === 0 ? undefined : ranges.flatMap((text) => asIpv4Range(text) ?? []),
    affinitySeconds: affinitySecondsOf(service),
    isInternalLocal: spec.internalTrafficPolicy === "Local",
    isExternalLocal: spec.externalTrafficPolicy === "Local",
  };
  return (spec.ports ?? []).flatMap((servicePort) => {
    const { port, nodePort } = servicePort;
    const protocol = PROTOCOLS.find((known) => known === (servicePort.protocol ?? "TCP").toLowerCase());
    if (protocol === undefined || !isPort(port)) return [];
    const key = `${keyOfRef(metadata)}:${port}/${protocol}`;
    const backends = backendsOf(servicePort, slices);
    return [{ ...common, key, protocol, port, nodePort: isPort(nodePort) ? nodePort : undefined, backends }];
  });
}

/** The ready ones or, as a last resort, those that are terminating. */
export function preferReady(backends: readonly Backend[]): readonly Backend[] {
  const ready = backends.filter(({ isReady }) => isReady);
  return ready.length > 0 ? ready : backends;
}
