import type { Clock } from "../environment/clock.ts";
import { recheck } from "../reconcile/actions.ts";
import type { Reconciler } from "../reconcile/controller.ts";

const LARGEST_UNPACED = 250;
const OBJECTS_PER_MS = 4;

type Turn<Observed> = { readonly observed: Observed } | { readonly notBeforeMs: number };

/**
 * For a plan that reads many objects, such as all of a Service's pods: planning for each change to one of them would
 * take quadratic time. This makes a large key gather its changes, so one with 4,000 is planned at most once a second.
 */
export function paced<Observed>(
  clock: Clock,
  sizeOf: (observed: Observed) => number,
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
      const count = sizeOf(observed);
      if (count > LARGEST_UNPACED) pauses.set(key, clock.nowMs() + Math.floor(count / OBJECTS_PER_MS));
      return { observed };
    },
    plan: (turn, nowMs) => ("observed" in turn ? plan(turn.observed, nowMs) : [recheck(turn.notBeforeMs)]),
  };
}
