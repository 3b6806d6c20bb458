import { matchesSelector } from "../api/labels.ts";
import { isBeingDeleted } from "../api/object.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { PodDisruptionBudget } from "../api/types/policy-v1.ts";
import { own } from "../api/values.ts";
import { byNamespace } from "../reconcile/indexes.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { addTo } from "./state/label-index.ts";
import { namespaceOf } from "./state/pod-query.ts";

/** The disruption budgets, less what earlier preemptions have spent and their status cannot show yet. */
export class Budgets {
  readonly #state: ClusterState;
  #spent: Map<PodDisruptionBudget, number> | undefined;

  constructor(state: ClusterState) {
    this.#state = state;
  }

  /** The pods whose eviction, in this order, would exceed a budget. */
  violatedBy(pods: readonly Pod[]): Set<Pod> {
    this.#spent ??= this.#spentOnVictims();
    const spent = new Map(this.#spent);
    const violating = new Set<Pod>();
    for (const pod of pods.filter((each) => !this.#state.isLeaving(each))) {
      for (const budget of this.#covering(pod)) {
        if (addTo(spent, budget, 1) > (budget.status?.disruptionsAllowed ?? 0)) violating.add(pod);
      }
    }
    return violating;
  }

  #spentOnVictims(): Map<PodDisruptionBudget, number> {
    const spent = new Map<PodDisruptionBudget, number>();
    for (const uid of this.#state.victims) {
      const pod = this.#state.resident(uid)?.pod;
      if (pod && !isBeingDeleted(pod)) for (const budget of this.#covering(pod)) addTo(spent, budget, 1);
    }
    return spent;
  }

  /** A budget that lists the pod as disrupted has already paid for it. */
  #covering(pod: Pod): PodDisruptionBudget[] {
    const { name, labels } = pod.metadata;
    return this.#state.catalog.budgets
      .index(byNamespace)
      .get(namespaceOf(pod))
      .filter(({ spec, status }) => matchesSelector(spec.selector, labels) && !own(status?.disruptedPods, name));
  }
}
