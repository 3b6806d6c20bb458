import { required } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../../api/names.ts";
import type { PodDNSConfig, PodSpec } from "../../../../api/types/core-v1.ts";
import { legacyIp } from "../../network/addresses.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  optional,
  present,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";

const DNS_POLICIES = ["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"];
// What a resolver reads from resolv.conf.
const MAX_NAMESERVERS = 3;
const MAX_SEARCHES = 32;
const MAX_SEARCH_LIST_LENGTH = 2048;

/** `path` is the spec's. */
export function validateNetwork(path: string, spec: PodSpec): FieldErrors {
  return [
    ...requiredOneOf(`${path}.dnsPolicy`, spec.dnsPolicy, DNS_POLICIES),
    ...(spec.dnsPolicy === "None" ? hasOwnNameservers(`${path}.dnsConfig`, spec.dnsConfig) : VALID),
    ...optional(`${path}.dnsConfig`, spec.dnsConfig, validateDnsConfig),
    ...(spec.hostNetwork ? validateHostNetworkPorts(`${path}.containers`, spec) : VALID),
    ...wellFormed(`${path}.hostname`, spec.hostname, dnsLabelProblems),
    ...wellFormed(`${path}.subdomain`, spec.subdomain, dnsLabelProblems),
    ...each(`${path}.hostAliases`, spec.hostAliases, (aliasPath, { ip, hostnames }) => [
      ...legacyIp(`${aliasPath}.ip`, ip),
      ...each(`${aliasPath}.hostnames`, hostnames, (namePath, name) =>
        wellFormed(namePath, name, dnsSubdomainProblems),
      ),
    ]),
  ];
}

function hasOwnNameservers(path: string, config: PodDNSConfig | undefined): FieldErrors {
  if (config === undefined) return [required(path, "must provide `dnsConfig` when `dnsPolicy` is None")];
  return present(
    `${path}.nameservers`,
    config.nameservers,
    "must provide at least one DNS nameserver when `dnsPolicy` is None",
  );
}

function validateDnsConfig(path: string, { nameservers = [], searches = [], options }: PodDNSConfig): FieldErrors {
  const listDetail = `must not have more than ${MAX_SEARCH_LIST_LENGTH} characters (including spaces) in the search list`;
  return [
    ...invalidIf(
      nameservers.length > MAX_NAMESERVERS,
      `${path}.nameservers`,
      nameservers,
      `must not have more than ${MAX_NAMESERVERS} nameservers`,
    ),
    ...each(`${path}.nameservers`, nameservers, (itemPath, address) => legacyIp(itemPath, address)),
    ...invalidIf(
      searches.length > MAX_SEARCHES,
      `${path}.searches`,
      searches,
      `must not have more than ${MAX_SEARCHES} search paths`,
    ),
    ...invalidIf(searches.join(" ").length > MAX_SEARCH_LIST_LENGTH, `${path}.searches`, searches, listDetail),
    ...each(`${path}.searches`, searches, (itemPath, domain) => wellFormed(itemPath, domain, searchDomainProblems)),
    ...each(`${path}.options`, options, (itemPath, { name }) => present(itemPath, name, "must not be empty")),
  ];
}

/** A search domain may be the root, end in a dot, and have underscores anywhere but at the end of a label. */
function searchDomainProblems(domain: string): readonly string[] {
  if (domain === ".") return [];
  return dnsSubdomainProblems(
    domain
      .replace(/\.$/, "")
      .replace(/(^|\.)_(?=[a-z0-9])/g, "$1a")
      .replaceAll("_", "-"),
  );
}

function validateHostNetworkPorts(path: string, { containers }: PodSpec): FieldErrors {
  return each(path, containers, (containerPath, { ports }) =>
    each(`${containerPath}.ports`, ports, (portPath, { hostPort, containerPort }) =>
      invalidIf(
        hostPort !== undefined && hostPort !== containerPort,
        `${portPath}.hostPort`,
        hostPort,
        "must match `containerPort` when `hostNetwork` is true",
      ),
    ),
  );
}
