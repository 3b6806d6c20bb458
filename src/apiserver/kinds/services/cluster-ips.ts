/** A cluster IP is taken by creating the IPAddress of that name, in the same write as its Service. */
import { internalError, invalidObject } from "../../../api/errors.ts";
import { invalid } from "../../../api/field-errors.ts";
import { addressAt, type Cidr, expectCidr, formatCidr, formatIp, type Ip, parseIp, sizeOf } from "../../../api/ip.ts";
import { isBeingDeleted } from "../../../api/object.ts";
import { type Service, Services } from "../../../api/types/core-v1.ts";
import { IPAddresses, type ServiceCIDR, ServiceCIDRs } from "../../../api/types/networking-v1.ts";
import type { ServerContext, WriteContext } from "../../context.ts";
import { findFreeSlot } from "./free-slot.ts";

export const DEFAULT_SERVICE_CIDR = "kubernetes";

const LARGEST_RESERVE = 256;
const ADDRESS_LABELS = {
  "ipaddress.kubernetes.io/ip-family": "IPv4",
  "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io",
};

/** The address of the `kubernetes` Service. */
export function apiServiceIp({ settings }: ServerContext): string {
  return formatIp(addressAt(expectCidr(settings.serviceCidr), 1));
}

function isUsable(range: ServiceCIDR): boolean {
  const ready = range.status?.conditions?.find(({ type }) => type === "Ready");
  return !isBeingDeleted(range) && ready?.status !== "False";
}

/** The range of the settings, then those that were added as ServiceCIDRs. */
function rangesOf({ settings, reader }: ServerContext): Cidr[] {
  const added = reader
    .list(ServiceCIDRs)
    .filter((range) => range.metadata.name !== DEFAULT_SERVICE_CIDR && isUsable(range));
  const texts = [settings.serviceCidr, ...added.flatMap(({ spec }) => spec.cidrs ?? [])];
  return texts.map(expectCidr).filter(({ address }) => address.family === "IPv4");
}

/** A range's network and broadcast addresses are never given out. */
function offers(range: Cidr, ip: Ip): boolean {
  const offset = ip.value - addressAt(range, 0).value;
  return ip.family === range.address.family && offset > 0n && offset < sizeOf(range) - 1n;
}

function freeAddress({ server, transaction }: WriteContext): string {
  const ranges = rangesOf(server);
  const apiAddress = apiServiceIp(server);
  for (const range of ranges) {
    const size = Number(sizeOf(range));
    const nameOf = (slot: number): string => formatIp(addressAt(range, slot + 1));
    const isFree = (slot: number): boolean =>
      nameOf(slot) !== apiAddress && !transaction.peek(IPAddresses, { name: nameOf(slot) });
    const slots = { count: Math.max(size - 2, 0), reserve: Math.min(size / 16, LARGEST_RESERVE), isFree };
    const slot = findFreeSlot(slots, server.random);
    if (slot !== undefined) return nameOf(slot);
  }
  const full = ranges.map(formatCidr).join(", ");
  throw internalError(`failed to allocate a serviceIP: range is full (${full}); delete a Service or add a ServiceCIDR`);
}

function requestedAddress({ metadata, spec }: Service, ip: Ip, { server, transaction }: WriteContext): string {
  const name = formatIp(ip);
  const refuse = (why: string): Error =>
    invalidObject(Services, metadata.name, [
      invalid("spec.clusterIPs", spec.clusterIPs, `failed to allocate IP ${name}: ${why}`),
    ]);
  const ranges = rangesOf(server);
  if (!ranges.some((range) => offers(range, ip))) {
    const valid = ranges.map(formatCidr).join(", ");
    throw refuse(`the provided IP (${name}) is not in the valid range. The range of valid IPs is ${valid}`);
  }
  if (transaction.peek(IPAddresses, { name })) throw refuse("provided IP is already allocated");
  return name;
}

/** Takes the address that the Service asks for, or else any, and returns it. */
export function takeClusterIp(service: Service, context: WriteContext): string {
  const requested = parseIp(service.spec.clusterIP ?? "");
  const address = requested ? requestedAddress(service, requested, context) : freeAddress(context);
  const { namespace, name } = service.metadata;
  context.transaction.put(IPAddresses, {
    metadata: { name: address, labels: ADDRESS_LABELS },
    spec: { parentRef: { resource: Services.plural, namespace, name } },
  });
  return address;
}

export function releaseClusterIp({ metadata, spec }: Service, { transaction }: WriteContext): void {
  const ip = parseIp(spec.clusterIP ?? "");
  if (ip === undefined) return;
  const ref = { name: formatIp(ip) };
  // Someone may have deleted the IPAddress, and another Service may have taken it since.
  const holder = transaction.peek(IPAddresses, ref)?.spec.parentRef;
  if (holder?.name === metadata.name && holder.namespace === metadata.namespace) transaction.remove(IPAddresses, ref);
}
