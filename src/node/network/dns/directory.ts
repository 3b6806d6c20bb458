import { keyOf, keyOfRef } from "../../../api/object.ts";
import { type Service, Services } from "../../../api/types/core-v1.ts";
import { type EndpointSlice, EndpointSlices } from "../../../api/types/discovery-v1.ts";
import type { Indexer } from "../../../reconcile/indexes.ts";
import type { Informers } from "../../../reconcile/informers.ts";
import { byService } from "../service-ports.ts";
import type { Directory } from "./records.ts";

const byClusterIp: Indexer<Service> = ({ spec }) => spec.clusterIPs ?? [];
const byEndpointAddress: Indexer<EndpointSlice> = ({ endpoints }) =>
  (endpoints ?? []).flatMap(({ addresses }) => addresses);

/** Answers come straight from the informers, so there is no second copy to fall behind. */
export function directoryOf(informers: Informers): Directory {
  const services = informers.of(Services);
  const slices = informers.of(EndpointSlices);
  return {
    service: (namespace, name) => services.get(keyOfRef({ namespace, name })),
    slicesOf: (service) => slices.index(byService).get(keyOf(service)),
    hasServicesIn: (namespace) => services.inNamespace(namespace).length > 0,
    servicesAt: (address) => services.index(byClusterIp).get(address),
    servicesBehind: (address) =>
      slices
        .index(byEndpointAddress)
        .get(address)
        .flatMap(byService)
        .flatMap((key) => services.get(key) ?? []),
  };
}
