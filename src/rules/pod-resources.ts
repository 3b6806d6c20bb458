import { toMillis, toUnits } from "../api/quantity.ts";
import type { Container, ContainerStatus, Pod, PodSpec } from "../api/types/core-v1.ts";
import { withWeakCache } from "../environment/bounded-map.ts";

/** Amounts by resource name: `cpu` in millicores, everything else in whole units. Zero amounts are left out. */
export type Amounts = ReadonlyMap<string, number>;
export type ResourceList = Readonly<Record<string, string>>;
export type QosClass = "Guaranteed" | "Burstable" | "BestEffort";

type Side = "requests" | "limits";

export const NO_AMOUNTS: Amounts = new Map();

// Keyed by identity, which is safe because objects are never changed.
const parsedLists = new WeakMap<ResourceList, Amounts>();
const specTotals = { requests: totalsCache("requests"), limits: totalsCache("limits") };

function totalsCache(side: Side): (spec: PodSpec) => Amounts {
  return withWeakCache(1024, (spec: PodSpec) =>
    total(spec, side, (container) => amountsOf(container.resources?.[side])),
  );
}

export function amountsOf(list: ResourceList | undefined): Amounts {
  if (list === undefined) return NO_AMOUNTS;
  const cached = parsedLists.get(list);
  if (cached) return cached;
  const amounts = new Map<string, number>();
  for (const [name, text] of Object.entries(list)) {
    const amount = parseAmount(name, text);
    if (amount !== 0) amounts.set(name, amount);
  }
  parsedLists.set(list, amounts);
  return amounts;
}

function parseAmount(name: string, text: string): number {
  return name === "cpu" ? toMillis(text) : toUnits(text);
}

function nonZeroAmount(list: ResourceList | undefined, name: string): number | undefined {
  const text = list?.[name];
  return text === undefined ? undefined : parseAmount(name, text) || undefined;
}

export function addAmounts(a: Amounts, b: Amounts): Amounts {
  return a.size === 0 ? b : combine(a, b, (x, y) => x + y);
}

export function subtractAmounts(a: Amounts, b: Amounts): Amounts {
  return combine(a, b, (x, y) => x - y);
}

export function maxAmounts(a: Amounts, b: Amounts): Amounts {
  return combine(a, b, Math.max);
}

function combine(a: Amounts, b: Amounts, operation: (x: number, y: number) => number): Amounts {
  if (b.size === 0) return a;
  const result = new Map(a);
  for (const [name, amount] of b) {
    const combined = operation(a.get(name) ?? 0, amount);
    if (combined === 0) result.delete(name);
    else result.set(name, combined);
  }
  return result;
}

/** An init container that keeps running beside the app. */
export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === "Always";
}

/** Such as `example.com/gpu`: a resource that Kubernetes counts but knows nothing about. */
export function isExtendedResource(name: string): boolean {
  return name.includes("/") && !name.includes("kubernetes.io/");
}

/** What the pod holds of its node. During a resize that is the larger of what it asks for and what it still has. */
export function podRequests(pod: Pod): Amounts {
  if (!isResizing(pod)) return specRequests(pod.spec);
  const isInfeasible = pod.status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  return total(pod.spec, "requests", (container) => {
    const wanted = amountsOf(container.resources?.requests);
    const status = statusOf(pod, container);
    if (status?.resources === undefined) return wanted;
    const held = maxAmounts(amountsOf(status.resources.requests), amountsOf(status.allocatedResources));
    return isInfeasible ? held : maxAmounts(wanted, held);
  });
}

/** What a spec asks for, whatever its pod has been given so far. */
export function specRequests(spec: PodSpec): Amounts {
  return specTotals.requests(spec);
}

/** The sum of the limits that are set. A container without one adds nothing. */
export function podLimits(pod: Pod): Amounts {
  return specTotals.limits(pod.spec);
}

/**
 * The most that the pod needs at any moment. With a sidecar of 1, then an init container of 5, then an app of 2,
 * start-up needs 1 + 5 and the rest of its life 1 + 2, so the answer is 6.
 */
function total(spec: PodSpec, side: Side, amountsFor: (container: Container) => Amounts): Amounts {
  let running = NO_AMOUNTS;
  let startUpPeak = NO_AMOUNTS;
  for (const container of spec.initContainers ?? []) {
    const together = addAmounts(running, amountsFor(container));
    if (isSidecar(container)) running = together;
    else startUpPeak = maxAmounts(startUpPeak, together);
  }
  for (const container of spec.containers) running = addAmounts(running, amountsFor(container));
  const podLevel = amountsOf(spec.resources?.[side]);
  const needed = combine(maxAmounts(running, startUpPeak), podLevel, (_, stated) => stated);
  // Overhead raises a limit, but does not make one where there is none.
  return combine(needed, amountsOf(spec.overhead), (amount, overhead) =>
    side === "limits" && amount === 0 ? 0 : amount + overhead,
  );
}

function isResizing(pod: Pod): boolean {
  const { generation = 1 } = pod.metadata;
  if (generation <= 1) return false;
  const differs = (container: Container): boolean => {
    const status = statusOf(pod, container);
    if (status?.resources === undefined) return false;
    const wanted = amountsOf(container.resources?.requests);
    const held = amountsOf(status.resources.requests);
    return wanted.get("cpu") !== held.get("cpu") || wanted.get("memory") !== held.get("memory");
  };
  return pod.spec.containers.some(differs) || (pod.spec.initContainers?.some(differs) ?? false);
}

function statusOf({ status }: Pod, container: Container): ContainerStatus | undefined {
  const isIt = ({ name }: ContainerStatus): boolean => name === container.name;
  return status?.containerStatuses?.find(isIt) ?? status?.initContainerStatuses?.find(isIt);
}

/** Only CPU and memory count. Pod-level resources, where there are any, decide alone. */
export function qosClassOf({ spec }: { readonly spec: PodSpec }): QosClass {
  const hasPodLevel = amountsOf(spec.resources?.requests).size + amountsOf(spec.resources?.limits).size > 0;
  const holders = hasPodLevel ? [spec] : [...spec.containers, ...(spec.initContainers ?? [])];
  let isAnySet = false;
  let isGuaranteed = true;
  for (const { resources } of holders) {
    for (const name of ["cpu", "memory"]) {
      const request = nonZeroAmount(resources?.requests, name);
      const limit = nonZeroAmount(resources?.limits, name);
      isAnySet ||= request !== undefined || limit !== undefined;
      isGuaranteed &&= limit !== undefined && request === limit;
    }
  }
  if (!isAnySet) return "BestEffort";
  return isGuaranteed ? "Guaranteed" : "Burstable";
}
