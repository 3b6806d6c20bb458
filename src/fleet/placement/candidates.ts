/** The first step: which clusters can be used at all, and how much each of them can take. */
import { CORDON_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../../api/fleet/names.ts";
import type { ClusterAffinity, Placement } from "../../api/fleet/policy.ts";
import { boundFor, MOST_REPLICAS, type ReplicaBounds } from "../../api/fleet/replica-bounds.ts";
import type { Taint } from "../../api/types/core-v1.ts";
import { type Amounts, amountsOf } from "../../rules/pod-resources.ts";
import { isTolerated, untoleratedTaint } from "../../rules/taints.ts";
import { affinityMismatch } from "./affinity.ts";
import { compareNames } from "./apportion.ts";
import type { PlacementCluster, Quantities } from "./input.ts";
import { followsRoom, type Strategy } from "./strategy.ts";

/** The input, as every step reads it. */
export type Problem = {
  readonly uid: string;
  readonly placement: Placement;
  readonly strategy: Strategy;
  /** 0 for a kind without replicas. */
  readonly replicas: number;
  readonly requests: Amounts;
  readonly previous: ReadonlyMap<string, number>;
  /** Whether to place as if for the first time. */
  readonly isFresh: boolean;
  readonly bounds: ReplicaBounds | undefined;
};

export type Candidate = PlacementCluster & {
  /** 0 in the affinity itself, then 1, 2 and so on in its overflow affinities. */
  readonly tier: number;
  readonly isHolder: boolean;
  readonly held: number;
  /** How many replicas fit beside those that it holds. */
  readonly room: number;
  /** Its static weight. Under the other strategies it is 1. */
  readonly weight: number;
  /** Whether a cordon, or its being down, keeps it from growing. */
  readonly isFrozen: boolean;
  readonly min: number;
  /** The most that it may be given, by its bounds, a cordon and, if the strategy heeds it, room. */
  readonly max: number;
};

/** Cluster names, with why each gets nothing. */
export type Exclusions = Map<string, string>;

const FREEZING_TAINTS = [CORDON_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT];

export function parseQuantities(quantities: Quantities = {}): Amounts {
  return amountsOf(Object.fromEntries(Object.entries(quantities).map(([name, amount]) => [name, String(amount)])));
}

export function roomIn({ free }: PlacementCluster, requests: Amounts): number {
  const amounts = parseQuantities(free);
  const slots = free?.pods === undefined ? MOST_REPLICAS : (amounts.get("pods") ?? 0);
  const fits = [...requests].map(([name, request]) => Math.floor((amounts.get(name) ?? 0) / request));
  return Math.max(0, Math.min(MOST_REPLICAS, slots, ...fits));
}

function describeTaint({ key, value, effect }: Taint): string {
  if (key === CORDON_TAINT) return `it is cordoned (taint ${key}:${effect})`;
  return `it has the untolerated taint ${key}${value ? `=${value}` : ""}:${effect}`;
}

/** What rules a cluster out whatever the affinity says. A holder stays until it is evicted. */
export function obstacleIn(cluster: PlacementCluster, { previous, placement }: Problem): string | undefined {
  if (cluster.unusable) return cluster.unusable;
  const isHolder = previous.has(cluster.name);
  if (!isHolder && cluster.servesKind === false) return "its API does not serve this kind";
  const taint = untoleratedTaint(cluster.taints, placement.clusterTolerations, isHolder ? ["NoExecute"] : undefined);
  return taint && describeTaint(taint);
}

function staticWeightOf(cluster: PlacementCluster, { placement }: Problem): number {
  const rules = placement.replicaScheduling?.weightPreference?.staticWeightList ?? [];
  const matching = rules.filter(({ targetCluster }) => affinityMismatch(cluster, targetCluster) === undefined);
  return Math.max(0, ...matching.map(({ weight }) => Number(weight)));
}

function measure(cluster: PlacementCluster, tier: number, weight: number, problem: Problem): Candidate {
  const { placement, previous } = problem;
  const held = previous.get(cluster.name) ?? 0;
  const room = roomIn(cluster, problem.requests);
  const isFrozen = (cluster.taints ?? []).some(
    (taint) => FREEZING_TAINTS.includes(taint.key) && !isTolerated(taint, placement.clusterTolerations),
  );
  const bound = boundFor(problem.bounds, cluster.name);
  const allowed = isFrozen ? Math.min(bound.max, held) : bound.max;
  const min = Math.min(bound.min, allowed);
  const fitting = problem.strategy !== "duplicated" && followsRoom(placement) ? held + room : allowed;
  const max = weight === 0 ? min : Math.min(allowed, fitting);
  return { ...cluster, tier, isHolder: previous.has(cluster.name), held, room, weight, isFrozen, min, max };
}

export function capacityOf({ room, held }: Candidate): number {
  return room + held;
}

function byRank(a: Candidate, b: Candidate): number {
  return (
    a.tier - b.tier || Number(b.isHolder) - Number(a.isHolder) || capacityOf(b) - capacityOf(a) || compareNames(a, b)
  );
}

/** The clusters that pass the filter, best first. `tiers` is an affinity followed by its overflow affinities. */
export function findCandidates(
  clusters: readonly PlacementCluster[],
  tiers: readonly (ClusterAffinity | undefined)[],
  problem: Problem,
  excluded: Exclusions,
): Candidate[] {
  const admitted = clusters.flatMap((cluster) => {
    const mismatches = tiers.map((affinity) => affinityMismatch(cluster, affinity));
    const tier = mismatches.indexOf(undefined);
    const why = tier === -1 ? mismatches[0] : obstacleIn(cluster, problem);
    if (why === undefined) return [{ cluster, tier, weight: staticWeightOf(cluster, problem) }];
    excluded.set(cluster.name, why);
    return [];
  });
  const usesWeights = problem.strategy === "static" && admitted.some(({ weight }) => weight > 0);
  return admitted
    .map(({ cluster, tier, weight }) => measure(cluster, tier, usesWeights ? weight : 1, problem))
    .sort(byRank);
}

/** Keeps the candidates against which there is no objection, and notes the objections to the others. */
export function sift(
  candidates: readonly Candidate[],
  excluded: Exclusions,
  objectionTo: (candidate: Candidate) => string | undefined,
): Candidate[] {
  return candidates.filter((candidate) => {
    const why = objectionTo(candidate);
    if (why !== undefined) excluded.set(candidate.name, why);
    return why === undefined;
  });
}

/** Why a candidate can take no replica, or undefined if it can. */
export function whyClosed({ name, max, weight, isFrozen }: Candidate, { bounds }: Problem): string | undefined {
  if (max > 0) return undefined;
  if (weight === 0) return "no static weight names it";
  if (boundFor(bounds, name).max === 0) return "its replica bounds allow none";
  return isFrozen ? "it is cordoned or down, and may not grow" : "it has no room for a replica";
}
