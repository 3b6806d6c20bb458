import type { KubeObject } from "../api/object.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { Assessment, reasonsOf } from "./assessment.ts";
import { stateOf } from "./explain.ts";
import { bestNodes } from "./scores.ts";
import type { ClusterState } from "./state/cluster-state.ts";

export type Rehearsed =
  { readonly fits: true } | { readonly fits: false; readonly reasonsByNode: ReadonlyMap<string, readonly string[]> };

/** Schedules pods on paper, one after another and without preemption, in a cluster made of these objects. */
export class Rehearsal {
  readonly #state: ClusterState;

  constructor(objects: readonly KubeObject[]) {
    this.#state = stateOf(objects);
  }

  /** A pod that fits keeps its room against those that follow. */
  place(pod: Pod): Rehearsed {
    const state = this.#state;
    const { nodes } = state.layout;
    const assessment = new Assessment(pod, state);
    const feasible = nodes.filter((node) => assessment.fits(node));
    const [best] = bestNodes(pod, feasible, state);
    if (best) {
      state.placePod(pod, best.name);
      return { fits: true };
    }
    const rejections = nodes.flatMap((node) => assessment.rejectionBy(node) ?? []);
    return { fits: false, reasonsByNode: new Map(rejections.map((each) => [each.node.name, reasonsOf(each)])) };
  }
}
