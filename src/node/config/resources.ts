import type { Pod, ResourceRequirements } from "../../api/types/core-v1.ts";
import { amountsOf, podLimits, qosClassOf, specRequests } from "../../rules/pod-resources.ts";
import { isCritical } from "../admission/preemption.ts";
import type { Resources } from "../runtimes/runtime.ts";

const OOM_SCORES = { guaranteed: -997, leastBurstable: 3, mostBurstable: 999, bestEffort: 1000 };

/** A container without a limit of its own is held to its pod's. */
export function resourcesOf(own: ResourceRequirements | undefined, podLevel?: ResourceRequirements): Resources {
  const requests = amountsOf(own?.requests);
  const limitOf = (name: string): number | undefined =>
    amountsOf(own?.limits).get(name) ?? amountsOf(podLevel?.limits).get(name);
  return {
    cpuRequestMillicores: requests.get("cpu"),
    cpuLimitMillicores: limitOf("cpu"),
    memoryRequestBytes: requests.get("memory"),
    memoryLimitBytes: limitOf("memory"),
  };
}

/** The pod as a whole has a limit only if it states one, or if each of its containers does. */
export function podResourcesOf(pod: Pod): Resources {
  const { containers, initContainers = [], resources } = pod.spec;
  const limitOf = (name: string): number | undefined => {
    const isLimited = (holder: ResourceRequirements | undefined): boolean => amountsOf(holder?.limits).has(name);
    const areAllLimited = [...initContainers, ...containers].every((container) => isLimited(container.resources));
    return isLimited(resources) || areAllLimited ? podLimits(pod).get(name) : undefined;
  };
  return {
    cpuRequestMillicores: specRequests(pod.spec).get("cpu"),
    cpuLimitMillicores: limitOf("cpu"),
    memoryRequestBytes: specRequests(pod.spec).get("memory"),
    memoryLimitBytes: limitOf("memory"),
  };
}

/** The new requests, with limits that neither the old size nor the new one exceeds. */
export function roomForBoth(before: Resources, after: Resources): Resources {
  const larger = (a: number | undefined, b: number | undefined): number | undefined =>
    a === undefined || b === undefined ? undefined : Math.max(a, b);
  return {
    ...after,
    cpuLimitMillicores: larger(before.cpuLimitMillicores, after.cpuLimitMillicores),
    memoryLimitBytes: larger(before.memoryLimitBytes, after.memoryLimitBytes),
  };
}

/**
 * Orders containers for the kernel's OOM killer. A Burstable one is safer the more it asked for:
 * 1 GiB of a 4 GiB node gives 1000 - 250 = 750.
 */
export function oomScoreAdjustmentOf(pod: Pod, { memoryRequestBytes = 0 }: Resources, nodeMemoryBytes: number): number {
  const qosClass = qosClassOf(pod);
  const isNodeCritical = isCritical(pod) && pod.spec.priorityClassName === "system-node-critical";
  if (qosClass === "Guaranteed" || isNodeCritical) return OOM_SCORES.guaranteed;
  if (qosClass === "BestEffort") return OOM_SCORES.bestEffort;
  const score = 1000 - Math.floor((1000 * memoryRequestBytes) / nodeMemoryBytes);
  return Math.min(Math.max(score, OOM_SCORES.leastBurstable), OOM_SCORES.mostBurstable);
}
