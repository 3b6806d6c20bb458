/** Where a workload goes: filter, spread, then divide, for each affinity group until one succeeds. */
import type { ClusterAffinity } from "../../api/fleet/policy.ts";
import { boundFor, parseReplicaBounds } from "../../api/fleet/replica-bounds.ts";
import { sum } from "../../rules/rollout.ts";
import { affinityMismatch } from "./affinity.ts";
import { compareNames } from "./apportion.ts";
import {
  type Candidate,
  type Exclusions,
  findCandidates,
  obstacleIn,
  type Problem,
  parseQuantities,
  sift,
  whyClosed,
} from "./candidates.ts";
import { type Division, divide } from "./divide.ts";
import type { PlacementInput, PlacementPlan, Refusal } from "./input.ts";
import { spread } from "./spread.ts";
import { strategyOf } from "./strategy.ts";

/** An affinity, followed by its overflow affinities. */
type Group = { readonly name?: string; readonly tiers: readonly (ClusterAffinity | undefined)[] };
type Attempt = { readonly group: Group; readonly outcome: Division | Refusal; readonly excluded: Exclusions };

function problemOf({ uid, placement, replicas, requests, previous = {}, trigger, bounds }: PlacementInput): Problem {
  const hasReplicas = replicas !== undefined;
  return {
    uid,
    placement,
    strategy: hasReplicas ? strategyOf(placement) : "duplicated",
    replicas: replicas ?? 0,
    requests: parseQuantities(requests),
    previous: new Map(Object.entries(previous)),
    isFresh: trigger === "rebalance",
    bounds: hasReplicas && bounds !== undefined ? parseReplicaBounds(bounds) : undefined,
  };
}

/** From the group in use onwards. If the input does not name it, and the policy is as it was, the holders tell. */
function groupsToTry({ placement, affinityName, trigger, clusters }: PlacementInput, problem: Problem): Group[] {
  const groups: Group[] = (placement.clusterAffinities ?? []).map((group) => ({
    name: group.affinityName,
    tiers: [group, ...(group.overflowAffinities ?? [])],
  }));
  if (groups.length === 0) return [{ tiers: [placement.clusterAffinity] }];
  if (problem.isFresh) return groups;
  const isSamePolicy = trigger === "scale" || trigger === "cluster-change";
  const holders = clusters.filter(({ name }) => problem.previous.has(name));
  const inUse = groups.findIndex(({ name, tiers }) => {
    if (affinityName !== undefined || !isSamePolicy) return name === affinityName;
    return holders.every((holder) => tiers.some((affinity) => affinityMismatch(holder, affinity) === undefined));
  });
  return groups.slice(Math.max(inUse, 0));
}

/** Divided replicas stay where they are when clusters change, unless a holder has gone or is evicting them. */
function staysPut({ trigger, clusters }: PlacementInput, problem: Problem): boolean {
  const { strategy, previous, replicas } = problem;
  if (trigger !== "cluster-change" || strategy === "duplicated" || previous.size === 0) return false;
  const usable = clusters.filter((cluster) => previous.has(cluster.name) && !obstacleIn(cluster, problem));
  const isInBounds = [...previous].every(([name, held]) => held <= boundFor(problem.bounds, name).max);
  return usable.length === previous.size && isInBounds && sum([...previous.values()]) === replicas;
}

/** Those that the strategy could give a copy to. */
function inPlay(candidates: readonly Candidate[], problem: Problem, excluded: Exclusions): Candidate[] {
  const open = sift(candidates, excluded, (cluster) => {
    const isRuledOut = cluster.weight === 0 || boundFor(problem.bounds, cluster.name).max === 0;
    return isRuledOut ? whyClosed(cluster, problem) : undefined;
  });
  const isDuplicated = problem.strategy === "duplicated";
  return sift(open, excluded, ({ tier }) =>
    isDuplicated && tier !== open[0]?.tier ? "it is in an overflow affinity, and nothing overflows" : undefined,
  );
}

function whyPassedOver(cluster: Candidate, problem: Problem): string {
  if (problem.replicas === 0) return "there are no replicas, and it has no copy to keep";
  if (cluster.tier > 0) return whyClosed(cluster, problem) ?? "it is in an overflow affinity, and is not needed";
  const usual = problem.strategy === "aggregated" ? "the replicas fit in other clusters" : "its share rounds to zero";
  return whyClosed(cluster, problem) ?? usual;
}

function attempt(input: PlacementInput, group: Group, problem: Problem): Attempt {
  const excluded: Exclusions = new Map();
  const candidates = inPlay(findCandidates(input.clusters, group.tiers, problem, excluded), problem, excluded);
  if (staysPut(input, problem)) {
    sift(candidates, excluded, () => "divided replicas stay where they are until they are scaled or rebalanced");
    return { group, excluded, outcome: problem.previous };
  }
  if (candidates.length === 0) {
    const reasons =
      [...excluded]
        .map(([name, why]) => `${name}: ${why}`)
        .sort()
        .join("; ") || "none has joined";
    const message = `0/${input.clusters.length} clusters are available: ${reasons}`;
    return { group, excluded, outcome: { reason: "NoClusterFit", message } };
  }
  const selection = spread(candidates, problem, excluded);
  const outcome = "reason" in selection ? selection : divide(selection, problem);
  const remaining = candidates.filter(({ name }) => !excluded.has(name));
  sift(remaining, excluded, (cluster) =>
    "reason" in outcome ? (whyClosed(cluster, problem) ?? outcome.message) : whyPassedOver(cluster, problem),
  );
  return { group, excluded, outcome };
}

function inNameOrder<T>(entries: Iterable<[string, T]>): Record<string, T> {
  return Object.fromEntries([...entries].sort(([a], [b]) => compareNames({ name: a }, { name: b })));
}

function report({ group, outcome, excluded }: Attempt, { previous }: Problem): PlacementPlan {
  const isRefused = "reason" in outcome;
  const division = isRefused ? previous : outcome;
  return {
    scheduled: !isRefused,
    ...(isRefused ? outcome : { reason: "Success", message: "Binding has been scheduled successfully." }),
    clusters: inNameOrder(division),
    excluded: inNameOrder([...excluded].filter(([name]) => !division.has(name))),
    ...(isRefused || group.name === undefined ? {} : { affinityName: group.name }),
  };
}

/** Decides which clusters get a workload, and how many replicas each. Nothing is ever placed in part. */
export function planPlacement(input: PlacementInput): PlacementPlan {
  const problem = problemOf(input);
  const [first = { tiers: [] }, ...fallbacks] = groupsToTry(input, problem);
  const preferred = attempt(input, first, problem);
  if (!("reason" in preferred.outcome)) return report(preferred, problem);
  for (const group of fallbacks) {
    const next = attempt(input, group, problem);
    if ("reason" in next.outcome) continue;
    // A cluster of the preferred group is out because that group failed, not because this one does not name it.
    for (const cluster of input.clusters.filter((each) => affinityMismatch(each, first.tiers[0]) === undefined)) {
      next.excluded.set(cluster.name, `its group "${first.name}" failed: ${preferred.excluded.get(cluster.name)}`);
    }
    return report(next, problem);
  }
  return report(preferred, problem);
}
