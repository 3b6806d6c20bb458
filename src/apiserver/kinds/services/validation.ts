import { invalid } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems, portNameProblems, qualifiedNameProblems } from "../../../api/names.ts";
import type { Service, ServicePort, ServiceSpec } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { PROTOCOLS, routableIp } from "../network/addresses.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  portNumber,
  requiredIf,
  requiredName,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { validateLabels } from "../validation/metadata.ts";
import { TRAFFIC_POLICIES, validateExternalAccess } from "./external-access.ts";
import { isHeadless, mayHaveNodePorts, needsClusterIp } from "./needs.ts";

export const TOPOLOGY_HINTS_ANNOTATION = "service.kubernetes.io/topology-aware-hints";
export const TOPOLOGY_MODE_ANNOTATION = "service.kubernetes.io/topology-mode";

const TYPES = ["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"];
const DISTRIBUTIONS = ["PreferClose", "PreferSameZone", "PreferSameNode"];
const MAX_AFFINITY_SECONDS = 24 * 60 * 60;

export function validatePortNumberOrName(path: string, port: number | string | undefined): FieldErrors {
  return typeof port === "string" ? wellFormed(path, port, portNameProblems) : portNumber(path, port);
}

function validatePort(path: string, port: ServicePort, { type, ports = [] }: ServiceSpec): FieldErrors {
  const hasStrayNodePort = type === "ClusterIP" && port.nodePort !== undefined;
  return [
    ...requiredIf(ports.length > 1 && !port.name, `${path}.name`),
    ...wellFormed(`${path}.name`, port.name, dnsLabelProblems),
    ...portNumber(`${path}.port`, port.port),
    ...oneOf(`${path}.protocol`, port.protocol, PROTOCOLS),
    ...validatePortNumberOrName(`${path}.targetPort`, port.targetPort),
    ...wellFormed(`${path}.appProtocol`, port.appProtocol, qualifiedNameProblems),
    ...disallowedIf(hasStrayNodePort, `${path}.nodePort`, "may not be used when `type` is 'ClusterIP'"),
  ];
}

function validatePorts(spec: ServiceSpec): FieldErrors {
  const path = "spec.ports";
  const { ports } = spec;
  if (ports === undefined) return requiredIf(needsClusterIp(spec) && !isHeadless(spec), path);
  return [
    ...each(path, ports, (portPath, port) => validatePort(portPath, port, spec)),
    ...duplicates(path, ports, ({ name }) => name, ".name"),
    ...duplicates(path, ports, ({ nodePort, protocol }) => nodePort && `${nodePort}/${protocol}`, ".nodePort"),
    ...duplicates(path, ports, ({ port, protocol }) => `${port}/${protocol}`),
  ];
}

function validateForType(spec: ServiceSpec): FieldErrors {
  const { type, externalName } = spec;
  if (needsClusterIp(spec)) {
    const detail = `may not be set to 'None' for ${type} services`;
    return [
      ...oneOf("spec.type", type, TYPES),
      ...invalidIf(mayHaveNodePorts(spec) && isHeadless(spec), "spec.clusterIPs[0]", "None", detail),
    ];
  }
  return [
    ...(["clusterIPs", "ipFamilies", "ipFamilyPolicy"] as const).flatMap((field) =>
      disallowedIf(spec[field] !== undefined, `spec.${field}`, "may not be set for ExternalName services"),
    ),
    ...requiredName("spec.externalName", externalName?.replace(/\.$/, ""), dnsSubdomainProblems),
  ];
}

function validateRouting(spec: ServiceSpec): FieldErrors {
  const timeoutSeconds =
    spec.sessionAffinity === "ClientIP" ? spec.sessionAffinityConfig?.clientIP?.timeoutSeconds : undefined;
  return [
    ...validateLabels("spec.selector", spec.selector),
    ...requiredOneOf("spec.sessionAffinity", spec.sessionAffinity, ["ClientIP", "None"]),
    ...inRange("spec.sessionAffinityConfig.clientIP.timeoutSeconds", timeoutSeconds, 1, MAX_AFFINITY_SECONDS),
    ...oneOf("spec.internalTrafficPolicy", spec.internalTrafficPolicy, TRAFFIC_POLICIES),
    ...oneOf("spec.trafficDistribution", spec.trafficDistribution, DISTRIBUTIONS),
    ...each("spec.externalIPs", spec.externalIPs, (path, ip) => routableIp(path, ip, false)),
  ];
}

function validateTopologyAnnotations({ metadata: { annotations } }: Service): FieldErrors {
  const [mode, hints] = [own(annotations, TOPOLOGY_MODE_ANNOTATION), own(annotations, TOPOLOGY_HINTS_ANNOTATION)];
  if (mode === undefined || hints === undefined || mode === hints) return VALID;
  const detail = `must match annotations[${TOPOLOGY_HINTS_ANNOTATION}] when both are specified`;
  return [invalid(`metadata.annotations[${TOPOLOGY_MODE_ANNOTATION}]`, mode, detail)];
}

/** The second family may come and go, but the first address and family stay for as long as the Service needs one. */
function validateSameAddress(spec: ServiceSpec, previous: ServiceSpec): FieldErrors {
  if (!needsClusterIp(spec) || !needsClusterIp(previous)) return VALID;
  const fields =
    isHeadless(spec) && isHeadless(previous) ? (["clusterIPs"] as const) : (["clusterIPs", "ipFamilies"] as const);
  return fields.flatMap((field) =>
    invalidIf(spec[field]?.[0] !== previous[field]?.[0], `spec.${field}[0]`, spec[field], "may not change once set"),
  );
}

export function validateService(service: Service, previous: Service | undefined): FieldErrors {
  const { spec } = service;
  return [
    ...(previous ? validateSameAddress(spec, previous.spec) : VALID),
    ...validateTopologyAnnotations(service),
    ...validatePorts(spec),
    ...validateForType(spec),
    ...validateRouting(spec),
    ...validateExternalAccess(service, previous?.spec),
  ];
}
