/** The reasons to take a workload out of a member, and when each falls due. */

import type { Cluster } from "../../api/fleet/cluster.ts";
import { NOT_READY_TAINT } from "../../api/fleet/names.ts";
import type { EvictionTask } from "../../api/fleet/work.ts";
import { matchesSelector } from "../../api/labels.ts";
import { parseTimeMs } from "../../api/time.ts";
import { Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import type { Taint, Toleration } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { tolerates } from "../../rules/taints.ts";
import { drainTerms } from "../draining.ts";
import { numberAt } from "../fields.ts";
import { isReady, readinessSinceMs } from "../members/condition.ts";
import { followsRoom } from "../placement/strategy.ts";
import { hasJobFinished, isJob } from "../templates/workloads.ts";
import { assignedReplicasOf, manifestsOf } from "../works/work.ts";
import { copyStatusOf, type ObservedPlacement } from "./observed.ts";
import { isDividedWorkload } from "./record.ts";

export type Eviction = {
  readonly dueMs: number;
  /** Whether it goes ahead even if the replicas have nowhere to go. */
  readonly isForced: boolean;
  readonly task: EvictionTask;
};

export const APPLICATION_FAILURE = "ApplicationFailure";
export const UNSCHEDULABLE_PATIENCE_MS = 60_000;
const DEFAULT_TOLERATION_SECONDS = 300;

/** Undefined if nothing tolerates the taint, and infinite if something does for ever. */
function toleratedMs(taint: Taint, tolerations: readonly Toleration[] = []): number | undefined {
  const matching = tolerations.filter((toleration) => tolerates(toleration, taint));
  if (matching.length === 0) return undefined;
  return Math.max(...matching.map(({ tolerationSeconds = Infinity }) => Number(tolerationSeconds) * 1000));
}

/** When the cluster's NoExecute taints stop being tolerated. Infinite if they never do. */
export function taintDeadlineMs(cluster: Cluster, tolerations: readonly Toleration[] | undefined): number {
  const deadlines = (cluster.spec.taints ?? [])
    .filter(({ effect }) => effect === "NoExecute")
    .map((taint) => {
      const patienceMs = toleratedMs(taint, tolerations);
      return patienceMs === undefined ? 0 : (parseTimeMs(taint.timeAdded) ?? 0) + patienceMs;
    });
  return Math.min(...deadlines);
}

function byTaint(cluster: Cluster, { binding }: ObservedPlacement): Eviction {
  const { spec } = binding;
  const purgeMode = spec.failover?.cluster?.purgeMode ?? "Gracefully";
  return {
    dueMs: taintDeadlineMs(cluster, spec.placement?.clusterTolerations),
    isForced: true,
    task: {
      fromCluster: cluster.metadata.name,
      reason: "TaintUntolerated",
      producer: "TaintManager",
      purgeMode,
      ...drainTerms(cluster, binding),
    },
  };
}

/**
 * Since when at least half of the members have been up, or infinite if they are not. With most of them down, the
 * likelier fault is the hub's own network; and when that heals, the last member to be probed must not be evicted.
 */
function halfUpSinceMs(clusters: ReadonlyMap<string, Cluster>): number {
  const times = [...clusters.values()].filter(isReady).map((cluster) => readinessSinceMs(cluster) ?? 0);
  return times.sort((a, b) => a - b)[Math.ceil(clusters.size / 2) - 1] ?? Infinity;
}

function byOutage(cluster: Cluster, observed: ObservedPlacement): Eviction | undefined {
  const { binding, clusters, failoverAfterMs, watchingSinceMs } = observed;
  const downSinceMs = isReady(cluster) ? undefined : readinessSinceMs(cluster);
  if (downSinceMs === undefined || failoverAfterMs === undefined || !isDividedWorkload(binding)) return undefined;
  const { placement, failover } = binding.spec;
  const asked = toleratedMs({ key: NOT_READY_TAINT, effect: "NoExecute" }, placement?.clusterTolerations);
  const purgeMode = failover?.cluster?.purgeMode ?? "Gracefully";
  return {
    dueMs: Math.max(downSinceMs, watchingSinceMs, halfUpSinceMs(clusters)) + (asked ?? failoverAfterMs),
    isForced: false,
    task: { fromCluster: cluster.metadata.name, reason: "ClusterDown", producer: "ClusterFailover", purgeMode },
  };
}

function byApplicationFailure(cluster: Cluster, observed: ObservedPlacement): Eviction | undefined {
  const { binding, works, watchingSinceMs } = observed;
  const fromCluster = cluster.metadata.name;
  const rule = binding.spec.failover?.application;
  const health = findCondition(works.get(fromCluster)?.status?.conditions, "Healthy");
  if (rule === undefined || health?.status !== "False" || !isReady(cluster)) return undefined;
  const { decisionConditions, purgeMode = "Gracefully", gracePeriodSeconds } = rule;
  const sinceMs = Math.max(
    parseTimeMs(health.lastTransitionTime) ?? 0,
    readinessSinceMs(cluster) ?? 0,
    watchingSinceMs,
  );
  const suppressDeletion = purgeMode === "Never" || undefined;
  const cause = { reason: APPLICATION_FAILURE, producer: "ApplicationFailover" };
  return {
    dueMs: sinceMs + (decisionConditions.tolerationSeconds ?? DEFAULT_TOLERATION_SECONDS) * 1000,
    isForced: false,
    task: { fromCluster, ...cause, purgeMode, gracePeriodSeconds, suppressDeletion },
  };
}

/** Moving a Job that has finished would run it again. */
function hasFinishedIn(name: string, { binding, works }: ObservedPlacement): boolean {
  return isJob(binding.spec.resource) && hasJobFinished(copyStatusOf(works.get(name)));
}

/** A member as placement is to see it. No taint drives out a Job that has finished there. */
export function sparingFinishedJob(cluster: Cluster, observed: ObservedPlacement): Cluster {
  if (!hasFinishedIn(cluster.metadata.name, observed)) return cluster;
  const taints = cluster.spec.taints?.filter(({ effect }) => effect !== "NoExecute");
  return { ...cluster, spec: { ...cluster.spec, taints } };
}

/** Those that are due and those that are coming, for every member that holds the workload. */
export function evictionsOf(observed: ObservedPlacement): Eviction[] {
  return (observed.binding.spec.clusters ?? []).flatMap(({ name }) => {
    const cluster = observed.clusters.get(name);
    if (cluster === undefined || hasFinishedIn(name, observed)) return [];
    return [byTaint(cluster, observed), byOutage(cluster, observed), byApplicationFailure(cluster, observed)]
      .filter((eviction) => eviction !== undefined)
      .filter(({ dueMs }) => dueMs < Infinity);
  });
}

/** What a member has proved able to run, if its summary promised more. */
export type Shortage = { readonly cluster: string; readonly fits: number };

/** Finds the replicas that no node has taken for a minute, and says when the next will have waited that long. */
export function shortagesOf(observed: ObservedPlacement, nowMs: number): { shortages: Shortage[]; nextMs: number } {
  const { binding, clusters, works, watchingSinceMs } = observed;
  const { placement, clusters: targets = [] } = binding.spec;
  const shortages: Shortage[] = [];
  let nextMs = Infinity;
  if (!placement || !followsRoom(placement) || !isDividedWorkload(binding)) return { shortages, nextMs };

  for (const { name, replicas = 0 } of targets) {
    const [copy] = manifestsOf(works.get(name));
    const hasSelector = Deployments.is(copy) || StatefulSets.is(copy) || ReplicaSets.is(copy);
    if (!hasSelector || !isReady(clusters.get(name))) continue;
    const deadlines = observed
      .unschedulablePods(name)
      .filter((pod) => matchesSelector(copy.spec?.selector, pod.metadata.labels))
      .map((pod) => parseTimeMs(findCondition(pod.status?.conditions, "PodScheduled")?.lastTransitionTime) ?? 0)
      .map((sinceMs) => Math.max(sinceMs, watchingSinceMs) + UNSCHEDULABLE_PATIENCE_MS);
    nextMs = Math.min(nextMs, ...deadlines.filter((dueMs) => dueMs > nowMs));
    const stuck = deadlines.filter((dueMs) => dueMs <= nowMs).length;
    // A surge pod that finds no node during a rollout is not a missing replica.
    const ready = numberAt(copyStatusOf(works.get(name)), "readyReplicas");
    const fits = Math.max(assignedReplicasOf(works.get(name)) - stuck, ready);
    if (stuck > 0 && fits < replicas) shortages.push({ cluster: name, fits });
  }
  return { shortages, nextMs };
}
