import { isBeingDeleted } from "../../api/object.ts";
import {
  type EndpointAddress,
  type EndpointSubset,
  Endpoints,
  type Service,
  Services,
} from "../../api/types/core-v1.ts";
import { type EndpointSlice, EndpointSlices } from "../../api/types/discovery-v1.ts";
import { type Action, remove } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { familyOf, selectsPods } from "./backends.ts";
import { type Content, planSlices, watchSlices } from "./packing.ts";

const MANAGER = "endpointslicemirroring-controller.k8s.io";
const MAX_PER_SUBSET = 1000;
const UNMIRRORED_ANNOTATIONS = [
  "endpoints.kubernetes.io/last-change-trigger-time",
  "kubectl.kubernetes.io/last-applied-configuration",
];

export type Observed = {
  readonly service: Service | undefined;
  readonly endpoints: Endpoints | undefined;
  readonly slices: readonly EndpointSlice[];
};

/** Copies the Endpoints that a user wrote for a Service without a selector into slices, which is all that proxies read. */
export function plan({ service, endpoints, slices }: Observed): Action[] {
  const isSelectorless = service !== undefined && !selectsPods(service) && service.spec.type !== "ExternalName";
  if (!isSelectorless || endpoints === undefined || !wantsMirroring(endpoints)) {
    return slices.filter((slice) => !isBeingDeleted(slice)).map((slice) => remove(EndpointSlices, slice));
  }
  const { labels, annotations = {} } = endpoints.metadata;
  const mirrored = Object.entries(annotations).filter(([key]) => !UNMIRRORED_ANNOTATIONS.includes(key));
  const contents = (endpoints.subsets ?? []).flatMap(contentsOf);
  const description = { owner: endpoints, manager: MANAGER, labels, annotations: Object.fromEntries(mirrored) };
  return planSlices({ ...description, contents, maxPerSlice: MAX_PER_SUBSET }, slices);
}

function wantsMirroring(endpoints: Endpoints): boolean {
  const { labels, annotations } = endpoints.metadata;
  const isLock = annotations?.["control-plane.alpha.kubernetes.io/leader"] !== undefined;
  return labels?.["endpointslice.kubernetes.io/skip-mirror"] !== "true" && !isLock && !isBeingDeleted(endpoints);
}

function contentsOf({ addresses = [], notReadyAddresses = [], ports = [] }: EndpointSubset): Content[] {
  const named = ports.map((port) => ({ ...port, name: port.name ?? "" }));
  const contentOf = ({ ip, hostname, nodeName, targetRef }: EndpointAddress, ready: boolean): Content => ({
    addressType: familyOf(ip),
    ports: named,
    endpoints: [{ addresses: [ip], conditions: { ready }, hostname, nodeName, targetRef }],
  });
  return [
    ...addresses.map((address) => contentOf(address, true)),
    ...notReadyAddresses.map((address) => contentOf(address, false)),
  ].slice(0, MAX_PER_SUBSET);
}

export const mirroringController = defineController<Observed>({
  name: "endpointslicemirroring-controller",
  setUp(on) {
    const services = on.primary(Services);
    const endpoints = on.primary(Endpoints);
    const slicesOf = watchSlices(on, MANAGER);
    return {
      observe: (key) => ({ service: services.get(key), endpoints: endpoints.get(key), slices: slicesOf(key) }),
      plan,
    };
  },
});
