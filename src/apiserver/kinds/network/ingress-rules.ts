import { invalid, required, unsupported } from "../../../api/field-errors.ts";
import { parseIp } from "../../../api/ip.ts";
import {
  dns1035LabelProblems,
  dnsSubdomainProblems,
  pathSegmentProblems,
  portNameProblems,
} from "../../../api/names.ts";
import type { TypedLocalObjectReference } from "../../../api/types/core-v1.ts";
import type {
  HTTPIngressPath,
  IngressBackend,
  IngressRule,
  IngressServiceBackend,
  IngressSpec,
  IngressTLS,
} from "../../../api/types/networking-v1.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  optional,
  portNumber,
  present,
  requiredName,
  VALID,
  wellFormed,
} from "../validation/fields.ts";

const AMBIGUOUS_PARTS = ["//", "/./", "/../", "%2f", "%2F"];
const AMBIGUOUS_ENDINGS = ["/..", "/."];

export function validateLocalReference(path: string, { apiGroup, kind, name }: TypedLocalObjectReference): FieldErrors {
  return [
    ...wellFormed(`${path}.apiGroup`, apiGroup, dnsSubdomainProblems),
    ...requiredName(`${path}.kind`, kind, pathSegmentProblems),
    ...requiredName(`${path}.name`, name, pathSegmentProblems),
  ];
}

function validateServiceBackend(path: string, { name, port = {} }: IngressServiceBackend): FieldErrors {
  const nameErrors = requiredName(`${path}.service.name`, name, dns1035LabelProblems);
  if (port.name && port.number) return [...nameErrors, invalid(path, "", "cannot set both port name & port number")];
  if (!port.name && !port.number) return [...nameErrors, required(path, "port name or number is required")];
  return [
    ...nameErrors,
    ...wellFormed(`${path}.service.port.name`, port.name, portNameProblems),
    ...portNumber(`${path}.service.port.number`, port.number),
  ];
}

function validateBackend(path: string, { resource, service }: IngressBackend): FieldErrors {
  if (resource && service) return [invalid(path, "", "cannot set both resource and service backends")];
  if (resource) return validateLocalReference(`${path}.resource`, resource);
  return service
    ? validateServiceBackend(path, service)
    : [invalid(path, "", "resource or service backend is required")];
}

function matchedPathProblems(text: string): string[] {
  return [
    ...(text.startsWith("/") ? [] : ["must be an absolute path"]),
    ...AMBIGUOUS_PARTS.filter((part) => text.includes(part)).map((part) => `must not contain '${part}'`),
    ...AMBIGUOUS_ENDINGS.filter((ending) => text.endsWith(ending)).map((ending) => `cannot end with '${ending}'`),
  ];
}

function validateMatch(path: string, { path: text = "", pathType }: HTTPIngressPath): FieldErrors {
  if (pathType === "Exact" || pathType === "Prefix") return wellFormed(`${path}.path`, text, matchedPathProblems);
  if (pathType !== "ImplementationSpecific") {
    return [unsupported(`${path}.pathType`, pathType, ["Exact", "ImplementationSpecific", "Prefix"])];
  }
  return invalidIf(text !== "" && !text.startsWith("/"), `${path}.path`, text, "must be an absolute path");
}

function validatePath(path: string, route: HTTPIngressPath): FieldErrors {
  if (typeof route.pathType !== "string") return [required(`${path}.pathType`, "pathType must be specified")];
  return [...validateMatch(path, route), ...validateBackend(`${path}.backend`, route.backend)];
}

function hostProblems(host: string): readonly string[] {
  if (!host.includes("*")) return dnsSubdomainProblems(host);
  const isWildcard = host.startsWith("*.") && dnsSubdomainProblems(`a${host.slice(1)}`).length === 0;
  return isWildcard ? [] : ["a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain"];
}

function validateRule(path: string, { host, http }: IngressRule): FieldErrors {
  return [
    ...invalidIf(parseIp(host ?? "") !== undefined, `${path}.host`, host, "must be a DNS name, not an IP address"),
    ...wellFormed(`${path}.host`, host, hostProblems),
    ...(http ? present(`${path}.http.paths`, http.paths) : VALID),
    ...each(`${path}.http.paths`, http?.paths, validatePath),
  ];
}

function validateTls(path: string, { hosts, secretName }: IngressTLS): FieldErrors {
  return [
    ...each(`${path}.hosts`, hosts, (hostPath, host) => wellFormed(hostPath, host, hostProblems)),
    ...wellFormed(`${path}.secretName`, secretName, dnsSubdomainProblems),
  ];
}

export function validateIngressSpec(spec: IngressSpec): FieldErrors {
  const { rules, defaultBackend } = spec;
  return [
    ...invalidIf(!rules && !defaultBackend, "spec", rules, "either `defaultBackend` or `rules` must be specified"),
    ...optional("spec.defaultBackend", defaultBackend, validateBackend),
    ...each("spec.rules", rules, validateRule),
    ...each("spec.tls", spec.tls, validateTls),
    ...wellFormed("spec.ingressClassName", spec.ingressClassName, dnsSubdomainProblems),
  ];
}
