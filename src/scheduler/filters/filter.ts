import type { Misfit, Verdict } from "../../rules/fit.ts";
import type { NodeState } from "../state/node-state.ts";

/** What stands in a pod's way, by the kind of change that could remove it. A change to a node can remove any. */
export type Obstacle = "node" | "room" | "neighbours" | "storage";

/** One hard rule, prepared for one pod. It reads live counts, so it stays right while preemption tries things out. */
export type Filter = {
  readonly obstacle: Obstacle;
  /** Empty if the pod may go to the node. */
  misfitsOn(node: NodeState): readonly Misfit[];
};

export const NO_MISFITS: readonly Misfit[] = [];

export function filterBy(obstacle: Obstacle, verdictOn: (node: NodeState) => Verdict): Filter {
  return {
    obstacle,
    misfitsOn(node) {
      const verdict = verdictOn(node);
      return verdict.fits ? NO_MISFITS : [verdict];
    },
  };
}

/** A misfit that stays whichever pods leave. */
export function lasting(reason: string, detail: string): Misfit {
  return { fits: false, reason, detail, preemptionMayHelp: false };
}

/** A misfit that other pods cause. */
export function crowding(reason: string, detail: string): Misfit {
  return { fits: false, reason, detail, preemptionMayHelp: true };
}
