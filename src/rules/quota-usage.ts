/** What an object counts for in a ResourceQuota. Admission charges by these rules, and the controller recounts by them. */
import type { KubeObject } from "../api/object.ts";
import { Quantity } from "../api/quantity.ts";
import { qualifiedName, type ResourceNames } from "../api/resource-type.ts";
import { parseTimeMs } from "../api/time.ts";
import {
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type Service,
  Services,
} from "../api/types/core-v1.ts";
import { type DeviceRequest, type ResourceClaim, ResourceClaims } from "../api/types/resource-v1.ts";
import { own } from "../api/values.ts";
import { type Amounts, isExtendedResource, podLimits, podRequests } from "./pod-resources.ts";
import { isPodFinished } from "./pod-status.ts";
import { storageClassNameOf } from "./volumes.ts";

/** Amounts by the names that a quota uses, such as `requests.cpu` or `count/jobs.batch`. */
export type Usage = ReadonlyMap<string, Quantity>;

type Entry = readonly [name: string, amount: Quantity];

const COUNT_PREFIX = "count/";
const STORAGE_CLASS_INFIX = ".storageclass.storage.k8s.io/";
const DEVICE_CLASS_SUFFIX = ".deviceclass.resource.k8s.io/devices";
/** A request for all the devices of a class is charged the most that one allocation can hold. */
const ALL_DEVICES = 32;
const COMPUTE = ["cpu", "memory", "ephemeral-storage"];
/** These are also counted under their bare name. */
const CORE_COUNTS = [
  "configmaps",
  "persistentvolumeclaims",
  "replicationcontrollers",
  "resourcequotas",
  "secrets",
  "services",
];
const NEVER_COUNTED = ["events", "events.events.k8s.io", "bindings", "componentstatuses"];

function isPodAmount(name: string): boolean {
  const requested = name.replace(/^requests\./, "");
  if (COMPUTE.includes(requested) || requested.startsWith("hugepages-")) return true;
  if (requested !== name) return isExtendedResource(requested);
  return COMPUTE.includes(name.replace(/^limits\./, ""));
}

/** The resource, such as `pods` or `jobs.batch`, whose objects add up to this entry of a quota. */
export function resourceMeasuredBy(name: string): string | undefined {
  if (name.startsWith(COUNT_PREFIX)) {
    const resource = name.slice(COUNT_PREFIX.length);
    return NEVER_COUNTED.includes(resource) ? undefined : resource;
  }
  if (CORE_COUNTS.includes(name)) return name;
  if (name === "services.nodeports" || name === "services.loadbalancers") return Services.plural;
  const ofClass = name.split(STORAGE_CLASS_INFIX).at(-1);
  if (ofClass === "requests.storage" || ofClass === PersistentVolumeClaims.plural) return PersistentVolumeClaims.plural;
  if (name.endsWith(DEVICE_CLASS_SUFFIX)) return qualifiedName(ResourceClaims);
  return name === Pods.plural || isPodAmount(name) ? Pods.plural : undefined;
}

function count(name: string, number: number): Entry {
  return [name, Quantity.fromUnits(number)];
}

/** When a deleted pod stops being charged, even if its node never confirms that it has stopped. */
export function chargedUntilMs({ metadata }: KubeObject): number {
  const deletedAtMs = parseTimeMs(metadata.deletionTimestamp) ?? Number.POSITIVE_INFINITY;
  return deletedAtMs + Number(metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

/** Totals are shown as the pod writes them, so that 100M does not come back as a count of Ki. */
function quantitiesOf({ spec }: Pod, side: "requests" | "limits", amounts: Amounts): Entry[] {
  const holders = [spec, ...spec.containers, ...(spec.initContainers ?? [])];
  return [...amounts].map(([name, amount]) => {
    if (name === "cpu") return [name, Quantity.fromMillis(amount)];
    const written = holders.map(({ resources }) => own(resources?.[side], name)).find(Boolean);
    return [name, Quantity.fromUnits(amount, Quantity.parse(written ?? "0").format)];
  });
}

function podUsage(pod: Pod, nowMs: number): Entry[] {
  if (isPodFinished(pod) || nowMs >= chargedUntilMs(pod)) return [];
  const requests = quantitiesOf(pod, "requests", podRequests(pod));
  const limits = quantitiesOf(pod, "limits", podLimits(pod));
  return [
    count(Pods.plural, 1),
    ...requests.filter(([name]) => !isExtendedResource(name)),
    ...requests.map(([name, amount]): Entry => [`requests.${name}`, amount]),
    ...limits.map(([name, amount]): Entry => [`limits.${name}`, amount]),
  ];
}

function serviceUsage({ spec: { type, ports = [], allocateLoadBalancerNodePorts } }: Service): Entry[] {
  if (type !== "NodePort" && type !== "LoadBalancer") return [];
  const exposed = allocateLoadBalancerNodePorts === false ? ports.filter(({ nodePort }) => nodePort) : ports;
  return [
    count("services.nodeports", exposed.length),
    count("services.loadbalancers", type === "LoadBalancer" ? 1 : 0),
  ];
}

/** A claim that was shrunk after a failed expansion is still charged for what it was given. */
function storageUsage(claim: PersistentVolumeClaim): Entry[] {
  const requested = Quantity.parse(claim.spec.resources?.requests?.storage ?? "0");
  const allocated = Quantity.parse(claim.status?.allocatedResources?.storage ?? "0");
  const larger = allocated.compare(requested) > 0 ? allocated : requested;
  const size = Quantity.fromUnits(larger.toBigInt(), larger.format);
  const total: Entry = ["requests.storage", size];
  const className = storageClassNameOf(claim);
  if (className === "") return [total];
  const prefix = className + STORAGE_CLASS_INFIX;
  return [total, [`${prefix}requests.storage`, size], count(prefix + PersistentVolumeClaims.plural, 1)];
}

/** Any one of a request's alternatives may be chosen, so each class is charged for its largest. */
function requestUsage({ exactly, firstAvailable = [] }: DeviceRequest): Entry[] {
  const largest = new Map<string, number>();
  for (const { deviceClassName, allocationMode, count: wanted } of exactly ? [exactly] : firstAvailable) {
    const devices = allocationMode === "All" ? ALL_DEVICES : Number(wanted ?? 1);
    largest.set(deviceClassName, Math.max(devices, largest.get(deviceClassName) ?? 0));
  }
  return [...largest].map(([className, devices]) => count(className + DEVICE_CLASS_SUFFIX, devices));
}

function deviceUsage({ spec }: ResourceClaim): Entry[] {
  return spec.devices?.requests?.flatMap(requestUsage) ?? [];
}

function measuredUsage(object: KubeObject, nowMs: number): Entry[] {
  if (Pods.is(object)) return podUsage(object, nowMs);
  if (Services.is(object)) return serviceUsage(object);
  if (PersistentVolumeClaims.is(object)) return storageUsage(object);
  return ResourceClaims.is(object) ? deviceUsage(object) : [];
}

/** The sum over objects of one resource. */
export function usageOf(
  type: Pick<ResourceNames, "group" | "plural">,
  objects: readonly KubeObject[],
  nowMs: number,
): Usage {
  const resource = qualifiedName(type);
  const usage = new Map([count(COUNT_PREFIX + resource, objects.length)]);
  if (CORE_COUNTS.includes(resource)) usage.set(...count(resource, objects.length));
  for (const object of objects) {
    for (const [name, amount] of measuredUsage(object, nowMs)) usage.set(name, usage.get(name)?.add(amount) ?? amount);
  }
  return usage;
}
