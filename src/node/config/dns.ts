import type { Pod } from "../../api/types/core-v1.ts";
import { isLoopbackAddress } from "../network/machine.ts";
import type { SandboxConfig } from "../runtimes/runtime.ts";

export type DnsConfig = SandboxConfig["dns"];

const CLUSTER_DOMAIN = "cluster.local";
const MOST_SERVERS = 3;
const MOST_SEARCHES = 32;
const LONGEST_LABEL = 63;
const LONGEST_KERNEL_HOSTNAME = 64;

const STANDARD_HOSTS = [
  "127.0.0.1\tlocalhost",
  "::1\tlocalhost ip6-localhost ip6-loopback",
  "fe00::0\tip6-localnet",
  "fe00::0\tip6-mcastprefix",
  "fe00::1\tip6-allnodes",
  "fe00::2\tip6-allrouters",
];

export function parseResolvConf(text: string): DnsConfig {
  const servers: string[] = [];
  const options: string[] = [];
  let searches: string[] = [];
  for (const line of text.split("\n")) {
    const [keyword, ...values] = line.replace(/[#;].*/, "").match(/\S+/g) ?? [];
    if (keyword === "nameserver") servers.push(...values.slice(0, 1));
    if (keyword === "search") searches = values.map((domain) => domain.replace(/\.$/, "")).filter(Boolean);
    if (keyword === "options") options.push(...values);
  }
  return { servers, searches, options };
}

/** What the DNS policy gives, with the pod's `dnsConfig` merged in. */
export function dnsConfigOf(pod: Pod, host: DnsConfig, clusterDnsAddress: string | undefined): DnsConfig {
  const base = baseConfigOf(pod, host, clusterDnsAddress);
  const { nameservers = [], searches = [], options = [] } = pod.spec.dnsConfig ?? {};
  const added = options.map(({ name = "", value }) => (value ? `${name}:${value}` : name));
  const optionsByName = new Map([...base.options, ...added].map((option) => [option.split(":")[0], option]));
  return {
    servers: [...new Set([...base.servers, ...nameservers])].slice(0, MOST_SERVERS),
    searches: [...new Set([...base.searches, ...searches])].slice(0, MOST_SEARCHES),
    options: [...optionsByName.values()],
  };
}

function baseConfigOf({ metadata, spec }: Pod, host: DnsConfig, clusterDnsAddress: string | undefined): DnsConfig {
  const { dnsPolicy = "ClusterFirst", hostNetwork } = spec;
  if (dnsPolicy === "None") return { servers: [], searches: [], options: [] };
  if (clusterDnsAddress === undefined) return host;
  if (dnsPolicy === "Default" && !hostNetwork) {
    // The host's loopback, where systemd-resolved listens, is out of the pod's reach. The node forwards to it.
    return { ...host, servers: host.servers.map((server) => (isLoopbackAddress(server) ? clusterDnsAddress : server)) };
  }
  const wantsCluster = dnsPolicy === "ClusterFirstWithHostNet" || (dnsPolicy === "ClusterFirst" && !hostNetwork);
  if (!wantsCluster) return host;
  const searches = [`${metadata.namespace}.svc.${CLUSTER_DOMAIN}`, `svc.${CLUSTER_DOMAIN}`, CLUSTER_DOMAIN];
  return { servers: [clusterDnsAddress], searches: [...searches, ...host.searches], options: ["ndots:5"] };
}

function shortHostnameOf({ metadata, spec }: Pod): string {
  return (spec.hostname || metadata.name).slice(0, LONGEST_LABEL).replace(/[-.]+$/, "");
}

function fullHostnameOf(pod: Pod): string | undefined {
  const { subdomain } = pod.spec;
  return subdomain ? `${shortHostnameOf(pod)}.${subdomain}.${pod.metadata.namespace}.svc.${CLUSTER_DOMAIN}` : undefined;
}

export function hostnameOf(pod: Pod): string {
  const full = pod.spec.setHostnameAsFQDN ? fullHostnameOf(pod) : undefined;
  if (full && full.length > LONGEST_KERNEL_HOSTNAME) {
    throw new Error(`FQDN ${full} is too long: a host name holds ${LONGEST_KERNEL_HOSTNAME} characters`);
  }
  return pod.spec.hostnameOverride || full || shortHostnameOf(pod);
}

/** The pod's /etc/hosts. On the host's network it starts from the host's own. */
export function hostsFileOf(pod: Pod, addresses: readonly string[], hostsOwn: string): string {
  const { hostNetwork, hostAliases = [] } = pod.spec;
  const names = [fullHostnameOf(pod), shortHostnameOf(pod)].filter(Boolean).join("\t");
  const lines = hostNetwork
    ? ["# Kubernetes-managed hosts file (host network).", hostsOwn.trimEnd()]
    : ["# Kubernetes-managed hosts file.", ...STANDARD_HOSTS, ...addresses.map((address) => `${address}\t${names}`)];
  if (hostAliases.length > 0) lines.push("", "# Entries added by HostAliases.");
  for (const { ip, hostnames = [] } of hostAliases) lines.push([ip, ...hostnames].join("\t"));
  return `${lines.join("\n")}\n`;
}
