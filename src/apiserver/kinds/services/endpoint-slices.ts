import { parseIp } from "../../../api/ip.ts";
import {
  dnsLabelProblems,
  dnsSubdomainProblems,
  labelValueProblems,
  qualifiedNameProblems,
} from "../../../api/names.ts";
import {
  type Endpoint,
  type EndpointPort,
  type EndpointSlice,
  EndpointSlices,
} from "../../../api/types/discovery-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import type { RequestContext } from "../../context.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { abridged, UNSET } from "../cells.ts";
import { canonicalIpProblems, ipWarnings, legacyIp, PROTOCOLS, routableIp } from "../network/addresses.ts";
import { bounded, validateDomainName } from "../shapes.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  present,
  requiredOneOf,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { mayHaveLoopbackEndpoints } from "./api-service.ts";

const MAX_ENDPOINTS = 1000;
const MAX_ADDRESSES = 100;
const MAX_PORTS = 20_000;
const MAX_HINTS = 8;
const CONTROLLERS = ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

type AddressCheck = (path: string, address: string) => FieldErrors;

function withPortDefaults(slice: EndpointSlice): EndpointSlice {
  const { ports } = slice;
  if (!ports?.some(({ name, protocol }) => name === undefined || protocol === undefined)) return slice;
  return {
    ...slice,
    ports: ports.map((port) => ({ ...port, name: port.name ?? "", protocol: port.protocol ?? "TCP" })),
  };
}

/** Only the beta API, which is gone, could write a topology. */
function withoutTopology(slice: EndpointSlice): EndpointSlice {
  if (!slice.endpoints?.some(({ deprecatedTopology }) => deprecatedTopology)) return slice;
  return { ...slice, endpoints: slice.endpoints.map(({ deprecatedTopology: _, ...endpoint }) => endpoint) };
}

function addressCheckFor(addressType: string, allowsLoopback: boolean): AddressCheck {
  if (addressType === "FQDN") return validateDomainName;
  if (addressType !== "IPv4" && addressType !== "IPv6") return () => VALID;
  return (path, address) => {
    // IPv6 came after the rule that addresses are canonical; IPv4 is older.
    const malformed = addressType === "IPv6" ? wellFormed(path, address, canonicalIpProblems) : legacyIp(path, address);
    if (malformed.length > 0) return malformed;
    const isOtherFamily = parseIp(address)?.family !== addressType;
    return [
      ...invalidIf(isOtherFamily, path.replace(/\[\d+\]$/, ""), address, `must be an ${addressType} address`),
      ...routableIp(path, address, allowsLoopback),
    ];
  };
}

function validateHints(
  path: string,
  hints: readonly { readonly name: string }[] | undefined,
  problemsOf: (name: string) => readonly string[],
): FieldErrors {
  return bounded(path, hints, MAX_HINTS, () => [
    ...duplicates(path, hints, ({ name }) => name, ".name"),
    ...each(path, hints, (hintPath, { name }) => wellFormed(`${hintPath}.name`, name, problemsOf)),
  ]);
}

function validateEndpoint(path: string, endpoint: Endpoint, checkAddress: AddressCheck): FieldErrors {
  const { addresses, hints } = endpoint;
  const addressesPath = `${path}.addresses`;
  return [
    ...present(addressesPath, addresses, "must contain at least 1 address"),
    ...bounded(addressesPath, addresses, MAX_ADDRESSES, () => each(addressesPath, addresses, checkAddress)),
    ...wellFormed(`${path}.nodeName`, endpoint.nodeName, dnsSubdomainProblems),
    ...wellFormed(`${path}.hostname`, endpoint.hostname, dnsLabelProblems),
    ...validateHints(`${path}.hints.forZones`, hints?.forZones, labelValueProblems),
    ...validateHints(`${path}.hints.forNodes`, hints?.forNodes, dnsSubdomainProblems),
  ];
}

function validatePort(path: string, { name, protocol, appProtocol }: EndpointPort): FieldErrors {
  return [
    ...wellFormed(`${path}.name`, name || undefined, dnsLabelProblems),
    ...oneOf(`${path}.protocol`, protocol, PROTOCOLS),
    ...wellFormed(`${path}.appProtocol`, appProtocol, qualifiedNameProblems),
  ];
}

function validate(slice: EndpointSlice, previous: EndpointSlice | undefined, { server }: RequestContext): FieldErrors {
  const { addressType, endpoints, ports } = slice;
  const checkAddress = addressCheckFor(addressType, mayHaveLoopbackEndpoints(slice, server));
  return [
    ...requiredOneOf("addressType", addressType, ["FQDN", "IPv4", "IPv6"]),
    ...(previous ? unchanged("addressType", addressType, previous.addressType) : VALID),
    ...bounded("endpoints", deepEqual(endpoints, previous?.endpoints) ? undefined : endpoints, MAX_ENDPOINTS, () =>
      each("endpoints", endpoints, (path, endpoint) => validateEndpoint(path, endpoint, checkAddress)),
    ),
    ...bounded("ports", ports, MAX_PORTS, () => [
      ...each("ports", ports, validatePort),
      ...duplicates("ports", ports, ({ name }) => name, ".name"),
    ]),
  ];
}

function warnings({ metadata, addressType, endpoints }: EndpointSlice, previous: EndpointSlice | undefined): string[] {
  if (addressType === "FQDN") return previous ? [] : ["spec.addressType: FQDN endpoints are deprecated"];
  if (CONTROLLERS.includes(metadata.labels?.["endpointslice.kubernetes.io/managed-by"] ?? "")) return [];
  return (endpoints ?? []).flatMap(({ addresses }, endpointIndex) =>
    addresses.flatMap((ip, index) => ipWarnings(`endpoints[${endpointIndex}].addresses[${index}]`, ip)),
  );
}

function describePort({ port, name }: EndpointPort): string {
  return String(port ?? name ?? "*");
}

export const endpointSlices: Resource = defineResource<EndpointSlice>({
  type: EndpointSlices,
  defaults: withPortDefaults,
  prepare: withoutTopology,
  isNewGeneration: (slice, previous) =>
    !deepEqual({ ...slice, metadata: slice.metadata.labels }, { ...previous, metadata: previous.metadata.labels }),
  validate,
  warnings,
  columns: [
    nameColumn,
    { name: "AddressType", description: "IPv4, IPv6 or FQDN.", cell: ({ addressType }) => addressType },
    {
      name: "Ports",
      description: "The ports on which every endpoint listens.",
      cell: ({ ports }) => abridged(ports?.map(describePort) ?? []) || UNSET,
    },
    {
      name: "Endpoints",
      description: "The addresses of the endpoints, ready or not.",
      cell: ({ endpoints }) => abridged(endpoints?.flatMap(({ addresses }) => addresses) ?? []) || UNSET,
    },
    ageColumn,
  ],
});
