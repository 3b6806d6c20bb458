/**
 * What a binding's assignment was made for. It is kept in annotations so that it is written together with the
 * assignment: a status would be a second write, and the hub could die between the two.
 */
import type { Cluster } from "../../api/fleet/cluster.ts";
import { DEFAULT_SCHEDULER, REPLICA_BOUNDS } from "../../api/fleet/names.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { findCondition } from "../../rules/conditions.ts";
import { sum } from "../../rules/rollout.ts";
import { annotationOf, digestOf, type KeyChanges, memoized } from "../fields.ts";
import { serves } from "../members/condition.ts";
import { isDivided } from "../placement/strategy.ts";
import { hasReplicas } from "../templates/workloads.ts";

/** A digest of the placement, the count and the last rebalance. */
const PLACED_FOR = "flotilla.dev/placed-for";
/** A digest of the fleet. Only whole copies have it, since only they follow changes to the clusters. */
const PLACED_AMONG = "flotilla.dev/placed-among";
const PLACED_REBALANCE = "flotilla.dev/placed-rebalance";
const PLACED_GROUP = "flotilla.dev/placed-group";

/** Makes the binding due for scheduling until that succeeds. */
export const UNPLACED: KeyChanges = { [PLACED_FOR]: undefined };

export function isOurScheduler({ spec }: Binding): boolean {
  return spec.placement !== undefined && (spec.schedulerName ?? DEFAULT_SCHEDULER) === DEFAULT_SCHEDULER;
}

export function isDividedWorkload({ spec }: Binding): boolean {
  return spec.placement !== undefined && hasReplicas(spec.resource) && isDivided(spec.placement);
}

const demandDigest = memoized((binding: Binding) => {
  const { placement, replicas, rescheduleTriggeredAt } = binding.spec;
  return digestOf({ placement, replicas, rescheduleTriggeredAt, bounds: annotationOf(binding, REPLICA_BOUNDS) });
});

const traitsDigest = memoized(({ metadata, spec }: Cluster) => {
  const { provider, region, zones, taints } = spec;
  return digestOf({ name: metadata.name, labels: metadata.labels, provider, region, zones, taints });
});

function fleetDigest(binding: Binding, clusters: readonly Cluster[]): string | undefined {
  if (isDividedWorkload(binding)) return undefined;
  const serving = clusters.filter((cluster) => serves(cluster, binding.spec.resource));
  return digestOf(serving.map(traitsDigest).sort());
}

export function isDemandPlaced(binding: Binding): boolean {
  return annotationOf(binding, PLACED_FOR) === demandDigest(binding);
}

/** Someone may have edited the assignment by hand, which stands as long as it leaves out no replica. */
function addsUp(binding: Binding): boolean {
  const { clusters = [], replicas = 0 } = binding.spec;
  return !isDividedWorkload(binding) || sum(clusters.map((target) => target.replicas ?? 0)) === replicas;
}

export function isPlaced(binding: Binding, clusters: readonly Cluster[]): boolean {
  const isSameFleet = annotationOf(binding, PLACED_AMONG) === fleetDigest(binding, clusters);
  return isDemandPlaced(binding) && isSameFleet && addsUp(binding);
}

/** Whether the assignment is still one of whole copies, though the policy now divides the replicas. */
export function isBeingDivided(binding: Binding): boolean {
  return isDividedWorkload(binding) && annotationOf(binding, PLACED_AMONG) !== undefined;
}

export function isRebalanceDue(binding: Binding): boolean {
  const asked = binding.spec.rescheduleTriggeredAt;
  return asked !== undefined && asked !== annotationOf(binding, PLACED_REBALANCE);
}

export function affinityInUse(binding: Binding): string | undefined {
  return annotationOf(binding, PLACED_GROUP);
}

export function placedMarks(binding: Binding, clusters: readonly Cluster[], affinityName?: string): KeyChanges {
  return {
    [PLACED_FOR]: demandDigest(binding),
    [PLACED_AMONG]: fleetDigest(binding, clusters),
    [PLACED_REBALANCE]: binding.spec.rescheduleTriggeredAt,
    [PLACED_GROUP]: affinityName,
  };
}

/** Whether the scheduler has yet to answer the binding's latest change, with a new assignment or with a refusal. */
export function awaitsScheduler(binding: Binding): boolean {
  if (!isOurScheduler(binding) || isDemandPlaced(binding)) return false;
  return findCondition(binding.status?.conditions, "Scheduled")?.status !== "False";
}
