/** The second step: which of the candidates to use, so that every spread constraint holds. */
import type { SpreadConstraint } from "../../api/fleet/policy.ts";
import { own } from "../../api/values.ts";
import { sum } from "../../rules/rollout.ts";
import { fieldValues } from "./affinity.ts";
import { type Candidate, type Exclusions, type Problem, sift, whyClosed } from "./candidates.ts";
import type { Refusal } from "./input.ts";

export type Selection = {
  readonly chosen: readonly Candidate[];
  /** Those that should get a replica, because the minimums of the constraints rest on them. */
  readonly anchors: readonly Candidate[];
};

type Range = { readonly min: number; readonly max: number };
/** A way to sort clusters into groups, such as by region, and how many of those groups to use. */
type Grouping = Range & { readonly noun: string; groupsOf(cluster: Candidate): readonly string[] };
/** One group that is to be used, such as the region `east`. */
type Group = (cluster: Candidate) => boolean;

/** The search tries the best-ranked sets of groups first, and settles for what it has found within these limits. */
const MOST_SETS_OF_ONE_SIZE = 200;
const MOST_SETS = 5000;

function rangeOf({ minGroups, maxGroups }: SpreadConstraint): Range {
  return { min: minGroups || 1, max: maxGroups || Number.POSITIVE_INFINITY };
}

function isByCluster({ spreadByLabel, spreadByField = "cluster" }: SpreadConstraint): boolean {
  return !spreadByLabel && spreadByField === "cluster";
}

function groupingOf(constraint: SpreadConstraint): Grouping {
  const { spreadByLabel: label, spreadByField: field = "cluster" } = constraint;
  const range = rangeOf(constraint);
  if (!label) return { ...range, noun: field, groupsOf: (cluster) => fieldValues(cluster, field) };
  return { ...range, noun: `"${label}" label`, groupsOf: ({ labels }) => [own(labels, label) ?? []].flat() };
}

/** Ranked as their best clusters are. */
function groupNames(pool: readonly Candidate[], grouping: Grouping): string[] {
  return [...new Set(pool.flatMap(grouping.groupsOf))];
}

function* subsets<T>(items: readonly T[], size: number): Generator<T[]> {
  if (size === 0) return yield [];
  for (const [index, first] of items.slice(0, items.length - size + 1).entries()) {
    for (const rest of subsets(items.slice(index + 1), size - 1)) yield [first, ...rest];
  }
}

/** Each way to choose groups under all the groupings, fewest and best first, with the clusters that it leaves. */
function* choices(
  pool: readonly Candidate[],
  [grouping, ...others]: readonly Grouping[],
  groups: readonly Group[] = [],
): Generator<{ pool: readonly Candidate[]; groups: readonly Group[] }> {
  // A dead end counts as a choice, so that the limit on their number bounds the work.
  const names = grouping ? groupNames(pool, grouping) : [];
  if (grouping === undefined) return yield { pool, groups };
  if (names.length < grouping.min) return yield { pool: [], groups };
  for (let size = grouping.min; size <= Math.min(grouping.max, names.length); size++) {
    let tried = 0;
    for (const subset of subsets(names, size)) {
      if (tried++ === MOST_SETS_OF_ONE_SIZE) break;
      const added = subset.map((name) => (cluster: Candidate) => grouping.groupsOf(cluster).includes(name));
      const within = pool.filter((cluster) => added.some((group) => group(cluster)));
      yield* choices(within, others, [...groups, ...added]);
    }
  }
}

/** A few clusters that between them are in every group: for one grouping, the top cluster of each. */
function representatives(pool: readonly Candidate[], groups: readonly Group[]): Candidate[] | undefined {
  const picked: Candidate[] = [];
  let missing = groups;
  while (missing.length > 0) {
    const gains = pool.map((cluster) => missing.filter((group) => group(cluster)).length);
    const best = pool[gains.indexOf(Math.max(1, ...gains))];
    if (best === undefined) return undefined;
    picked.push(best);
    missing = missing.filter((group) => !group(best));
  }
  return picked;
}

function holds(chosen: readonly Candidate[], replicas: number): boolean {
  return sum(chosen.map(({ max }) => max)) >= replicas;
}

