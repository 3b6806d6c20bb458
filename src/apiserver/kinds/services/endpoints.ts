import { joinHostPort } from "../../../api/ip.ts";
import { dnsLabelProblems, dnsSubdomainProblems, qualifiedNameProblems } from "../../../api/names.ts";
import { type EndpointAddress, type EndpointPort, type EndpointSubset, Endpoints } from "../../../api/types/core-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { abridged, NONE } from "../cells.ts";
import { ipWarnings, PROTOCOLS, routableIp } from "../network/addresses.ts";
import { each, type FieldErrors, oneOf, portNumber, requiredIf, wellFormed } from "../validation/fields.ts";
import { mayHaveLoopbackEndpoints } from "./api-service.ts";

const ADDRESS_LISTS = ["addresses", "notReadyAddresses"] as const;

function withProtocols(endpoints: Endpoints): Endpoints {
  const { subsets } = endpoints;
  if (!subsets?.some(({ ports }) => ports?.some(({ protocol }) => !protocol))) return endpoints;
  const withProtocol = (port: EndpointPort): EndpointPort => ({ ...port, protocol: port.protocol ?? "TCP" });
  return { ...endpoints, subsets: subsets.map((subset) => ({ ...subset, ports: subset.ports?.map(withProtocol) })) };
}

function validateAddress(
  path: string,
  { ip, hostname, nodeName }: EndpointAddress,
  allowsLoopback: boolean,
): FieldErrors {
  return [
    ...routableIp(`${path}.ip`, ip, allowsLoopback),
    ...wellFormed(`${path}.hostname`, hostname, dnsLabelProblems),
    ...wellFormed(`${path}.nodeName`, nodeName, dnsSubdomainProblems),
  ];
}

function validateSubset(path: string, subset: EndpointSubset, allowsLoopback: boolean): FieldErrors {
  const { addresses, notReadyAddresses, ports = [] } = subset;
  return [
    ...requiredIf(!addresses && !notReadyAddresses, path, "must specify `addresses` or `notReadyAddresses`"),
    ...ADDRESS_LISTS.flatMap((list) =>
      each(`${path}.${list}`, subset[list], (itemPath, address) => validateAddress(itemPath, address, allowsLoopback)),
    ),
    ...each(`${path}.ports`, ports, (portPath, { name, port, protocol, appProtocol }) => [
      ...requiredIf(ports.length > 1 && !name, `${portPath}.name`),
      ...wellFormed(`${portPath}.name`, name, dnsLabelProblems),
      ...portNumber(`${portPath}.port`, port),
      ...oneOf(`${portPath}.protocol`, protocol, PROTOCOLS),
      ...wellFormed(`${portPath}.appProtocol`, appProtocol, qualifiedNameProblems),
    ]),
  ];
}

function warnings({ metadata, subsets = [] }: Endpoints): string[] {
  if (metadata.labels?.["endpoints.kubernetes.io/managed-by"] === "endpoint-controller") return [];
  return subsets.flatMap((subset, subsetIndex) =>
    ADDRESS_LISTS.flatMap((list) =>
      (subset[list] ?? []).flatMap(({ ip }, index) => ipWarnings(`subsets[${subsetIndex}].${list}[${index}].ip`, ip)),
    ),
  );
}

function targetsOf({ addresses = [], ports }: EndpointSubset): string[] {
  if (ports === undefined) return addresses.map(({ ip }) => ip);
  return ports.flatMap(({ port }) => addresses.map(({ ip }) => joinHostPort(ip, port)));
}

export const endpoints: Resource = defineResource<Endpoints>({
  type: Endpoints,
  deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
  createsOnUpdate: true,
  defaults: withProtocols,
  validate(object, _, { server }) {
    const allowsLoopback = mayHaveLoopbackEndpoints(object, server);
    return each("subsets", object.subsets, (path, subset) => validateSubset(path, subset, allowsLoopback));
  },
  warnings,
  columns: [
    nameColumn,
    {
      name: "Endpoints",
      description: "The addresses that are ready, each with its port.",
      cell: ({ subsets }) => (subsets ? abridged(subsets.flatMap(targetsOf)) : NONE),
    },
    ageColumn,
  ],
});
