import { isBeingDeleted, keyOf } from "../../api/object.ts";
import {
  type EndpointAddress,
  type EndpointPort,
  type EndpointSubset,
  Endpoints,
  type Pod,
  type Service,
} from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, create, remove, update } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { paced } from "../pacing.ts";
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
import { portKey } from "./packing.ts";

const MANAGED_BY_LABEL = "endpoints.kubernetes.io/managed-by";
const MANAGER = "endpoint-controller";
const OVER_CAPACITY_ANNOTATION = "endpoints.kubernetes.io/over-capacity";
const MAX_ADDRESSES = 1000;

export type Observed =
  | { readonly service: Service; readonly pods: readonly Pod[]; readonly endpoints: Endpoints | undefined }
  | { readonly abandoned: Endpoints };

type Member = { readonly address: EndpointAddress; readonly isReady: boolean; readonly ports: readonly EndpointPort[] };

/** Publishes the pods that a Service selects in the one Endpoints object of its name. */
export function plan(observed: Observed): Action[] {
  if ("abandoned" in observed) return [remove(Endpoints, observed.abandoned)];
  const { service, pods, endpoints } = observed;
  const { name, namespace } = service.metadata;
  // Ready ones first, so that they survive the cut.
  const members = pods
    .flatMap((pod) => memberOf(pod, service) ?? [])
    .sort((a, b) => Number(b.isReady) - Number(a.isReady) || compareAddresses(a.address, b.address));
  const subsets = subsetsOf(members.slice(0, MAX_ADDRESSES));
  const labels = { ...inheritedLabels(service), [MANAGED_BY_LABEL]: MANAGER };
  const { [OVER_CAPACITY_ANNOTATION]: _stale, ...others } = endpoints?.metadata.annotations ?? {};
  const annotations = members.length > MAX_ADDRESSES ? { ...others, [OVER_CAPACITY_ANNOTATION]: "truncated" } : others;

  if (endpoints === undefined)
    return [create(Endpoints, { metadata: { name, namespace, labels, annotations }, subsets })];
  const { metadata } = endpoints;
  const current = [endpoints.subsets ?? [], metadata.labels, metadata.annotations ?? {}];
  if (deepEqual([subsets, labels, annotations], current)) return [];
  return [update(Endpoints, { ...endpoints, metadata: { ...metadata, labels, annotations }, subsets })];
}

function memberOf(pod: Pod, service: Service): Member | undefined {
  const { publishNotReadyAddresses = false, ports: servicePorts = [] } = service.spec;
  const ip = addressOf(pod, familiesOf(service)[0] ?? "");
  const ports = portsOf(pod, service);
  if (ip === undefined || (isBeingDeleted(pod) && !publishNotReadyAddresses)) return undefined;
  if (ports.length === 0 && servicePorts.length > 0) return undefined;
  const address = { ip, hostname: hostnameOf(pod, service), nodeName: pod.spec.nodeName, targetRef: referenceTo(pod) };
  return { address, ports, isReady: publishNotReadyAddresses || isPodReady(pod) };
}

function compareAddresses(a: EndpointAddress, b: EndpointAddress): number {
  if (a.ip !== b.ip) return a.ip < b.ip ? -1 : 1;
  return (a.targetRef?.uid ?? "") < (b.targetRef?.uid ?? "") ? -1 : 1;
}

/** One subset for each set of ports. */
function subsetsOf(members: readonly Member[]): EndpointSubset[] {
  type Subset = {
    addresses?: EndpointAddress[];
    notReadyAddresses?: EndpointAddress[];
    ports?: readonly EndpointPort[];
  };
  const subsets = new Map<string, Subset>();
  for (const { address, isReady, ports } of members) {
    const key = ports.map(portKey).join();
    const subset: Subset = subsets.get(key) ?? { ports: ports.length > 0 ? ports : undefined };
    const list = isReady ? "addresses" : "notReadyAddresses";
    subset[list] ??= [];
    subset[list].push(address);
    subsets.set(key, subset);
  }
  return [...subsets.values()];
}

export const endpointsController = defineController({
  name: "endpoint-controller",
  setUp(on, { clock, signal }) {
    const backends = watchBackends(on);
    const allEndpoints = on.primary(Endpoints);
    // Endpoints that a user wrote go when their Service does, but may also be written before it exists.
    const bereaved = new WeakSet<Endpoints>();
    backends.services.onChange((current, previous) => {
      const endpoints = previous && !current ? allEndpoints.get(keyOf(previous)) : undefined;
      if (endpoints) bereaved.add(endpoints);
    }, signal);

    return paced<Observed>(clock, (observed) => ("pods" in observed ? observed.pods.length : 0), {
      observe(key) {
        const service = backends.services.get(key);
        const endpoints = allEndpoints.get(key);
        if (service) return selectsPods(service) ? { service, pods: backends.of(service), endpoints } : undefined;
        if (endpoints === undefined || isBeingDeleted(endpoints)) return undefined;
        const isOurs = endpoints.metadata.labels?.[MANAGED_BY_LABEL] === MANAGER;
        return isOurs || bereaved.has(endpoints) ? { abandoned: endpoints } : undefined;
      },
      plan,
    });
  },
});
