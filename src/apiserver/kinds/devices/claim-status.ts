import { invalid } from "../../../api/field-errors.ts";
import { formatIp, parseCidr } from "../../../api/ip.ts";
import { dnsLabelProblems } from "../../../api/names.ts";
import { isBeingDeleted } from "../../../api/object.ts";
import type {
  AllocatedDeviceStatus,
  AllocationResult,
  DeviceClaim,
  NetworkDeviceData,
  ResourceClaim,
} from "../../../api/types/resource-v1.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { bounded } from "../shapes.ts";
import {
  disallowedIf,
  type FieldErrors,
  invalidIf,
  optional,
  present,
  requiredOneOf,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { atMostBytes, validateConditions } from "../validation/metadata.ts";
import { validateNodeSelector } from "../validation/node-selector.ts";
import { atMost, distinct, validateOpaqueData, validatePoolName } from "./limits.ts";
import { MAX_ITEMS, validateConfiguration, validateRequestReference, validateRequestReferences } from "./requests.ts";

const MAX_CONSUMERS = 256;
const MAX_CONDITIONS = 8;
const MAX_ADDRESSES = 16;
const MAX_INTERFACE_BYTES = 256;
const MAX_HARDWARE_ADDRESS_BYTES = 128;

type DeviceId = { readonly driver: string; readonly pool: string; readonly device: string };

function idOf({ driver, pool, device }: DeviceId): string {
  return `${driver}/${pool}/${device}`;
}

function validateId(path: string, { driver, pool, device }: DeviceId): FieldErrors {
  return [
    ...validateCsiDriverName(`${path}.driver`, driver),
    ...validatePoolName(`${path}.pool`, pool),
    ...wellFormed(`${path}.device`, device, dnsLabelProblems),
  ];
}

/** Shared capacity and binding conditions are off by default. */
export function withoutDisabledStatus(claim: ResourceClaim): ResourceClaim {
  const { allocation, devices } = claim.status ?? {};
  const results = allocation?.devices?.results?.map(({ request, driver, pool, device, adminAccess, tolerations }) => ({
    request,
    driver,
    pool,
    device,
    adminAccess,
    tolerations,
  }));
  const status = {
    ...claim.status,
    allocation: allocation && { devices: { ...allocation.devices, results }, nodeSelector: allocation.nodeSelector },
    devices: devices?.map((device) => ({ ...device, shareID: undefined })),
  };
  return { ...claim, status };
}

/** A driver's report on a device goes when the device is given back. */
export function withoutDeallocated(claim: ResourceClaim, previous: ResourceClaim | undefined): ResourceClaim {
  const [now, before] = [allocatedIds(claim), allocatedIds(previous)];
  const devices = claim.status?.devices?.filter((device) => now.has(idOf(device)) || !before.has(idOf(device)));
  return { ...claim, status: { ...claim.status, devices: devices?.length ? devices : undefined } };
}

function allocatedIds(claim: ResourceClaim | undefined): Set<string> {
  return new Set(claim?.status?.allocation?.devices?.results?.map(idOf));
}

function validateAllocation(
  path: string,
  { devices, nodeSelector }: AllocationResult,
  claim: DeviceClaim | undefined,
): FieldErrors {
  return [
    ...atMost(`${path}.devices.results`, devices?.results, MAX_ITEMS, (resultPath, result) => [
      ...validateRequestReference(`${resultPath}.request`, result.request, claim),
      ...validateId(resultPath, result),
    ]),
    // Configuration comes from the class and from the claim.
    ...atMost(`${path}.devices.config`, devices?.config, 2 * MAX_ITEMS, (configPath, config) => [
      ...requiredOneOf(`${configPath}.source`, config.source, ["FromClaim", "FromClass"]),
      ...validateRequestReferences(`${configPath}.requests`, config.requests, claim),
      ...validateConfiguration(configPath, config),
    ]),
    ...optional(`${path}.nodeSelector`, nodeSelector, validateNodeSelector),
  ];
}

function validateInterfaceAddress(path: string, text: string): FieldErrors {
  const cidr = parseCidr(text);
  if (cidr && `${formatIp(cidr.address)}/${cidr.prefixLength}` === text) return VALID;
  return [invalid(path, text, "must be a canonical address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)")];
}

function validateNetworkData(path: string, { interfaceName, hardwareAddress, ips }: NetworkDeviceData): FieldErrors {
  return [
    ...atMostBytes(`${path}.interfaceName`, interfaceName, MAX_INTERFACE_BYTES),
    ...atMostBytes(`${path}.hardwareAddress`, hardwareAddress, MAX_HARDWARE_ADDRESS_BYTES),
    ...distinct(`${path}.ips`, ips, { max: MAX_ADDRESSES, keyOf: (ip) => ip }, validateInterfaceAddress),
  ];
}

function validateReport(path: string, report: AllocatedDeviceStatus, allocated: ReadonlySet<string>): FieldErrors {
  return [
    ...validateId(path, report),
    ...invalidIf(!allocated.has(idOf(report)), path, idOf(report), "must be an allocated device in the claim"),
    ...bounded(`${path}.conditions`, report.conditions, MAX_CONDITIONS, () => VALID),
    ...validateConditions(`${path}.conditions`, report.conditions ?? undefined),
    ...optional(`${path}.data`, report.data, validateOpaqueData),
    ...optional(`${path}.networkData`, report.networkData, validateNetworkData),
  ];
}

function validateConsumers(claim: ResourceClaim, previous: ResourceClaim | undefined): FieldErrors {
  const path = "status.reservedFor";
  const { allocation, reservedFor = [] } = claim.status ?? {};
  const known = new Set(previous?.status?.reservedFor?.map(({ uid }) => uid));
  const joinsTooLate = isBeingDeleted(claim) && reservedFor.some(({ uid }) => !known.has(uid));
  return [
    ...distinct(
      path,
      reservedFor,
      { max: MAX_CONSUMERS, keyOf: ({ uid }) => uid, suffix: ".uid" },
      (consumerPath, consumer) =>
        (["resource", "name", "uid"] as const).flatMap((field) => present(`${consumerPath}.${field}`, consumer[field])),
    ),
    ...disallowedIf(reservedFor.length > 0 && !allocation, path, "may not be specified when `allocated` is not set"),
    ...disallowedIf(joinsTooLate, path, "new entries may not be added while `deletionTimestamp` is set"),
  ];
}

export function validateClaimStatus(claim: ResourceClaim, previous: ResourceClaim | undefined): FieldErrors {
  const { allocation, devices } = claim.status ?? {};
  const before = previous?.status?.allocation;
  const allocated = allocatedIds(claim);
  return [
    ...validateConsumers(claim, previous),
    ...distinct(
      "status.devices",
      devices,
      { max: Number.POSITIVE_INFINITY, keyOf: idOf, suffix: ".deviceID" },
      (path, report) => validateReport(path, report, allocated),
    ),
    ...optional("status.allocation", allocation, (path, result) =>
      before ? unchanged(path, result, before) : validateAllocation(path, result, claim.spec.devices),
    ),
  ];
}
