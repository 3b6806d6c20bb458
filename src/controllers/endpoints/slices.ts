import { isBeingDeleted } from "../../api/object.ts";
import { type Node, Nodes, type Pod, type Service } from "../../api/types/core-v1.ts";
import type { Endpoint, EndpointHints, EndpointSlice } from "../../api/types/discovery-v1.ts";
import { type Action, warning } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { paced } from "../pacing.ts";
import { byNode } from "../pods/indexes.ts";
import {
  addressOf,
  familiesOf,
  hostnameOf,
  inheritedLabels,
  portsOf,
  referenceTo,
  selectsPods,
  watchBackends,
} from "./backends.ts";
import { type Content, planSlices, watchSlices } from "./packing.ts";

const MANAGER = "endpointslice-controller.k8s.io";
const TOPOLOGY_ANNOTATION = "service.kubernetes.io/topology-mode";
const MAX_PER_SLICE = 100;

export type Observed = {
  readonly service: Service;
  readonly pods: readonly Pod[];
  readonly slices: readonly EndpointSlice[];
  nodeOf(pod: Pod): Node | undefined;
};

/** Publishes the pods that a Service selects as EndpointSlices. */
export function plan(observed: Observed): Action[] {
  const { service, slices } = observed;
  const contents = familiesOf(service).flatMap((family) => contentsOf(observed, family));
  const labels = inheritedLabels(service);
  const writes = planSlices({ owner: service, manager: MANAGER, labels, contents, maxPerSlice: MAX_PER_SLICE }, slices);
  if (writes.length === 0 || service.metadata.annotations?.[TOPOLOGY_ANNOTATION]?.toLowerCase() !== "auto")
    return writes;
  const advice = `${TOPOLOGY_ANNOTATION} is not supported; set spec.trafficDistribution instead`;
  return [...writes, warning(service, "TopologyAwareHintsDisabled", advice)];
}

function contentsOf({ service, pods, nodeOf }: Observed, addressType: string): Content[] {
  const contents = pods.flatMap((pod) => {
    const address = addressOf(pod, addressType);
    const node = nodeOf(pod);
    // A pod whose node has been deleted is about to be deleted too.
    if (address === undefined || (node === undefined && !service.spec.publishNotReadyAddresses)) return [];
    const ports = portsOf(pod, service).map((port) => ({ ...port, name: port.name ?? "" }));
    return [{ addressType, ports, endpoints: [endpointOf(pod, address, zoneOf(node), service)] }];
  });
  // An empty slice tells readers that there are no endpoints, rather than none yet.
  return contents.length > 0 ? contents : [{ addressType, ports: null, endpoints: [] }];
}

function endpointOf(pod: Pod, address: string, zone: string | undefined, service: Service): Endpoint {
  const { nodeName } = pod.spec;
  const serving = isPodReady(pod);
  const terminating = isBeingDeleted(pod);
  const ready = service.spec.publishNotReadyAddresses === true || (serving && !terminating);
  return {
    addresses: [address],
    conditions: { ready, serving, terminating },
    hostname: hostnameOf(pod, service),
    targetRef: referenceTo(pod),
    nodeName,
    zone,
    hints: ready ? hintsFor(service, zone, nodeName) : undefined,
  };
}

function hintsFor(
  { spec }: Service,
  zone: string | undefined,
  nodeName: string | undefined,
): EndpointHints | undefined {
  if (spec.trafficDistribution === undefined) return undefined;
  const forZones = zone ? [{ name: zone }] : undefined;
  const forNodes = nodeName && spec.trafficDistribution === "PreferSameNode" ? [{ name: nodeName }] : undefined;
  return forZones || forNodes ? { forZones, forNodes } : undefined;
}

function zoneOf(node: Node | undefined): string | undefined {
  return node?.metadata.labels?.["topology.kubernetes.io/zone"];
}

export const endpointSliceController = defineController({
  name: "endpointslice-controller",
  setUp(on, { clock }) {
    const backends = watchBackends(on);
    const slicesOf = watchSlices(on, MANAGER);
    const nodes = on.related(Nodes, (current, previous) => {
      if (current && previous && zoneOf(current) === zoneOf(previous)) return [];
      const name = (current ?? previous)?.metadata.name ?? "";
      return backends.pods.index(byNode).get(name).flatMap(backends.serviceKeysOf);
    });
    const nodeOf = (pod: Pod): Node | undefined => nodes.get(pod.spec.nodeName ?? "");
    return paced<Observed>(clock, ({ pods }) => pods.length, {
      observe(key) {
        // The garbage collector removes the slices of a deleted Service.
        const service = backends.services.get(key);
        if (service === undefined || isBeingDeleted(service) || !selectsPods(service)) return undefined;
        return { service, pods: backends.of(service), slices: slicesOf(key), nodeOf };
      },
      plan,
    });
  },
});
