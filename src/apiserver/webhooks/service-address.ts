/** Where the API server finds a Service. It dials an endpoint itself, so it needs no route to cluster IPs. */
import { Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import { randomBelow } from "../../environment/random.ts";
import type { ServerContext } from "../context.ts";
import { isLinkLocal } from "../streams/addresses.ts";

export type ServiceTarget = { readonly namespace: string; readonly name: string; readonly port?: number };
export type Address = { readonly host: string; readonly port: number };

/** `reason` is the one that an APIService's condition gives. */
export type Unreachable = {
  readonly reason: "ServiceNotFound" | "ServicePortError" | "EndpointsNotFound" | "MissingEndpoints";
  readonly message: string;
};

export const DEFAULT_SERVICE_PORT = 443;

/** The name that the certificate of a server behind this Service must carry. */
export function serviceDnsName({ namespace, name }: ServiceTarget): string {
  return `${name}.${namespace}.svc`;
}

/** One of the Service's ready endpoints, chosen at random, or its external name. */
export function locateService({ reader, random }: ServerContext, target: ServiceTarget): Address | Unreachable {
  const { namespace, name, port = DEFAULT_SERVICE_PORT } = target;
  const spec = reader.get(Services, { namespace, name })?.spec;
  if (spec === undefined) return { reason: "ServiceNotFound", message: `service "${name}" not found` };
  if (spec.type === "ExternalName") return { host: spec.externalName ?? "", port };

  const servicePort = spec.ports?.find((each) => each.port === port && each.protocol === "TCP");
  if (servicePort === undefined) {
    return { reason: "ServicePortError", message: `no service port ${port} found for service "${name}"` };
  }
  const slices = reader
    .list(EndpointSlices, namespace)
    .filter(({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === name);
  const addresses = slices.flatMap(({ ports, endpoints }) => {
    const number = ports?.find((each) => (each.name ?? "") === (servicePort.name ?? ""))?.port;
    return (endpoints ?? []).flatMap(({ addresses, conditions }) => {
      const host = addresses?.[0];
      return number && host && conditions?.ready !== false ? [{ host, port: number }] : [];
    });
  });
  const address = addresses[randomBelow(random, addresses.length)];
  if (address !== undefined && !isLinkLocal(address.host)) return address;
  const reason = slices.length === 0 ? "EndpointsNotFound" : "MissingEndpoints";
  return { reason, message: `no endpoints available for service "${name}"` };
}
