/** The addresses that a load balancer reports in the status of a Service or an Ingress. */
import { parseIp } from "../../../api/ip.ts";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import { type FieldErrors, invalidIf, optional, wellFormed } from "../validation/fields.ts";
import { ipWarnings, legacyIp } from "./addresses.ts";

type IngressPoint = { readonly ip?: string; readonly hostname?: string };
type Balanced = { readonly status?: { readonly loadBalancer?: { readonly ingress?: readonly IngressPoint[] } } };

export const INGRESS_POINTS_PATH = "status.loadBalancer.ingress";

export function validateHostName(path: string, host: string): FieldErrors {
  return [
    ...wellFormed(path, host, dnsSubdomainProblems),
    ...invalidIf(parseIp(host) !== undefined, path, host, "must be a DNS name, not an IP address"),
  ];
}

export function validateIngressPoint(path: string, { ip, hostname }: IngressPoint): FieldErrors {
  return [...optional(`${path}.ip`, ip, legacyIp), ...optional(`${path}.hostname`, hostname, validateHostName)];
}

export function ingressPointWarnings({ status }: Balanced): string[] {
  const points = status?.loadBalancer?.ingress ?? [];
  return points.flatMap(({ ip = "" }, index) => ipWarnings(`${INGRESS_POINTS_PATH}[${index}]`, ip));
}

/** Sorted, and each once. */
export function balancerAddresses({ status }: Balanced): string[] {
  const addresses = (status?.loadBalancer?.ingress ?? []).map(({ ip, hostname }) => ip ?? hostname ?? "");
  return [...new Set(addresses)].filter(Boolean).sort();
}
