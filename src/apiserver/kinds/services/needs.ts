/** What a Service needs, by its type. */
import type { ServiceSpec } from "../../../api/types/core-v1.ts";

export const HEADLESS = "None";

export function isHeadless({ clusterIPs }: ServiceSpec): boolean {
  return clusterIPs?.length === 1 && clusterIPs[0] === HEADLESS;
}

export function isLoadBalancer({ type }: ServiceSpec): boolean {
  return type === "LoadBalancer";
}

export function needsClusterIp({ type }: ServiceSpec): boolean {
  return type !== "ExternalName";
}

export function mayHaveNodePorts(spec: ServiceSpec): boolean {
  return spec.type === "NodePort" || isLoadBalancer(spec);
}

/** Whether a port that asks for no node port is given one. */
export function getsNodePorts(spec: ServiceSpec): boolean {
  return spec.type === "NodePort" || (isLoadBalancer(spec) && spec.allocateLoadBalancerNodePorts !== false);
}

export function needsHealthCheckPort(spec: ServiceSpec): boolean {
  return isLoadBalancer(spec) && spec.externalTrafficPolicy === "Local";
}

export function isExternallyAccessible(spec: ServiceSpec): boolean {
  return mayHaveNodePorts(spec) || (spec.type === "ClusterIP" && spec.externalIPs !== undefined);
}

export function nodePortsOf({ ports = [] }: ServiceSpec): number[] {
  return ports.flatMap(({ nodePort }) => nodePort ?? []);
}
