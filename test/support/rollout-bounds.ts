import { Pods } from "../../src/api/types/core-v1.ts";

function isAvailable({ status }, minReadySeconds, nowMs) {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return ready?.status === "True" && Date.parse(ready.lastTransitionTime) + minReadySeconds * 1000 <= nowMs;
}

/**
 * Follows every change to the pods with these labels from now on, and keeps the extremes that they reach:
 * `mostPods` and `fewestAvailable`. Pods that are finished or being deleted count as neither, as in a rollout's own
 * bounds. `mostVersions` is the most images that ever ran at once, terminating pods included.
 *
 * It judges availability by itself, so that it shares no mistake with the controllers.
 */
export async function watchBounds(
  { client, clock, signal },
  labelSelector,
  { minReadySeconds = 0, namespace = "default" } = {},
) {
  const query = { namespace, labelSelector };
  const { items, resourceVersion } = await client.list(Pods, query);
  const pods = new Map(items.map((pod) => [pod.metadata.uid, pod]));
  const seen = { mostPods: 0, fewestAvailable: Number.POSITIVE_INFINITY, mostVersions: 0, changes: 0 };

  function measure() {
    const running = [...pods.values()].filter(({ status }) => !["Succeeded", "Failed"].includes(status?.phase));
    const active = running.filter(({ metadata }) => metadata.deletionTimestamp === undefined);
    const available = active.filter((pod) => isAvailable(pod, minReadySeconds, clock.nowMs()));
    seen.mostPods = Math.max(seen.mostPods, active.length);
    seen.fewestAvailable = Math.min(seen.fewestAvailable, available.length);
    seen.mostVersions = Math.max(seen.mostVersions, new Set(running.map(({ spec }) => spec.containers[0].image)).size);
  }

  function receive({ type, object }) {
    if (type === "BOOKMARK") return;
    if (type === "DELETED") pods.delete(object.metadata.uid);
    else pods.set(object.metadata.uid, object);
    seen.changes++;
    measure();
  }

  measure();
  // A watch that breaks is left to reject, which fails the run: its figures would no longer be the truth.
  void client.watch(Pods, { ...query, resourceVersion }, receive, signal);
  return seen;
}
