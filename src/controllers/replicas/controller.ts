import type { Selector } from "../../api/labels.ts";
import { controllerOf } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { ReplicaSets } from "../../api/types/apps-v1.ts";
import { type Pod, Pods, ReplicationControllers } from "../../api/types/core-v1.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import { watchDependants } from "../workloads/ownership.ts";
import { type Observed, plan, type Replicated } from "./plan.ts";

function replicasController<T extends Replicated>(
  name: string,
  type: ResourceType<T>,
  selectorOf: (set: T) => Selector,
): Component {
  return defineController<Observed>({
    name,
    setUp(on) {
      const sets = on.primary(type);
      const podsOf = watchDependants(on, Pods, sets, selectorOf);

      function relativesOf(set: T): Pod[] {
        const owner = controllerOf(set);
        const siblings = owner ? sets.index(byController).get(owner.uid) : [set];
        return siblings.flatMap((sibling) => podsOf(sibling).owned).filter(isPodActive);
      }

      return {
        observe(key) {
          const set = sets.get(key);
          return set && { type, set, selector: selectorOf(set), pods: podsOf(set), relatives: () => relativesOf(set) };
        },
        plan,
      };
    },
  });
}

export const replicaSetController = replicasController(
  "replicaset-controller",
  ReplicaSets,
  (set) => set.spec.selector,
);

export const replicationController = replicasController("replication-controller", ReplicationControllers, (set) => ({
  matchLabels: set.spec.selector,
}));
