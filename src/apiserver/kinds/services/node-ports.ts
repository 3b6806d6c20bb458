/** A node port is taken by creating the NodePort object of that number, in the same write as its Service. */
import { internalError, invalidObject } from "../../../api/errors.ts";
import { invalid } from "../../../api/field-errors.ts";
import { type KubeObject, keyOf } from "../../../api/object.ts";
import { resourceType } from "../../../api/resource-type.ts";
import { type Service, type ServicePort, type ServiceSpec, Services } from "../../../api/types/core-v1.ts";
import type { WriteContext } from "../../context.ts";
import { isRepeat } from "../validation/fields.ts";
import { findFreeSlot } from "./free-slot.ts";
import { getsNodePorts, mayHaveNodePorts, needsHealthCheckPort, nodePortsOf } from "./needs.ts";

type NodePort = KubeObject & { readonly service?: string };

/** Stored, but not served. */
const NodePorts = resourceType<NodePort>({
  group: "flotilla.dev",
  version: "v1",
  kind: "NodePort",
  plural: "nodeports",
  namespaced: false,
});

const LARGEST_RESERVE = 128;

function isTaken(port: number, { transaction }: WriteContext): boolean {
  return transaction.peek(NodePorts, { name: String(port) }) !== undefined;
}

function take(port: number, service: Service, { transaction }: WriteContext): number {
  transaction.put(NodePorts, { metadata: { name: String(port) }, service: keyOf(service) });
  return port;
}

function takeAny(service: Service, context: WriteContext): number {
  const { first, last } = context.server.settings.nodePortRange;
  const count = last - first + 1;
  const isFree = (slot: number): boolean => !isTaken(first + slot, context);
  const slot = findFreeSlot({ count, reserve: Math.min(count / 32, LARGEST_RESERVE), isFree }, context.server.random);
  if (slot !== undefined) return take(first + slot, service, context);
  throw internalError(`failed to allocate a nodePort: range is full (${first}-${last}); delete a Service that has one`);
}

function whyUnavailable(port: number, context: WriteContext): string | undefined {
  const { first, last } = context.server.settings.nodePortRange;
  // Kubernetes checks the range only when it really allocates, and tools compare dry runs.
  if ((port < first || port > last) && !context.request.options.dryRun) {
    return `provided port is not in the valid range. The range of valid ports is ${first}-${last}`;
  }
  return isTaken(port, context) ? "provided port is already allocated" : undefined;
}

function takeRequested(port: number, index: number, service: Service, context: WriteContext): number {
  const why = whyUnavailable(port, context);
  if (why === undefined) return take(port, service, context);
  throw invalidObject(Services, service.metadata.name, [invalid(`spec.ports[${index}].nodePort`, port, why)]);
}

/** Ports of the same number, such as 53 over TCP and over UDP, share one node port unless they ask otherwise. */
function portsOnCreate(service: Service, context: WriteContext): ServicePort[] | undefined {
  const { ports } = service.spec;
  const shared = new Map<number, number>();
  return ports?.map((port, index) => {
    if (port.nodePort === undefined && !getsNodePorts(service.spec)) return port;
    let nodePort = shared.get(port.port);
    if (nodePort === undefined) {
      const requested = ports.find((other) => other.port === port.port && other.nodePort)?.nodePort;
      nodePort = requested ? takeRequested(requested, index, service, context) : takeAny(service, context);
      shared.set(port.port, nodePort);
    } else if (port.nodePort !== undefined && port.nodePort !== nodePort) {
      nodePort = takeRequested(port.nodePort, index, service, context);
    }
    return { ...port, nodePort };
  });
}

function portsOnUpdate(service: Service, previous: ServiceSpec, context: WriteContext): ServicePort[] | undefined {
  const held = new Set(nodePortsOf(previous));
  const seen = new Set<string>();
  return service.spec.ports?.map((port, index) => {
    if (port.nodePort === undefined) {
      return getsNodePorts(service.spec) ? { ...port, nodePort: takeAny(service, context) } : port;
    }
    const use = `{${port.protocol} ${port.nodePort}}`;
    if (isRepeat(seen, use)) throw internalError(`duplicate nodePort: ${use}`);
    if (!held.has(port.nodePort)) held.add(takeRequested(port.nodePort, index, service, context));
    return port;
  });
}

function takeHealthCheckPort(service: Service, context: WriteContext): number {
  const requested = service.spec.healthCheckNodePort;
  if (requested === undefined) return takeAny(service, context);
  const why = whyUnavailable(requested, context);
  if (why === undefined) return take(requested, service, context);
  throw internalError(`failed to allocate requested HealthCheck NodePort ${requested}: ${why}`);
}

export function takeNodePorts(service: Service, previous: ServiceSpec | undefined, context: WriteContext): ServiceSpec {
  const { spec } = service;
  if (!mayHaveNodePorts(spec)) return spec;
  const ports = previous ? portsOnUpdate(service, previous, context) : portsOnCreate(service, context);
  const startsHealthCheck = needsHealthCheckPort(spec) && !(previous && needsHealthCheckPort(previous));
  const healthCheckNodePort = startsHealthCheck ? takeHealthCheckPort(service, context) : spec.healthCheckNodePort;
  return { ...spec, ports, healthCheckNodePort };
}

function heldBy(spec: ServiceSpec): Set<number> {
  return new Set(spec.healthCheckNodePort ? [...nodePortsOf(spec), spec.healthCheckNodePort] : nodePortsOf(spec));
}

/** Gives back the ports that `previous` has and `next` does not. */
export function releaseNodePorts(previous: ServiceSpec, next: ServiceSpec, { transaction }: WriteContext): void {
  const kept = heldBy(next);
  for (const port of heldBy(previous)) if (!kept.has(port)) transaction.remove(NodePorts, { name: String(port) });
}
