import { keyOf } from "../../api/object.ts";
import { DaemonSets } from "../../api/types/apps-v1.ts";
import { type Node, Nodes, Pods } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { defineController } from "../../reconcile/controller.ts";
import { isPodActive, isPodFinished } from "../../rules/pod-status.ts";
import { watchHistory } from "../workloads/history.ts";
import { controllerKeyOf, watchDependants } from "../workloads/ownership.ts";
import { FailureLog } from "./failures.ts";
import { type Observed, plan } from "./plan.ts";

function isPlacedAlike(a: Node | undefined, b: Node | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  return deepEqual(a.metadata.labels, b.metadata.labels) && deepEqual(a.spec?.taints, b.spec?.taints);
}

export const daemonSetController = defineController<Observed>({
  name: "daemon-set-controller",
  setUp(on, { clock, informers, signal }) {
    const sets = on.primary(DaemonSets);
    const podsOf = watchDependants(on, Pods, sets, (set) => set.spec.selector);
    const historyOf = watchHistory(on, sets);
    const nodes = on.related(Nodes, (current, previous) =>
      isPlacedAlike(current, previous) ? [] : sets.list().map(keyOf),
    );

    const failures = new FailureLog();
    informers.of(Pods).onChange((current, previous) => {
      const hasJustFinished = current && previous && isPodActive(previous) && isPodFinished(current);
      if (!hasJustFinished) return;
      const set = sets.get(controllerKeyOf(current, DaemonSets));
      if (set) failures.noteFailure(set, current.spec.nodeName ?? "", clock.nowMs());
    }, signal);

    return {
      observe(key) {
        const set = sets.get(key);
        if (set === undefined) return undefined;
        const retryAtMs = (nodeName: string): number => failures.retryAtMs(set, nodeName);
        return { set, pods: podsOf(set), history: historyOf(set), nodes: nodes.list(), retryAtMs };
      },
      plan,
    };
  },
});
