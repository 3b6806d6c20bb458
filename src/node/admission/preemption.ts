import type { Pod } from "../../api/types/core-v1.ts";
import type { Shortage } from "../../rules/fit.ts";
import { podRequests, type QosClass, qosClassOf } from "../../rules/pod-resources.ts";

export const SOURCE_ANNOTATION = "kubernetes.io/config.source";
const CRITICAL_PRIORITY = 2_000_000_000;
/** Those that we most want to spare come first. */
const BY_WORTH: readonly QosClass[] = ["Guaranteed", "Burstable", "BestEffort"];

/** How much of each resource has yet to be freed. */
type Need = ReadonlyMap<string, number>;

/** A pod from the API always has a resourceVersion, so it cannot pass for a static one by its annotations. */
export function isStatic({ metadata }: Pod): boolean {
  return metadata.resourceVersion === undefined && metadata.annotations?.[SOURCE_ANNOTATION] === "file";
}

export function isCritical(pod: Pod): boolean {
  return isStatic(pod) || (pod.spec.priority ?? 0) >= CRITICAL_PRIORITY;
}

function mayPreempt(pod: Pod, victim: Pod): boolean {
  if (!isCritical(victim)) return true;
  return !isStatic(victim) && (pod.spec.priority ?? 0) > (victim.spec.priority ?? 0);
}

/**
 * The pods to evict for a critical one: as few Guaranteed as possible, then Burstable, then BestEffort.
 * Undefined if evicting all of them would not be enough.
 */
export function chooseVictims(pod: Pod, others: readonly Pod[], shortages: readonly Shortage[]): Pod[] | undefined {
  const need: Need = new Map(shortages.map((short) => [short.resource, short.used + short.requested - short.capacity]));
  let undecided = others.filter((other) => mayPreempt(pod, other));
  if (without(need, undecided).size > 0) return undefined;
  const victims: Pod[] = [];
  for (const qosClass of BY_WORTH) {
    const candidates = undecided.filter((other) => qosClassOf(other) === qosClass);
    undecided = undecided.filter((other) => !candidates.includes(other));
    // This class gives only what all the lesser ones together could not.
    victims.push(...fewestCovering(without(need, [...victims, ...undecided]), candidates));
  }
  return victims;
}

function without(need: Need, evicted: readonly Pod[]): Need {
  const left = new Map<string, number>();
  for (const [resource, amount] of need) {
    const freed = evicted.reduce(
      (sum, pod) => sum + (resource === "pods" ? 1 : (podRequests(pod).get(resource) ?? 0)),
      0,
    );
    if (freed < amount) left.set(resource, amount - freed);
  }
  return left;
}

/** Takes the pod that leaves the least still needed, and of two equal ones the smaller, until nothing is. */
function fewestCovering(need: Need, candidates: readonly Pod[]): Pod[] {
  if (need.size === 0) return [];
  const shortfallAfter = (pod: Pod): number =>
    [...without(need, [pod])].reduce((sum, [resource, left]) => sum + (left / (need.get(resource) ?? 1)) ** 2, 0);
  const size = (pod: Pod, resource: string): number => podRequests(pod).get(resource) ?? 0;
  const [best, ...rest] = candidates.toSorted(
    (a, b) =>
      shortfallAfter(a) - shortfallAfter(b) || size(a, "memory") - size(b, "memory") || size(a, "cpu") - size(b, "cpu"),
  );
  return best ? [best, ...fewestCovering(without(need, [best]), rest)] : [];
}
