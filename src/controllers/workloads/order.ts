import type { KubeObject } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { findCondition } from "../../rules/conditions.ts";
import { isPodAvailable, isPodReady } from "../../rules/pod-status.ts";

const DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";
const PHASES_BY_PROGRESS = ["Pending", "Unknown", "Running"];

export function createdAtMs(object: KubeObject): number {
  return parseTimeMs(object.metadata.creationTimestamp) ?? 0;
}

/** Sorts by several numbers, lowest first, each one breaking the ties of the one before. Names break the last. */
export function sortedBy<T extends KubeObject>(objects: readonly T[], rankOf: (object: T) => readonly number[]): T[] {
  const ranked = objects.map((object) => ({ object, rank: rankOf(object) }));
  ranked.sort((a, b) => {
    const differing = a.rank.findIndex((value, position) => value !== b.rank[position]);
    if (differing === -1) return a.object.metadata.name < b.object.metadata.name ? -1 : 1;
    return (a.rank[differing] ?? 0) - (b.rank[differing] ?? 0);
  });
  return ranked.map(({ object }) => object);
}

export function oldestFirst<T extends KubeObject>(objects: readonly T[]): T[] {
  return sortedBy(objects, (object) => [createdAtMs(object)]);
}

export type DeletionContext = {
  readonly nowMs: number;
  readonly minReadySeconds?: number;
  /** The pods of the same application, these included. Nodes that hold many of them lose theirs first. */
  readonly relatives?: readonly Pod[];
};

/** The pods whose loss matters least come first. */
export function inDeletionOrder(pods: readonly Pod[], context: DeletionContext): Pod[] {
  const { nowMs, minReadySeconds = 0, relatives = [] } = context;
  const crowding = new Map<string | undefined, number>();
  for (const { spec } of relatives) crowding.set(spec.nodeName, (crowding.get(spec.nodeName) ?? 0) + 1);
  return sortedBy(pods, (pod) => [
    Number(Boolean(pod.spec.nodeName)),
    PHASES_BY_PROGRESS.indexOf(pod.status?.phase ?? "Pending"),
    Number(isPodReady(pod)),
    Number(own(pod.metadata.annotations, DELETION_COST)) || 0,
    // A rollout counts on a shrinking set keeping its available pods.
    Number(isPodAvailable(pod, minReadySeconds, nowMs)),
    -(crowding.get(pod.spec.nodeName) ?? 0),
    -readySinceMs(pod),
    -Math.max(0, ...(pod.status?.containerStatuses ?? []).map((container) => container.restartCount)),
    -createdAtMs(pod),
  ]);
}

function readySinceMs(pod: Pod): number {
  const ready = findCondition(pod.status?.conditions, "Ready");
  return ready?.status === "True" ? (parseTimeMs(ready.lastTransitionTime) ?? 0) : 0;
}
