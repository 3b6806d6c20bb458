import type { ReplicaSet } from "../../api/types/apps-v1.ts";
import { replicasOf, rolloutStep, sum } from "../../rules/rollout.ts";
import { createdAtMs, sortedBy } from "../workloads/order.ts";
import { isEmptied, sizeOf } from "../workloads/sets.ts";
import {
  allSets,
  boundsOf,
  DESIRED_REPLICAS,
  isRecreate,
  MAX_REPLICAS,
  numberIn,
  revisionOf,
  type Versions,
} from "./versions.ts";

export type Sizes = {
  /** Sets that are not here keep their size. */
  readonly ofSets: ReadonlyMap<ReplicaSet, number>;
  /** Present if the new set should be created now, at this size. */
  readonly ofMissingSet?: number;
};

/** How large each ReplicaSet should be next. A change of the Deployment's own size is dealt with before a rollout. */
export function nextSizes(versions: Versions, hasRunningPods: (set: ReplicaSet) => boolean): Sizes {
  const { deployment } = versions;
  const active = allSets(versions).filter((set) => replicasOf(set) > 0);
  const desired = replicasOf(deployment);
  const wasResized = active.some((set) => (numberIn(set, DESIRED_REPLICAS) ?? desired) !== desired);
  if (deployment.spec.paused || wasResized) {
    if (active.length <= 1) return { ofSets: scaleOnlySet(versions, active[0]) };
    if (wasResized && !isRecreate(deployment)) return { ofSets: scaleInProportion(versions, active) };
    if (deployment.spec.paused) return { ofSets: retireIfReplaced(versions) };
  }
  return isRecreate(deployment) ? recreate(versions, hasRunningPods) : roll(versions);
}

function scaleOnlySet({ deployment, newSet, oldSets }: Versions, active: ReplicaSet | undefined): Sizes["ofSets"] {
  const set = active ?? newSet ?? sortedBy(oldSets, (old) => [revisionOf(old)]).at(-1);
  return new Map(set ? [[set, replicasOf(deployment)]] : []);
}

/** Even a paused rollout lets go of its old pods once the new ones are all there. */
function retireIfReplaced({ deployment, newSet, oldSets }: Versions): Sizes["ofSets"] {
  const desired = replicasOf(deployment);
  const isReplaced = newSet && replicasOf(newSet) === desired && newSet.status?.availableReplicas === desired;
  return new Map(isReplaced ? oldSets.map((set) => [set, 0]) : []);
}

/**
 * Resizing in the middle of a rollout keeps each version's share, so that a bad version gains no ground.
 * From 10 to 15 with a surge of 3, the limit goes from 13 to 18, and sets of 8 and 5 become 11 and 7.
 */
function scaleInProportion({ deployment }: Versions, active: readonly ReplicaSet[]): Sizes["ofSets"] {
  const desired = replicasOf(deployment);
  const limit = desired === 0 ? 0 : desired + boundsOf(deployment).maxSurge;
  const total = sum(active.map(replicasOf));
  const direction = Math.sign(limit - total);
  // Between equals, the newer set is the first to grow and the older the first to shrink.
  const largestFirst = sortedBy(active, (set) => [-replicasOf(set), -direction * createdAtMs(set)]);
  let unassigned = Math.abs(limit - total);
  const moves = largestFirst.map((set) => {
    const share = Math.round((replicasOf(set) * limit) / (numberIn(set, MAX_REPLICAS) || total));
    const move = Math.min(Math.max(direction * (share - replicasOf(set)), 0), unassigned);
    unassigned -= move;
    return { set, size: replicasOf(set) + direction * move };
  });
  return new Map(
    moves.map(({ set, size }) => {
      const remainder = direction < 0 ? Math.min(unassigned, size) : unassigned;
      unassigned -= remainder;
      return [set, size + direction * remainder];
    }),
  );
}

function recreate({ deployment, newSet, oldSets }: Versions, hasRunningPods: (set: ReplicaSet) => boolean): Sizes {
  const isGone = (set: ReplicaSet): boolean => isEmptied(set) && !hasRunningPods(set);
  if (!oldSets.every(isGone)) return { ofSets: new Map(oldSets.map((set) => [set, 0])) };
  const desired = replicasOf(deployment);
  return newSet ? { ofSets: new Map([[newSet, desired]]) } : { ofSets: new Map(), ofMissingSet: desired };
}

function roll({ deployment, newSet, oldSets }: Versions): Sizes {
  const { newReplicas, oldReplicas } = rolloutStep({
    desired: replicasOf(deployment),
    bounds: boundsOf(deployment),
    newSet: newSet ? sizeOf(newSet) : { replicas: 0, available: 0 },
    oldSets: oldSets.map(sizeOf),
  });
  // The old sets shrink only once the new one exists: its creation may yet be refused.
  if (newSet === undefined) return { ofSets: new Map(), ofMissingSet: newReplicas };
  const ofOldSets = new Map(oldSets.map((set, position) => [set, oldReplicas[position] ?? 0]));
  return { ofSets: ofOldSets.set(newSet, newReplicas) };
}
