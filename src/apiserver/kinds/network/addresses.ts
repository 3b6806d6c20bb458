/**
 * Checks of IP addresses and ranges. Older fields accept what older parsers accepted, such as leading zeros, and
 * warn about it. Newer fields insist on the canonical form.
 */
import { invalid } from "../../../api/field-errors.ts";
import {
  addressAt,
  containsIp,
  expectCidr,
  formatCidr,
  formatIp,
  type Ip,
  isLoopback,
  parseCidr,
  parseIp,
} from "../../../api/ip.ts";
import type { ServerSettings } from "../../context.ts";
import { type FieldErrors, invalidIf, VALID } from "../validation/fields.ts";

const NOT_AN_IP = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
const NOT_A_CIDR = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

export const PROTOCOLS: readonly string[] = ["SCTP", "TCP", "UDP"];

export function legacyIp(path: string, text: string): FieldErrors {
  return invalidIf(parseIp(text) === undefined, path, text, NOT_AN_IP);
}

export function legacyCidr(path: string, text: string): FieldErrors {
  return invalidIf(parseCidr(text) === undefined, path, text, NOT_A_CIDR);
}

export function canonicalIpProblems(text: string): string[] {
  const ip = parseIp(text);
  if (ip === undefined) return [NOT_AN_IP];
  return formatIp(ip) === text ? [] : [`must be in canonical form ("${formatIp(ip)}")`];
}

export function canonicalCidr(path: string, text: string): FieldErrors {
  const cidr = parseCidr(text);
  if (cidr === undefined) return [invalid(path, text, NOT_A_CIDR)];
  return invalidIf(formatCidr(cidr) !== text, path, text, `must be in canonical form ("${formatCidr(cidr)}")`);
}

/** Whether a list of addresses or ranges is at most one of IPv4 and one of IPv6. */
export function isOnePerFamily(texts: readonly string[]): boolean {
  if (texts.length < 2) return true;
  const families = texts.map((text) => (parseIp(text) ?? parseCidr(text)?.address)?.family);
  return texts.length === 2 && families.includes("IPv4") && families.includes("IPv6");
}

/** Pods of the process runtime have loopback addresses, and so do its Services. */
export function isLoopbackCluster({ serviceCidr }: ServerSettings): boolean {
  return isLoopback(expectCidr(serviceCidr).address);
}

const SPECIAL_RANGES = [
  { name: "link-local", ranges: ["169.254.0.0/16", "fe80::/10"] },
  { name: "link-local multicast", ranges: ["224.0.0.0/24", "ff02::/16"] },
].map(({ name, ranges }) => ({ name, shown: ranges.join(", "), cidrs: ranges.map(expectCidr) }));

function routingProblem(ip: Ip, allowsLoopback: boolean): string | undefined {
  if (ip.value === 0n) return `may not be unspecified (${formatIp(ip)})`;
  if (isLoopback(ip) && !allowsLoopback) return "may not be in the loopback range (127.0.0.0/8, ::1/128)";
  const special = SPECIAL_RANGES.find(({ cidrs }) => cidrs.some((cidr) => containsIp(cidr, ip)));
  return special && `may not be in the ${special.name} range (${special.shown})`;
}

/** An address that traffic is sent to. It may not mean something different on every node. */
export function routableIp(path: string, text: string, allowsLoopback: boolean): FieldErrors {
  const ip = parseIp(text);
  const problem = ip ? routingProblem(ip, allowsLoopback) : NOT_AN_IP;
  return problem === undefined ? VALID : [invalid(path, text, problem)];
}

export function ipWarnings(path: string, text: string): string[] {
  const ip = parseIp(text);
  if (ip === undefined) return [];
  const canonical = formatIp(ip);
  if (canonical === text) return [];
  if (ip.family === "IPv6")
    return [`${path}: IPv6 address "${text}" should be in RFC 5952 canonical format ("${canonical}")`];
  return [
    `${path}: non-standard IP address "${text}" will be considered invalid in a future Kubernetes release: use "${canonical}"`,
  ];
}

export function cidrWarnings(path: string, text: string): string[] {
  const cidr = parseCidr(text);
  if (cidr === undefined) return [];
  const { address } = cidr;
  const canonical = formatCidr(cidr);
  if (address.value !== addressAt(cidr, 0).value) {
    const single = `${formatIp(address)}/${address.family === "IPv4" ? 32 : 128}`;
    return [`${path}: CIDR value "${text}" is ambiguous in this context (should be "${canonical}" or "${single}"?)`];
  }
  if (canonical === text) return [];
  if (address.family === "IPv6")
    return [`${path}: IPv6 CIDR value "${text}" should be in RFC 5952 canonical format ("${canonical}")`];
  return [
    `${path}: non-standard CIDR value "${text}" will be considered invalid in a future Kubernetes release: use "${canonical}"`,
  ];
}
