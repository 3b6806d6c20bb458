import { Clusters } from "../../api/fleet/cluster.ts";
import { type Binding, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf } from "../../api/object.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byNamespace, type Indexer } from "../../reconcile/indexes.ts";
import { findCondition } from "../../rules/conditions.ts";
import { BINDINGS, ownKey, watchBoth } from "../both-scopes.ts";
import { isClusterNews } from "../members/condition.ts";
import type { Members } from "../members/members.ts";
import { followsRoom } from "../placement/strategy.ts";
import { isEdit } from "../templates/content.ts";
import { bindingKeysOf, byBinding, clusterOf } from "../works/work.ts";
import type { ObservedPlacement } from "./observed.ts";
import { planPlacementOf } from "./plan.ts";

export type SchedulingOptions = {
  readonly members: Members;
  readonly failoverAfterMs: number | undefined;
  watchingSinceMs(): number;
};

const byScheduled: Indexer<Binding> = ({ status }) => [findCondition(status?.conditions, "Scheduled")?.status ?? ""];

/** Keyed by binding. It alone writes a binding's assignment and status. */
export function placementController({ members, failoverAfterMs, watchingSinceMs }: SchedulingOptions): Component {
  return defineController<ObservedPlacement>({
    name: "placement",
    setUp(on) {
      const bindings = watchBoth(on, BINDINGS, (...both) => (isEdit(...both) ? ownKey(...both) : []));
      const works = on.related(Works, bindingKeysOf);
      // A change in room alone moves nothing, but may let in what did not fit.
      const clusters = on.related(Clusters, (...both) =>
        (isClusterNews(...both) ? bindings.list() : bindings.indexed(byScheduled, "False")).map(keyOf),
      );
      members.onUnschedulablePod((namespace) => {
        for (const binding of bindings.indexed(byNamespace, namespace)) {
          if (followsRoom(binding.spec.placement ?? {})) on.enqueue(keyOf(binding));
        }
      });
      return {
        observe(key) {
          const binding = bindings.get(key);
          if (binding === undefined || isBeingDeleted(binding)) return undefined;
          const live = works
            .index(byBinding)
            .get(key)
            .filter((work) => !isBeingDeleted(work));
          return {
            binding,
            clusters: new Map(clusters.list().map((cluster) => [keyOf(cluster), cluster])),
            works: new Map(live.map((work) => [clusterOf(work), work])),
            watchingSinceMs: watchingSinceMs(),
            failoverAfterMs,
            unschedulablePods: (cluster) => members.unschedulablePods(cluster, binding.metadata.namespace ?? ""),
          };
        },
        plan: planPlacementOf,
      };
    },
  });
}
