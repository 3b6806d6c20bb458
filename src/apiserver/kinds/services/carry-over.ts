/**
 * An update need not repeat what the server filled in, nor remove it when it no longer applies. Without these
 * rules, applying the same manifest twice, or changing only its `type`, would be refused.
 */
import type { ServicePort, ServiceSpec } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import {
  getsNodePorts,
  isExternallyAccessible,
  isLoadBalancer,
  mayHaveNodePorts,
  needsClusterIp,
  needsHealthCheckPort,
  nodePortsOf,
} from "./needs.ts";

type Need = (spec: ServiceSpec) => boolean;

/** Fields that go away with the need for them, unless the same update changes them. */
const DEPENDENT_FIELDS: readonly (readonly [Need, readonly (keyof ServiceSpec)[]])[] = [
  [needsClusterIp, ["clusterIP", "clusterIPs"]],
  [needsClusterIp, ["ipFamilies"]],
  [needsClusterIp, ["ipFamilyPolicy"]],
  [needsHealthCheckPort, ["healthCheckNodePort"]],
  [isLoadBalancer, ["allocateLoadBalancerNodePorts"]],
  [isLoadBalancer, ["loadBalancerClass"]],
  [isExternallyAccessible, ["externalTrafficPolicy"]],
];

/** A port keeps the node port that its name had, unless another port now asks for that number. */
function portsWithOldNodePorts(spec: ServiceSpec, previous: ServiceSpec): readonly ServicePort[] | undefined {
  const asked = new Set(nodePortsOf(spec));
  const byName = new Map(previous.ports?.map(({ name, nodePort }) => [name, nodePort]));
  return spec.ports?.map((port) => {
    const old = byName.get(port.name);
    return port.nodePort || old === undefined || asked.has(old) ? port : { ...port, nodePort: old };
  });
}

export function keepAllocated(spec: ServiceSpec, previous: ServiceSpec): ServiceSpec {
  const stillHas = (need: Need): boolean => need(previous) && need(spec);
  return {
    ...spec,
    ...(stillHas(needsClusterIp) && {
      clusterIP: spec.clusterIP ?? previous.clusterIP,
      clusterIPs: spec.clusterIPs ?? previous.clusterIPs,
    }),
    ...(stillHas(getsNodePorts) && { ports: portsWithOldNodePorts(spec, previous) }),
    ...(stillHas(needsHealthCheckPort) && {
      healthCheckNodePort: spec.healthCheckNodePort ?? previous.healthCheckNodePort,
    }),
  };
}

/** Older clients know only `clusterIP`, so `clusterIPs` follows it unless it was itself changed. */
export function alignClusterIps(spec: ServiceSpec, previous: ServiceSpec = {}): ServiceSpec {
  const { clusterIP, clusterIPs } = spec;
  if (clusterIP === previous.clusterIP) return { ...spec, clusterIPs: clusterIPs ?? previous.clusterIPs };
  if (!deepEqual(clusterIPs, previous.clusterIPs)) return spec;
  return { ...spec, clusterIPs: clusterIP === undefined ? undefined : [clusterIP] };
}

export function dropUnneeded(spec: ServiceSpec, previous: ServiceSpec): ServiceSpec {
  const hasLost = (need: Need): boolean => need(previous) && !need(spec);
  const dropped = DEPENDENT_FIELDS.filter(
    ([need, fields]) => hasLost(need) && fields.every((field) => deepEqual(spec[field], previous[field])),
  ).flatMap(([, fields]) => fields);
  const oldNodePorts = new Set(nodePortsOf(previous));
  const dropsNodePorts = hasLost(mayHaveNodePorts) && nodePortsOf(spec).every((port) => oldNodePorts.has(port));
  return {
    ...spec,
    ...Object.fromEntries(dropped.map((field) => [field, undefined])),
    ports: dropsNodePorts ? spec.ports?.map(({ nodePort: _, ...port }) => port) : spec.ports,
  };
}
