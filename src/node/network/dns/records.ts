/** What the cluster's names mean, by the Kubernetes DNS specification. */

import type { Answer } from "dns-packet";
import { formatIp, parseIp } from "../../../api/ip.ts";
import type { Service } from "../../../api/types/core-v1.ts";
import type { Endpoint, EndpointSlice } from "../../../api/types/discovery-v1.ts";

export const CLUSTER_DOMAIN = "cluster.local";
/** Short, since pods come and go. */
const TTL_SECONDS = 5;
const SPECIFICATION_VERSION = "1.1.0";

export type Directory = {
  service(namespace: string, name: string): Service | undefined;
  slicesOf(service: Service): readonly EndpointSlice[];
  hasServicesIn(namespace: string): boolean;
  servicesAt(address: string): readonly Service[];
  /** The Services that have an endpoint at this address. */
  servicesBehind(address: string): readonly Service[];
};

/** Every record of a name, of whatever type. Undefined if there is no such name. */
export type Records = readonly Answer[] | undefined;

/** One ready endpoint, under the name that it has within its Service. */
type Member = { readonly label: string; readonly address: string; readonly slice: EndpointSlice };

export const ZONE_AUTHORITY: Answer = {
  type: "SOA",
  name: CLUSTER_DOMAIN,
  ttl: TTL_SECONDS,
  data: {
    mname: `ns.dns.${CLUSTER_DOMAIN}`,
    rname: `hostmaster.${CLUSTER_DOMAIN}`,
    ...{ serial: 1, refresh: 7200, retry: 1800, expire: 86_400, minimum: TTL_SECONDS },
  },
};

export function isInCluster(name: string): boolean {
  return `.${name.toLowerCase()}`.endsWith(`.${CLUSTER_DOMAIN}`);
}

function nameOf({ metadata }: Service): string {
  return `${metadata.name}.${metadata.namespace}.svc.${CLUSTER_DOMAIN}`;
}

function isHeadless({ spec }: Service): boolean {
  return spec.clusterIP === "None";
}

function addressRecords(name: string, addresses: readonly string[]): Answer[] {
  return [...new Set(addresses)].flatMap((text) => {
    const ip = parseIp(text);
    return ip ? [{ type: ip.family === "IPv4" ? "A" : "AAAA", name, ttl: TTL_SECONDS, data: formatIp(ip) }] : [];
  });
}

function membersOf(service: Service, directory: Directory): Member[] {
  const isReady = ({ conditions }: Endpoint): boolean => conditions?.ready !== false;
  return directory.slicesOf(service).flatMap((slice) =>
    (slice.endpoints ?? []).filter(isReady).flatMap(({ addresses: [address], hostname }) => {
      if (address === undefined || slice.addressType === "FQDN") return [];
      return [{ label: hostname ?? address.replace(/[.:]/g, "-"), address, slice }];
    }),
  );
}

function orMissing(records: readonly Answer[]): Records {
  return records.length > 0 ? records : undefined;
}

/** `portLabels` is such as `["_http", "_tcp"]`. What it leaves out, from the left, matches every port. */
function locations(name: string, service: Service, portLabels: readonly string[], directory: Directory): Answer[] {
  const isAsked = (port: { readonly name?: string; readonly protocol?: string }): boolean => {
    const own = [`_${port.name ?? ""}`, `_${(port.protocol ?? "TCP").toLowerCase()}`];
    return portLabels.every((label, index) => label === own[own.length - portLabels.length + index]);
  };
  const places = isHeadless(service)
    ? membersOf(service, directory).flatMap(({ label, slice }) =>
        (slice.ports ?? []).filter(isAsked).map(({ port = 0 }) => ({ port, target: `${label}.${nameOf(service)}` })),
      )
    : (service.spec.ports ?? []).filter(isAsked).map(({ port }) => ({ port, target: nameOf(service) }));
  const weight = Math.max(Math.floor(100 / places.length), 1);
  return places.map((place) => ({ type: "SRV", name, ttl: TTL_SECONDS, data: { priority: 0, weight, ...place } }));
}

/** `prefix` is the labels before the Service's own name. */
function serviceRecords(name: string, service: Service, prefix: readonly string[], directory: Directory): Records {
  const { type, externalName = "", clusterIP = "", clusterIPs = [clusterIP] } = service.spec;
  if (type === "ExternalName") {
    return prefix.length > 0
      ? undefined
      : [{ type: "CNAME", name, ttl: TTL_SECONDS, data: externalName.replace(/\.$/, "") }];
  }
  if (prefix.length === 0) {
    const addresses = isHeadless(service) ? membersOf(service, directory).map(({ address }) => address) : clusterIPs;
    return orMissing([...addressRecords(name, addresses), ...locations(name, service, [], directory)]);
  }
  if (prefix[0]?.startsWith("_")) return orMissing(locations(name, service, prefix, directory));
  const named = membersOf(service, directory).filter(({ label }) => label === prefix.join("."));
  return orMissing(
    addressRecords(
      name,
      named.map(({ address }) => address),
    ),
  );
}

/** For a name within the cluster's domain. Records repeat the name as it was asked, since some clients check its case. */
export function clusterRecords(name: string, directory: Directory): Records {
  const labels = name.toLowerCase().split(".").slice(0, -CLUSTER_DOMAIN.split(".").length);
  const [kind, namespace, subject, ...rest] = labels.toReversed();
  if (kind === undefined) return [ZONE_AUTHORITY];
  if (labels.join(".") === "dns-version") return [{ type: "TXT", name, ttl: TTL_SECONDS, data: SPECIFICATION_VERSION }];
  if (kind !== "svc" && kind !== "pod") return undefined;
  // A name with others below it exists, though it has no records.
  if (namespace === undefined) return [];
  if (subject === undefined) return kind === "pod" || directory.hasServicesIn(namespace) ? [] : undefined;
  if (kind === "pod") {
    const spellings = [subject.replaceAll("-", "."), subject.replaceAll("-", ":")];
    return rest.length > 0 ? undefined : orMissing(addressRecords(name, spellings));
  }
  const service = directory.service(namespace, subject);
  return service && serviceRecords(name, service, rest.toReversed(), directory);
}

/** The names of a Service's or an endpoint's address, asked for as `4.3.2.1.in-addr.arpa`. */
export function reverseRecords(name: string, directory: Directory): Records {
  const reversed = /^((?:\d+\.){4})in-addr\.arpa$/i.exec(name)?.[1];
  if (reversed === undefined) return undefined;
  const address = reversed.split(".").slice(0, 4).reverse().join(".");
  const memberNames = directory.servicesBehind(address).flatMap((service) =>
    membersOf(service, directory)
      .filter((member) => member.address === address)
      .map(({ label }) => `${label}.${nameOf(service)}`),
  );
  const names = new Set([...directory.servicesAt(address).map(nameOf), ...memberNames]);
  return orMissing([...names].map((data) => ({ type: "PTR", name, ttl: TTL_SECONDS, data })));
}
