/** Decides whether a binding needs a new assignment, asks placement for one, and starts the move to it. */
import type { Binding, EvictionTask, TargetCluster } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { orAbsent, withMarks } from "../fields.ts";
import { demandOf } from "../placement/demand.ts";
import { type Placed, type PlaceRequest, place } from "../placement/place.ts";
import {
  APPLICATION_FAILURE,
  type Eviction,
  evictionsOf,
  type Shortage,
  shortagesOf,
  sparingFinishedJob,
  taintDeadlineMs,
  UNSCHEDULABLE_PATIENCE_MS,
} from "./evictions.ts";
import { beginHandover, takersOnNarrowing } from "./handover.ts";
import { countsOf, type Handover, handoverMarks, handoverOf, isDirect, NO_HANDOVER } from "./holdings.ts";
import { type ObservedPlacement, readinessOf } from "./observed.ts";
import { affinityInUse, isBeingDivided, isPlaced, isRebalanceDue, placedMarks, UNPLACED } from "./record.ts";

export type Assignment = {
  readonly binding: Binding;
  /** Placement's answer, if it was asked. */
  readonly placed?: Placed;
  /** Sentences about what was taken out of which member. */
  readonly notes: readonly string[];
  readonly recheckMs: number;
};

type Attempt = Omit<Assignment, "recheckMs"> & { readonly placed: Placed };

export function assign(observed: ObservedPlacement, nowMs: number): Assignment {
  const { binding, clusters } = observed;
  const evictions = evictionsOf(observed);
  const due = evictions.filter(({ dueMs }) => dueMs <= nowMs);
  const { shortages, nextMs } = shortagesOf(observed, nowMs);
  let recheckMs = Math.min(nextMs, ...evictions.map(({ dueMs }) => dueMs).filter((dueMs) => dueMs > nowMs));

  // Failing over is only worth it if the replicas have somewhere to go.
  if (shortages.length > 0 || due.some(({ isForced }) => !isForced)) {
    const hopeful = attempt(observed, due, shortages, nowMs);
    if (hopeful.placed.scheduled) return { ...hopeful, recheckMs };
    recheckMs = Math.min(recheckMs, nowMs + UNSCHEDULABLE_PATIENCE_MS);
  }
  const forced = due.filter(({ isForced }) => isForced);
  const hasLostHolder = binding.spec.clusters?.some(({ name }) => !isInFleet(name, observed));
  const isDue = forced.length > 0 || hasLostHolder || !isPlaced(binding, [...clusters.values()]);
  return isDue ? { ...attempt(observed, forced, [], nowMs), recheckMs } : { binding, notes: [], recheckMs };
}

function isInFleet(name: string, { clusters }: ObservedPlacement): boolean {
  const cluster = clusters.get(name);
  return cluster !== undefined && !isBeingDeleted(cluster);
}

function newTasks(binding: Binding, evictions: readonly Eviction[], nowMs: number): EvictionTask[] {
  return (binding.spec.clusters ?? []).flatMap(({ name, replicas }) => {
    const task = evictions.find((eviction) => eviction.task.fromCluster === name)?.task;
    return task ? [{ ...task, replicas, creationTimestamp: formatTime(nowMs) }] : [];
  });
}

