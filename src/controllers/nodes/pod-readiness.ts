import { keyOf } from "../../api/object.ts";
import { Nodes, type Pod, Pods } from "../../api/types/core-v1.ts";
import { type Action, updateStatus, warning } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import { byNode } from "../pods/indexes.ts";
import { isDown } from "./taints.ts";

/** Takes a pod on a node that is down out of its Services. */
function plan(pod: Pod, nowMs: number): Action[] {
  const ready = findCondition(pod.status?.conditions, "Ready");
  if (ready?.status !== "True") return [];
  const conditions = withCondition(pod.status?.conditions, { ...ready, status: "False" }, nowMs);
  return [
    updateStatus(Pods, { ...pod, status: { ...pod.status, conditions } }),
    warning(pod, "NodeNotReady", "Node is not ready"),
  ];
}

/** Wakes when a node goes down, not when a pod changes: a node that still reports on its pods has the last word. */
export const podReadiness = defineController<Pod>({
  name: "node-controller",
  setUp(on, { informers }) {
    const pods = informers.of(Pods);
    const nodes = on.related(Nodes, (node, previous) => {
      const hasGoneDown = node !== undefined && isDown(node) && !(previous && isDown(previous));
      return hasGoneDown ? pods.index(byNode).get(node.metadata.name).map(keyOf) : [];
    });

    function isStranded(pod: Pod): boolean {
      const node = nodes.get(pod.spec.nodeName ?? "");
      return node !== undefined && isDown(node);
    }

    on.related(Pods, (pod, previous) => (pod && !previous && isStranded(pod) ? [keyOf(pod)] : []));
    return {
      observe(key) {
        const pod = pods.get(key);
        return pod && isStranded(pod) ? pod : undefined;
      },
      plan,
    };
  },
});
