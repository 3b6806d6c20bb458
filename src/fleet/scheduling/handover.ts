/** Make before break: a member gives up replicas only as their replacements become ready. */
import { sum } from "../../rules/rollout.ts";
import { type Counts, type Handover, NO_HANDOVER } from "./holdings.ts";

/** What is known of the copy in each member. */
export type Readiness = {
  /** Replicas that are available at the current generation, in a member that can be reached. */
  replacing(cluster: string): number;
  /** Replicas of any generation that are ready, in a member that can be reached. */
  serving(cluster: string): number;
  /** Whether the whole copy is healthy at the current generation. */
  isHealthy(cluster: string): boolean;
};

/** Starts a move, or redirects one that is under way. If no member gains anything, it is no move. */
export function beginHandover(before: Counts, after: Counts, underWay: Handover): Handover {
  const gains = (name: string, count: number): boolean =>
    count > (before.get(name) ?? -1) || underWay.to.includes(name);
  const to = [...after].filter(([name, count]) => gains(name, count)).map(([name]) => name);
  if (to.length === 0) return NO_HANDOVER;
  const from = new Map<string, number>();
  for (const name of new Set([...before.keys(), ...underWay.from.keys()])) {
    const held = Math.max(before.get(name) ?? 0, underWay.from.get(name) ?? 0);
    if (held > (after.get(name) ?? -1)) from.set(name, held);
  }
  return { from, to };
}

/**
 * Taking replicas from the `losers` is a move too, though no member gains any, if those that stay cannot yet serve without
 * them. From eu=2 us=2 to us=2, with nothing ready in us, us is the taker.
 */
export function takersOnNarrowing(
  losers: readonly string[],
  after: Counts,
  replicas: number,
  { serving }: Readiness,
): string[] {
  const losesServing = losers.some((name) => serving(name) > (after.get(name) ?? 0));
  const left = sum([...after].map(([name, count]) => Math.min(serving(name), count)));
  if (!losesServing || left >= replicas) return [];
  return [...after].filter(([name, count]) => serving(name) < count).map(([name]) => name);
}

/**
 * For divided replicas, the givers together keep only as many extra as the takers still lack.
 * On the way from eu=5 us=1 to eu=1 us=5, with 3 ready in us, 2 are lacking: eu runs 1 + 2.
 */
export function releaseReplicas({ from, to }: Handover, target: Counts, readiness: Readiness): Handover {
  const targetOf = (name: string): number => target.get(name) ?? 0;
  // An override or an autoscaler may run fewer than a member was given. Once those are healthy, no more will come.
  const starting = to.filter((name) => !readiness.isHealthy(name));
  let lacking = sum(starting.map((name) => Math.max(targetOf(name) - readiness.replacing(name), 0)));
  const kept = new Map<string, number>();
  const keepUpTo = (name: string, count: number): void => {
    const current = kept.get(name) ?? targetOf(name);
    const extra = Math.min(count - current, lacking);
    if (extra <= 0) return;
    kept.set(name, current + extra);
    lacking -= extra;
  };
  // Replicas that serve are worth more than those that do not, so they are the last to go.
  for (const [name, held] of from) keepUpTo(name, Math.min(held, readiness.serving(name)));
  for (const [name, held] of from) keepUpTo(name, held);
  return { from: kept, to };
}

/** Whole copies stay, at no more than the template's count, until every new one is healthy. */
export function releaseCopies(handover: Handover, target: Counts, replicas: number, readiness: Readiness): Handover {
  if (handover.to.every((name) => readiness.isHealthy(name))) return NO_HANDOVER;
  const leaving = [...handover.from].filter(([name]) => !target.has(name));
  return { from: new Map(leaving.map(([name, held]) => [name, Math.min(held, replicas)])), to: handover.to };
}
