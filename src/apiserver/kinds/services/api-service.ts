/** The `kubernetes` Service, through which pods reach this server. */

import { parseIp } from "../../../api/ip.ts";
import { type KubeObject, keyOfRef } from "../../../api/object.ts";
import { Endpoints, Services } from "../../../api/types/core-v1.ts";
import { EndpointSlices } from "../../../api/types/discovery-v1.ts";
import { ServiceCIDRs } from "../../../api/types/networking-v1.ts";
import type { ServerContext } from "../../context.ts";
import { isLoopbackCluster } from "../network/addresses.ts";
import { type Standing, standing } from "../standing.ts";
import { apiServiceIp, DEFAULT_SERVICE_CIDR } from "./cluster-ips.ts";

const API_SERVICE = { namespace: "default", name: "kubernetes" };

/** This server's advertised address may be loopback in any cluster, so its own Service is an exception too. */
export function mayHaveLoopbackEndpoints({ metadata }: KubeObject, { settings }: ServerContext): boolean {
  return isLoopbackCluster(settings) || keyOfRef(metadata) === keyOfRef(API_SERVICE);
}

export function apiServiceObjects(server: ServerContext): Standing[] {
  const { serviceCidr, advertised } = server.settings;
  const port = { name: "https", port: advertised.port, protocol: "TCP" };
  const servicePorts = [{ ...port, port: 443, targetPort: advertised.port }];
  const subsets = [{ addresses: [{ ip: advertised.address }], ports: [port] }];
  const slice = { endpoints: [{ addresses: [advertised.address], conditions: { ready: true } }], ports: [port] };
  return [
    standing(ServiceCIDRs, { metadata: { name: DEFAULT_SERVICE_CIDR }, spec: { cidrs: [serviceCidr] } }),
    standing(
      Services,
      {
        metadata: { ...API_SERVICE, labels: { component: "apiserver", provider: "kubernetes" } },
        spec: { clusterIP: apiServiceIp(server), ports: servicePorts },
      },
      (service) => ({
        ...service,
        spec: { ...service.spec, ports: service.spec.ports?.map((old) => ({ ...old, targetPort: advertised.port })) },
      }),
    ),
    standing(
      Endpoints,
      { metadata: { ...API_SERVICE, labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } }, subsets },
      (endpoints) => ({ ...endpoints, subsets }),
    ),
    standing(
      EndpointSlices,
      {
        metadata: { ...API_SERVICE, labels: { "kubernetes.io/service-name": API_SERVICE.name } },
        addressType: parseIp(advertised.address)?.family ?? "IPv4",
        ...slice,
      },
      (current) => ({ ...current, ...slice }),
    ),
  ];
}
