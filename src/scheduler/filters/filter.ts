import type { Misfit, Verdict } from "../../rules/fit.ts";
import type { NodeState } from "../state/node-state.ts";

/** What stands in a pod's way, by the kind of change that could remove it. A change to a node can remove any. */
export type Obstacle = "node" | "room" | "neighbours" | "storage";

/** One hard rule, prepared for one pod. It reads live counts, so it stays right while preemption tries things out. */
export type Filter = {
  readonly obstacle: Obstacle;
  /** The quick answer, which spends nothing on wording. */
  passes(node: NodeState): boolean;
  /** Empty if the node passes. */
  misfitsOn(node: NodeState): readonly Misfit[];
};

export function filterBy(obstacle: Obstacle, verdictOn: (node: NodeState) => Verdict): Filter {
  return {
    obstacle,
    passes: (node) => verdictOn(node).fits,
    misfitsOn(node) {
      const verdict = verdictOn(node);
      return verdict.fits ? [] : [verdict];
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
