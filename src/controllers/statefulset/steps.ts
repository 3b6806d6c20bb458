import { isBeingDeleted, keyOf } from "../../api/object.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import {
  type Action,
  create,
  event,
  type FollowUps,
  recheck,
  remove,
  together,
  warning,
} from "../../reconcile/actions.ts";
import { isPodActive, isPodAvailable, isPodFinished } from "../../rules/pod-status.ts";
import { createdAtMs } from "../workloads/order.ts";
import { MAX_PODS_PER_PLAN } from "../workloads/pods.ts";
import { createMissingClaims, doomedClaim, type FindClaim } from "./claims.ts";
import { draftPod, ordinalRange, podName, revisionNameOf, type Version } from "./identity.ts";

export type Members = {
  readonly set: StatefulSet;
  /** By ordinal. */
  readonly pods: ReadonlyMap<number, Pod>;
  readonly findClaim: FindClaim;
  /** What the pods below the partition keep. */
  readonly current: Version;
  readonly updated: Version;
  readonly nowMs: number;
};

/** A pod that a node rejects at once is made again at this pace, not in a tight loop. */
const SHORTEST_POD_LIFE_MS = 2000;

/** OrderedReady: one thing at a time, and only while every pod before it is available. */
export function orderedStep(members: Members): Action[] {
  const { first, end } = ordinalRange(members.set);
  for (let ordinal = first; ordinal < end; ordinal++) {
    if (!isHealthy(members, members.pods.get(ordinal))) return repair(members, ordinal).flat();
  }
  const surplus = surplusPods(members);
  const [highest] = surplus;
  if (highest === undefined) return updateNextPod(members);
  // A sick pod may go only if it is the last one: with two of them, removing a member could cost a quorum.
  const isSafe = isHealthy(members, highest) || surplus.slice(1).every((pod) => isHealthy(members, pod));
  return isSafe && !isBeingDeleted(highest) ? [deletePod(members.set, highest)] : [];
}

/** Parallel: pods come and go all at once. Updates still take one pod at a time. */
export function parallelStep(members: Members): Action[] {
  const { first, end } = ordinalRange(members.set);
  const repairs: Repair[] = [];
  for (let ordinal = first; ordinal < end && repairs.length < MAX_PODS_PER_PLAN; ordinal++) {
    const steps = repair(members, ordinal);
    if (steps.flat().length > 0) repairs.push(steps);
  }
  const leaving = surplusPods(members).filter((pod) => !isBeingDeleted(pod));
  const waves = [
    leaving.slice(0, MAX_PODS_PER_PLAN).map((pod) => deletePod(members.set, pod)),
    repairs.flatMap(([claims]) => claims),
    repairs.flatMap(([, pod]) => pod),
  ];
  return [...waves.filter((wave) => wave.length > 0).map(together), ...updateNextPod(members)];
}

type Repair = [claims: Action[], pod: Action[]];

/** What one ordinal needs, if anything, to get a running pod. */
function repair(members: Members, ordinal: number): Repair {
  const { set, findClaim } = members;
  const pod = members.pods.get(ordinal);
  if (pod === undefined) {
    if (doomedClaim(set, ordinal, findClaim)) return [[], []];
    const draft = draftPod(set, ordinal < partitionOrdinal(set) ? members.current : members.updated, ordinal);
    const creation = create(Pods, draft, announce(set, "Create", podName(set, ordinal)));
    return [createMissingClaims(set, ordinal, findClaim), [creation]];
  }
  if (isBeingDeleted(pod)) return [[], []];
  if (isPodFinished(pod)) return [[], replaceFinished(members, pod)];
  return [pod.status?.phase === "Pending" ? createMissingClaims(set, ordinal, findClaim) : [], []];
}

function replaceFinished({ set, nowMs }: Members, pod: Pod): Action[] {
  const notBeforeMs = createdAtMs(pod) + SHORTEST_POD_LIFE_MS;
  if (nowMs < notBeforeMs) return [recheck(notBeforeMs)];
  const { name } = pod.metadata;
  const notice =
    pod.status?.phase === "Failed"
      ? warning(set, "RecreatingFailedPod", `StatefulSet ${keyOf(set)} is recreating failed Pod ${name}`)
      : event(set, "RecreatingTerminatedPod", `StatefulSet ${keyOf(set)} is recreating terminated Pod ${name}`);
  return [notice, deletePod(set, pod)];
}

/**
 * Deletes one outdated pod, working down from the highest ordinal. An available pod goes only when all the others
 * in the rollout are available too. So one that is down anyway, as can happen in a parallel set, takes its turn early.
 */
function updateNextPod(members: Members): Action[] {
  const { set, pods, updated } = members;
  if (set.spec.updateStrategy?.type === "OnDelete") return [];
  const isOutdated = (pod: Pod | undefined): pod is Pod =>
    pod !== undefined && isPodActive(pod) && revisionNameOf(pod) !== updated.name;
  let highestOutdated: Pod | undefined;
  for (let ordinal = ordinalRange(set).end - 1; ordinal >= partitionOrdinal(set); ordinal--) {
    const pod = pods.get(ordinal);
    if (!isHealthy(members, pod)) return isOutdated(pod) ? [deletePod(set, pod)] : [];
    if (isOutdated(pod)) highestOutdated ??= pod;
  }
  return highestOutdated ? [deletePod(set, highestOutdated)] : [];
}

function partitionOrdinal(set: StatefulSet): number {
  return ordinalRange(set).first + (set.spec.updateStrategy?.rollingUpdate?.partition ?? 0);
}

/** Those outside the range of ordinals, highest first. */
function surplusPods({ set, pods }: Members): Pod[] {
  const { first, end } = ordinalRange(set);
  return [...pods]
    .filter(([ordinal]) => ordinal < first || ordinal >= end)
    .sort(([a], [b]) => b - a)
    .map(([, pod]) => pod);
}

function isHealthy({ set, nowMs }: Members, pod: Pod | undefined): boolean {
  return pod !== undefined && isPodActive(pod) && isPodAvailable(pod, set.spec.minReadySeconds ?? 0, nowMs);
}

function deletePod(set: StatefulSet, pod: Pod): Action {
  return remove(Pods, pod, undefined, announce(set, "Delete", pod.metadata.name));
}

function announce(set: StatefulSet, verb: "Create" | "Delete", name: string): FollowUps {
  const what = `${verb.toLowerCase()} Pod ${name} in StatefulSet ${set.metadata.name}`;
  return {
    onDone: () => [event(set, `Successful${verb}`, `${what} successful`)],
    onError: (error) => [warning(set, `Failed${verb}`, `${what} failed error: ${messageOf(error)}`)],
  };
}