/** Trades the lowest-ranked clusters for roomier ones until the replicas fit, never emptying a group. */
function withRoomFor(
  replicas: number,
  first: readonly Candidate[],
  pool: readonly Candidate[],
  groups: readonly Group[],
): readonly Candidate[] {
  let chosen = first;
  const roomiestFirst = [...pool].sort((a, b) => b.max - a.max);
  for (const outgoing of [...first].reverse()) {
    if (holds(chosen, replicas)) break;
    const staying = chosen.filter((cluster) => cluster !== outgoing);
    const vacated = groups.filter((group) => !staying.some(group));
    const incoming = roomiestFirst.find(
      (cluster) => cluster.max > outgoing.max && !chosen.includes(cluster) && vacated.every((group) => group(cluster)),
    );
    if (incoming) chosen = [...staying, incoming];
  }
  return pool.filter((cluster) => chosen.includes(cluster));
}

function startingWith(first: readonly Candidate[], pool: readonly Candidate[], count: number): Candidate[] {
  return [...new Set([...first, ...pool])].slice(0, Math.max(count, first.length));
}

function select(
  pool: readonly Candidate[],
  groups: readonly Group[],
  count: Range,
  need: number,
): Selection | undefined {
  const needed = representatives(pool, groups);
  if (needed === undefined || needed.length > count.max || pool.length < count.min) return undefined;
  const chosen = withRoomFor(need, startingWith(needed, pool, count.max), pool, groups);
  return { chosen, anchors: startingWith(representatives(chosen, groups) ?? [], chosen, count.min) };
}

/** The first selection with room for `need` replicas, or else the first that meets the constraints. */
function search(
  pool: readonly Candidate[],
  groupings: readonly Grouping[],
  count: Range,
  need: number,
): Selection | undefined {
  let fallback: Selection | undefined;
  let tried = 0;
  for (const choice of choices(pool, groupings)) {
    const selection = select(choice.pool, choice.groups, count, need);
    if (selection && holds(selection.chosen, need)) return selection;
    fallback ??= selection;
    if (++tried === MOST_SETS || (fallback && !holds(pool, need))) break;
  }
  return fallback;
}

function shortfall(pool: readonly Candidate[], groupings: readonly Grouping[], count: Range): string {
  if (pool.length < count.min) return `the spread needs ${count.min} clusters, but ${pool.length} can be used`;
  const short = groupings.find((grouping) => groupNames(pool, grouping).length < grouping.min);
  if (short === undefined) return "no choice of clusters meets all the spread constraints together";
  return `the spread needs ${short.min} values of ${short.noun}, but the usable clusters have ${groupNames(pool, short).length}`;
}

/**
 * Karmada spreads dynamic and aggregated replicas by cluster and region only in the sense of choosing where they may
 * go. Every other divided spread also puts a replica in each group that it counts.
 */
function fillsEveryGroup({ strategy, replicas }: Problem, groupings: readonly Grouping[]): boolean {
  if (strategy === "duplicated" || replicas === 0) return false;
  return strategy === "static" || groupings.some(({ noun }) => noun !== "region");
}

export function spread(candidates: readonly Candidate[], problem: Problem, excluded: Exclusions): Selection | Refusal {
  const { spreadConstraints: constraints = [] } = problem.placement;
  if (constraints.length === 0) return { chosen: candidates, anchors: [] };
  const groupings = constraints.filter((constraint) => !isByCluster(constraint)).map(groupingOf);
  const counts = constraints.filter(isByCluster).map(rangeOf);
  const count = { min: Math.max(1, ...counts.map(({ min }) => min)), max: Math.min(...counts.map(({ max }) => max)) };
  const mustFill = fillsEveryGroup(problem, groupings);

  const pool = sift(candidates, excluded, (cluster) => {
    const lacking = groupings.find((grouping) => grouping.groupsOf(cluster).length === 0);
    if (lacking) return `it has no ${lacking.noun}, by which the policy spreads`;
    return mustFill ? whyClosed(cluster, problem) : undefined;
  });
  const need = problem.strategy === "duplicated" ? 0 : problem.replicas;
  const selection = count.min <= count.max ? search(pool, groupings, count, need) : undefined;
  if (selection === undefined) return { reason: "SchedulerError", message: shortfall(pool, groupings, count) };
  const chosen = sift(pool, excluded, (cluster) =>
    selection.chosen.includes(cluster) ? undefined : "the spread constraints are met by clusters that rank higher",
  );
  return { chosen, anchors: mustFill ? selection.anchors : [] };
}
