import type { Service, ServicePort, ServiceSpec, ServiceStatus } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { isExternallyAccessible, isLoadBalancer, needsClusterIp } from "./needs.ts";

const DEFAULT_AFFINITY_SECONDS = 3 * 60 * 60;

function defaultPort(port: ServicePort): ServicePort {
  return { ...port, protocol: port.protocol ?? "TCP", targetPort: port.targetPort || port.port };
}

function affinityConfigOf({
  sessionAffinity = "None",
  sessionAffinityConfig,
}: ServiceSpec): ServiceSpec["sessionAffinityConfig"] {
  if (sessionAffinity === "None") return undefined;
  if (sessionAffinity !== "ClientIP") return sessionAffinityConfig;
  return { clientIP: { timeoutSeconds: sessionAffinityConfig?.clientIP?.timeoutSeconds ?? DEFAULT_AFFINITY_SECONDS } };
}

function defaultSpec(written: ServiceSpec): ServiceSpec {
  const spec = { ...written, type: written.type ?? "ClusterIP" };
  return {
    ...spec,
    ports: spec.ports?.map(defaultPort),
    sessionAffinity: spec.sessionAffinity ?? "None",
    sessionAffinityConfig: affinityConfigOf(spec),
    externalTrafficPolicy: spec.externalTrafficPolicy ?? (isExternallyAccessible(spec) ? "Cluster" : undefined),
    internalTrafficPolicy: spec.internalTrafficPolicy ?? (needsClusterIp(spec) ? "Cluster" : undefined),
    allocateLoadBalancerNodePorts: spec.allocateLoadBalancerNodePorts ?? (isLoadBalancer(spec) ? true : undefined),
  };
}

function withIpModes(status: ServiceStatus | undefined): ServiceStatus | undefined {
  const points = status?.loadBalancer?.ingress;
  if (points === undefined) return status;
  const ingress = points.map((point) => (point.ip ? { ...point, ipMode: point.ipMode ?? "VIP" } : point));
  return { ...status, loadBalancer: { ingress } };
}

export function defaultService(service: Service): Service {
  const spec = defaultSpec(service.spec);
  const status = isLoadBalancer(spec) ? withIpModes(service.status) : service.status;
  return deepEqual(spec, service.spec) && deepEqual(status, service.status) ? service : { ...service, spec, status };
}
