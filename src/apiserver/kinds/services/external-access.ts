/** The rules for the fields of a Service that concern traffic from outside the cluster. */
import { disallowed } from "../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../api/names.ts";
import type { LoadBalancerIngress, Service, ServiceSpec } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { legacyCidr } from "../network/addresses.ts";
import { INGRESS_POINTS_PATH, validateIngressPoint } from "../network/load-balancer.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  portNumber,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { isExternallyAccessible, isLoadBalancer, needsHealthCheckPort } from "./needs.ts";

export const TRAFFIC_POLICIES: readonly string[] = ["Cluster", "Local"];

const SOURCE_RANGES_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_FOR_BALANCERS = "may only be used when `type` is 'LoadBalancer'";

function validateSourceRanges({ metadata, spec }: Service): FieldErrors {
  if (spec.loadBalancerSourceRanges) {
    const path = "spec.LoadBalancerSourceRanges";
    return [
      ...disallowedIf(!isLoadBalancer(spec), path, ONLY_FOR_BALANCERS),
      ...each(path, spec.loadBalancerSourceRanges, (rangePath, range) => legacyCidr(rangePath, range.trim())),
    ];
  }
  const annotated = own(metadata.annotations, SOURCE_RANGES_ANNOTATION)?.trim();
  if (annotated === undefined) return VALID;
  const path = `metadata.annotations[${SOURCE_RANGES_ANNOTATION}]`;
  const ranges = annotated === "" ? [] : annotated.split(",");
  return [
    ...disallowedIf(!isLoadBalancer(spec), path, ONLY_FOR_BALANCERS),
    ...ranges.flatMap((range) => legacyCidr(path, range.trim())),
  ];
}

function validateTrafficPolicy(spec: ServiceSpec): FieldErrors {
  const path = "spec.externalTrafficPolicy";
  const policy = spec.externalTrafficPolicy;
  if (isExternallyAccessible(spec)) return oneOf(path, policy, TRAFFIC_POLICIES);
  return invalidIf(policy !== undefined, path, policy, "may only be set for externally-accessible services");
}

function validateHealthCheckPort(spec: ServiceSpec, previous: ServiceSpec | undefined): FieldErrors {
  const path = "spec.healthCheckNodePort";
  const port = spec.healthCheckNodePort;
  if (!needsHealthCheckPort(spec)) {
    const detail = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
    return invalidIf(port !== undefined, path, port, detail);
  }
  const isChanged = previous !== undefined && needsHealthCheckPort(previous) && port !== previous.healthCheckNodePort;
  return [...portNumber(path, port), ...disallowedIf(isChanged, path, "field is immutable")];
}

function validateBalancerFields(spec: ServiceSpec, previous: ServiceSpec | undefined): FieldErrors {
  if (!isLoadBalancer(spec)) {
    return (["allocateLoadBalancerNodePorts", "loadBalancerClass"] as const).flatMap((field) =>
      disallowedIf(spec[field] !== undefined, `spec.${field}`, ONLY_FOR_BALANCERS),
    );
  }
  const path = "spec.loadBalancerClass";
  const name = spec.loadBalancerClass;
  const isChanged = previous !== undefined && isLoadBalancer(previous) && name !== previous.loadBalancerClass;
  return [
    ...wellFormed(path, name, qualifiedNameProblems),
    ...invalidIf(isChanged, path, name, "may not change once set"),
  ];
}

export function validateExternalAccess(service: Service, previous: ServiceSpec | undefined): FieldErrors {
  return [
    ...validateSourceRanges(service),
    ...validateTrafficPolicy(service.spec),
    ...validateHealthCheckPort(service.spec, previous),
    ...validateBalancerFields(service.spec, previous),
  ];
}

function validateIpMode(path: string, { ip, ipMode }: LoadBalancerIngress): FieldErrors {
  if (ip === undefined) return disallowedIf(ipMode !== undefined, path, "may not be specified when `ip` is not set");
  return oneOf(path, ipMode, ["Proxy", "VIP"]);
}

export function validateServiceStatus({ spec, status }: Service): FieldErrors {
  const points = status?.loadBalancer?.ingress;
  if (points && !isLoadBalancer(spec)) {
    return [disallowed(INGRESS_POINTS_PATH, "may only be used when `spec.type` is 'LoadBalancer'")];
  }
  return each(INGRESS_POINTS_PATH, points, (path, point) => [
    ...validateIngressPoint(path, point),
    ...validateIpMode(`${path}.ipMode`, point),
  ]);
}
