/** The `kubernetes` Service, through which pods reach the API. */

import { parseIp } from "../../../api/ip.ts";
import { type KubeObject, keyOfRef } from "../../../api/object.ts";
import { type EndpointSubset, Endpoints, Services } from "../../../api/types/core-v1.ts";
import { type EndpointSlice, EndpointSlices } from "../../../api/types/discovery-v1.ts";
import { ServiceCIDRs } from "../../../api/types/networking-v1.ts";
import type { ServerContext } from "../../context.ts";
import type { PartFactory } from "../../part.ts";
import { isLoopbackCluster } from "../network/addresses.ts";
import { type Standing, standing } from "../standing.ts";
import { apiServiceIp, DEFAULT_SERVICE_CIDR } from "./cluster-ips.ts";
import { apiEndpoints, stayPresent } from "./servers.ts";

const API_SERVICE = { namespace: "default", name: "kubernetes" };

/** This server's advertised address may be loopback in any cluster, so its own Service is an exception too. */
export function mayHaveLoopbackEndpoints({ metadata }: KubeObject, { settings }: ServerContext): boolean {
  return isLoopbackCluster(settings) || keyOfRef(metadata) === keyOfRef(API_SERVICE);
}

const HTTPS = { name: "https", protocol: "TCP" };

function subsetsOf(server: ServerContext): EndpointSubset[] {
  const { addresses, port } = apiEndpoints(server);
  return [{ addresses: addresses.map((ip) => ({ ip })), ports: [{ ...HTTPS, port }] }];
}

function sliceOf(server: ServerContext): Pick<EndpointSlice, "endpoints" | "ports"> {
  const { addresses, port } = apiEndpoints(server);
  const endpoints = addresses.map((address) => ({ addresses: [address], conditions: { ready: true } }));
  return { endpoints, ports: [{ ...HTTPS, port }] };
}

export function apiServiceObjects(server: ServerContext): Standing[] {
  const { serviceCidr, advertised } = server.settings;
  const servicePorts = [{ ...HTTPS, port: 443, targetPort: apiEndpoints(server).port }];
  return [
    standing(ServiceCIDRs, { metadata: { name: DEFAULT_SERVICE_CIDR }, spec: { cidrs: [serviceCidr] } }),
    standing(
      Services,
      {
        metadata: { ...API_SERVICE, labels: { component: "apiserver", provider: "kubernetes" } },
        spec: { clusterIP: apiServiceIp(server), ports: servicePorts },
      },
      (service) => {
        const ports = service.spec.ports?.map((old) => ({ ...old, targetPort: apiEndpoints(server).port }));
        return { ...service, spec: { ...service.spec, ports } };
      },
    ),
    standing(
      Endpoints,
      {
        metadata: { ...API_SERVICE, labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } },
        subsets: subsetsOf(server),
      },
      (endpoints) => ({ ...endpoints, subsets: subsetsOf(server) }),
    ),
    standing(
      EndpointSlices,
      {
        metadata: { ...API_SERVICE, labels: { "kubernetes.io/service-name": API_SERVICE.name } },
        addressType: parseIp(advertised.address)?.family ?? "IPv4",
        ...sliceOf(server),
      },
      (current) => ({ ...current, ...sliceOf(server) }),
    ),
  ];
}

/** For a server that shares its store: the Service then leads to every server that is running. */
export const sharedApiServicePart: PartFactory = (server) => ({
  run: () => stayPresent(server, () => apiServiceObjects(server)),
});