function attempt(
  observed: ObservedPlacement,
  evictions: readonly Eviction[],
  shortages: readonly Shortage[],
  nowMs: number,
): Attempt {
  const { binding } = observed;
  const { placement = {}, clusters: holders = [], gracefulEvictionTasks = [] } = binding.spec;
  const fleet = [...observed.clusters.values()];
  const clusters = fleet.map((cluster) => sparingFinishedJob(cluster, observed));
  const started = newTasks(binding, evictions, nowMs);
  const tasks = [...gracefulEvictionTasks, ...started];
  // A member whose taint has gone may take its replicas back at once. One where the application failed may not.
  const evicting = [
    ...[...started, ...tasks.filter(({ reason }) => reason === APPLICATION_FAILURE)].map((task) => task.fromCluster),
    ...clusters.filter((each) => taintDeadlineMs(each, placement.clusterTolerations) <= nowMs).map(keyOf),
  ];
  const staying = holders.filter(({ name }) => isInFleet(name, observed) && !started.some(isFrom(name)));
  const withinShortage = (target: TargetCluster): TargetCluster => {
    const shortage = shortages.find(({ cluster }) => cluster === target.name);
    return shortage ? { ...target, replicas: shortage.fits } : target;
  };
  const request: PlaceRequest = {
    ...demandOf(binding),
    clusters,
    previous: staying.map(withinShortage),
    evicting,
    full: shortages.map(({ cluster }) => cluster),
    fresh: isRebalanceDue(binding),
    affinityName: affinityInUse(binding),
  };
  const placed = tasks.length > 0 ? placeInAnyGroup(request) : place(request);

  const notes = [
    ...started.map(({ fromCluster, reason }) => `Evicting from ${fromCluster}: ${reason}.`),
    ...shortages.map(({ cluster, fits }) => `Only ${fits} replicas found a node in ${cluster}; moving the rest.`),
  ];
  const targets = placed.scheduled ? placed.clusters : staying;
  const open = tasks.filter(({ fromCluster }) => !targets.some(({ name }) => name === fromCluster));
  const spec = { ...binding.spec, clusters: orAbsent(targets), gracefulEvictionTasks: orAbsent(open) };
  if (!placed.scheduled) {
    const isIntact = staying.length === holders.length;
    return { placed, notes, binding: isIntact ? binding : withMarks({ ...binding, spec }, { annotations: UNPLACED }) };
  }
  const annotations = {
    ...placedMarks(binding, fleet, placed.affinityName),
    ...handoverMarks(handoverFor(observed, targets, open)),
  };
  return { placed, notes, binding: withMarks({ ...binding, spec }, { annotations }) };
}

/** Affinity groups are tried from the one in use. What is being evicted may also go back to an earlier one. */
export function placeInAnyGroup(request: PlaceRequest): Placed {
  const onwards = place(request);
  if (onwards.scheduled || request.affinityName === undefined) return onwards;
  const fromTheFirst = place({ ...request, affinityName: undefined });
  return fromTheFirst.scheduled ? fromTheFirst : onwards;
}

function isFrom(cluster: string): (task: EvictionTask) => boolean {
  return ({ fromCluster }) => fromCluster === cluster;
}

function handoverFor(
  observed: ObservedPlacement,
  targets: readonly TargetCluster[],
  tasks: readonly EvictionTask[],
): Handover {
  const { binding } = observed;
  if (isDirect(binding.spec.failover?.cluster?.purgeMode)) return NO_HANDOVER;
  const underWay = handoverOf(binding);
  // An eviction may have waited for somewhere to go, so its member is no longer among the holders.
  const givers = new Map(underWay.from);
  for (const { fromCluster, replicas = 0 } of tasks) givers.set(fromCluster, givers.get(fromCluster) ?? replicas);
  const [before, after] = [countsOf(binding.spec.clusters), countsOf(targets)];
  // A plain scale-down waits for nothing, and a member that is evicted from is kept by its task.
  const isLoser = (name: string): boolean => (isBeingDivided(binding) || !after.has(name)) && !tasks.some(isFrom(name));
  const unready = takersOnNarrowing(
    [...before.keys()].filter(isLoser),
    after,
    binding.spec.replicas ?? 0,
    readinessOf(observed),
  );
  const begun = beginHandover(before, after, { from: givers, to: [...underWay.to, ...unready] });

  const from = new Map(begun.from);
  for (const { fromCluster, purgeMode, reason } of tasks) {
    // Of a failed application, only what still serves is worth keeping beyond the grace period.
    const serving = reason === APPLICATION_FAILURE ? readinessOf(observed).serving(fromCluster) : undefined;
    if (isDirect(purgeMode) || serving === 0) from.delete(fromCluster);
    else if (serving !== undefined && from.has(fromCluster)) from.set(fromCluster, serving);
  }
  return { from, to: begun.to };
}
