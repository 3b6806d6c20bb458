import type { Clock } from "../../environment/clock.ts";
import { recheck } from "../../reconcile/actions.ts";
import type { Reconciler } from "../../reconcile/controller.ts";

const LARGEST_UNPACED = 250;
const PODS_PER_MS = 4;

type Turn<Observed> = { readonly observed: Observed } | { readonly notBeforeMs: number };

/**
 * A plan reads all of a Service's pods, so planning for each change to thousands of them would take quadratic time.
 * This makes a large Service gather its changes: one with 4,000 pods is planned at most once a second.
 */
export function paced<Observed>(
  clock: Clock,
  podCount: (observed: Observed) => number,
  { observe, plan }: Reconciler<Observed>,
): Reconciler<Turn<Observed>> {
  const pauses = new Map<string, number>();
  return {
    observe(key) {
      const notBeforeMs = pauses.get(key) ?? 0;
      if (clock.nowMs() < notBeforeMs) return { notBeforeMs };
      pauses.delete(key);
      const observed = observe(key);
      if (observed === undefined) return undefined;
      const count = podCount(observed);
      if (count > LARGEST_UNPACED) pauses.set(key, clock.nowMs() + Math.floor(count / PODS_PER_MS));
      return { observed };
    },
    plan: (turn, nowMs) => ("observed" in turn ? plan(turn.observed, nowMs) : [recheck(turn.notBeforeMs)]),
  };
}
