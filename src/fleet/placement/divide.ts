/** The last step: how many replicas each chosen cluster gets. */
import { sum } from "../../rules/rollout.ts";
import { compareNames, type Share, splitByWeight } from "./apportion.ts";
import { type Candidate, capacityOf, type Problem } from "./candidates.ts";
import type { Refusal } from "./input.ts";
import type { Selection } from "./spread.ts";

export type Division = ReadonlyMap<string, number>;

/** A cluster's part in a split: it gets `kept`, and on top of that from `min` to `max` of what is dealt. */
type Stake = Required<Share> & { readonly kept: number; readonly tier: number; readonly goesFirst: boolean };

function clamp(value: number, { min, max }: Candidate): number {
  return Math.max(min, Math.min(max, value));
}

function stakeOf({ name, tier, min, max }: Candidate, weight: number): Stake {
  return { name, tier, min, max, weight, kept: 0, goesFirst: false };
}

/** Raises minimums to these wishes, in order, as far as there are replicas to spare. */
function raised(chosen: readonly Candidate[], wishes: readonly [Candidate, number][], replicas: number): Candidate[] {
  let spare = replicas - sum(chosen.map(({ min }) => min));
  const mins = new Map(chosen.map((cluster) => [cluster, cluster.min]));
  for (const [cluster, wish] of wishes) {
    const min = mins.get(cluster) ?? 0;
    const rise = Math.max(0, Math.min(spare, clamp(wish, cluster) - min));
    mins.set(cluster, min + rise);
    spare -= rise;
  }
  return [...mins].map(([cluster, min]) => ({ ...cluster, min }));
}

/** Static weights are worked out afresh each time, which must not take from a cordoned cluster as others grow. */
function cordonWishes(chosen: readonly Candidate[], { strategy, replicas, previous }: Problem): [Candidate, number][] {
  const isGrowing = strategy === "static" && replicas > sum([...previous.values()]);
  return isGrowing ? chosen.filter(({ isFrozen }) => isFrozen).map((cluster) => [cluster, cluster.held]) : [];
}

function stakesIn(chosen: readonly Candidate[], { strategy, replicas, isFresh }: Problem): Stake[] {
  if (strategy === "static") return chosen.map((cluster) => stakeOf(cluster, cluster.weight));
  if (isFresh || chosen.every(({ held }) => held === 0)) {
    return chosen.map((cluster) => stakeOf(cluster, capacityOf(cluster)));
  }
  const isShrinking = replicas < sum(chosen.map((cluster) => clamp(cluster.held, cluster)));
  return chosen.map((cluster) => {
    const kept = clamp(cluster.held, cluster);
    if (isShrinking) return { ...stakeOf(cluster, kept), max: kept };
    return { ...stakeOf(cluster, cluster.room), kept, min: 0, max: cluster.max - kept, goesFirst: kept > 0 };
  });
}

/** The fewest clusters that can take the count: those that must have some, then holders, then the roomiest. */
function fewest(stakes: readonly Stake[], count: number): Stake[] {
  const ranked = [...stakes].sort(
    (a, b) =>
      Math.sign(b.min) - Math.sign(a.min) ||
      Number(b.goesFirst) - Number(a.goesFirst) ||
      b.max - a.max ||
      compareNames(a, b),
  );
  let covered = 0;
  return ranked.filter(({ min, max }) => {
    const isNeeded = covered < count || min > 0;
    covered += max;
    return isNeeded;
  });
}

/** Fills each tier before the next, so that an overflow affinity takes only what those before it cannot. */
function deal(stakes: readonly Stake[], { strategy, replicas, uid }: Problem): Division {
  const division = new Map<string, number>();
  let spare = replicas - sum(stakes.map(({ kept, min }) => kept + min));
  for (const tier of new Set(stakes.map((stake) => stake.tier))) {
    const members = stakes.filter((stake) => stake.tier === tier);
    const extra = Math.min(spare, sum(members.map(({ min, max }) => max - min)));
    const count = sum(members.map(({ min }) => min)) + extra;
    const dealt = splitByWeight(count, strategy === "aggregated" ? fewest(members, count) : members, uid);
    for (const { name, kept } of members) {
      const total = kept + (dealt.get(name) ?? 0);
      if (total > 0) division.set(name, total);
    }
    spare -= extra;
  }
  return division;
}

function whyImpossible(chosen: readonly Candidate[], replicas: number): string | undefined {
  const cramped = chosen.find(({ min, max }) => min > max);
  if (cramped) return `${cramped.name} has room for ${cramped.max} replicas, below its minimum of ${cramped.min}`;
  const least = sum(chosen.map(({ min }) => min));
  if (least > replicas) return `the replica bounds ask for at least ${least} replicas, but there are ${replicas}`;
  const most = sum(chosen.map(({ max }) => max));
  if (most >= replicas) return undefined;
  const limits = chosen.map(({ name, max, isFrozen }) => `${name} ${max}${isFrozen ? " (may not grow)" : ""}`);
  return `the clusters can take ${most} of ${replicas} replicas: ${limits.join(", ")}`;
}

/** Scaling to zero leaves the copies where they are. */
function atZero(chosen: readonly Candidate[], { strategy }: Problem): Division {
  const holders = chosen.filter(({ isHolder }) => isHolder);
  const keepers = strategy !== "duplicated" && holders.length > 0 ? holders : chosen;
  return new Map(keepers.map(({ name }) => [name, 0]));
}

/** Clusters that cannot grow keep what they have, which is no reason to give up the copies that make up the count. */
function duplicate(chosen: readonly Candidate[], { replicas, previous }: Problem): Division | Refusal {
  const copies = new Map(chosen.map((cluster) => [cluster.name, clamp(replicas, cluster)]));
  const total = sum([...copies.values()]);
  const dropsReplicas = [...previous].some(([name, held]) => held > 0 && !copies.has(name));
  if (total >= replicas || !dropsReplicas || !chosen.every(({ isFrozen }) => isFrozen)) return copies;
  const message = `only ${total} of ${replicas} replicas would be left: ${[...copies.keys()].join(", ")} cannot grow`;
  return { reason: "Unschedulable", message };
}

export function divide({ chosen, anchors }: Selection, problem: Problem): Division | Refusal {
  const { strategy, replicas } = problem;
  if (replicas === 0) return atZero(chosen, problem);
  if (strategy === "duplicated") return duplicate(chosen, problem);
  const message = whyImpossible(chosen, replicas);
  if (message !== undefined) return { reason: "Unschedulable", message };
  const anchorWishes = anchors.map((cluster): [Candidate, number] => [cluster, 1]);
  const bounded = raised(chosen, [...cordonWishes(chosen, problem), ...anchorWishes], replicas);
  return deal(stakesIn(bounded, problem), problem);
}
