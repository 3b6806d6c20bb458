import { Clusters } from "../../api/fleet/cluster.ts";
import { executionNamespace } from "../../api/fleet/names.ts";
import { RolloutPolicies, StagedRollouts } from "../../api/fleet/rollout.ts";
import { type Binding, Works } from "../../api/fleet/work.ts";
import { keyOf, keyOfRef } from "../../api/object.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byNamespace } from "../../reconcile/indexes.ts";
import { BINDINGS, type BothScopes, OVERRIDES, ownKey, watchBoth } from "../both-scopes.ts";
import { isClusterNews } from "../members/condition.ts";
import { unlessNewlyGated } from "../rollouts/gate.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import { awaitsScheduler } from "../scheduling/record.ts";
import { isEdit } from "../templates/content.ts";
import { bindingKeyFor, referenceTo } from "../templates/reference.ts";
import type { Templates } from "../templates/templates.ts";
import { companionsFreedBy, isCompanionIn } from "./companions.ts";
import { type ObservedBinding, planWorks } from "./plan.ts";
import { bindingKeysOf, byBinding } from "./work.ts";

/** Keyed by binding. Works name their binding, so those of one that went while the hub was down are still found. */
export function workController(templates: Templates): Component {
  return defineController<ObservedBinding>({
    name: "works",
    setUp(on) {
      templates.onChange((current, previous) => {
        if (current && isEdit(current, previous)) on.enqueue(bindingKeyFor(referenceTo(current)));
      });
      const bindings: BothScopes<Binding> = watchBoth(on, BINDINGS, (current, previous) => {
        if (previous === undefined) return ownKey(current, previous);
        const isNews = isEdit(current, previous) || awaitsScheduler(previous);
        return isNews ? [keyOf(previous), ...companionsFreedBy(previous, bindings)] : [];
      });
      const works = on.related(Works, (...both) => (isEdit(...both) ? bindingKeysOf(...both) : []));
      const overrides = watchBoth(on, OVERRIDES, (current, previous) => {
        const namespace = (current ?? previous)?.metadata.namespace;
        return (namespace ? bindings.seenFrom(namespace) : bindings.list()).map(keyOf);
      });
      const clusters = on.related(Clusters, (current, previous) => {
        const name = (current ?? previous)?.metadata.name ?? "";
        if (!isClusterNews(current, previous)) return [];
        const holders = bindings.list().filter((binding) => holdingsOf(binding).has(name));
        const owners = works.inNamespace(executionNamespace(name)).flatMap((work) => byBinding(work));
        return [...holders.map(keyOf), ...owners];
      });
      const rollouts = on.primary(StagedRollouts);
      const rolloutPolicies = on.related(RolloutPolicies, (current, previous) =>
        bindings.indexed(byNamespace, (current ?? previous)?.metadata.namespace ?? "").map(keyOf),
      );
      return {
        observe(key) {
          const binding = bindings.get(key);
          const owned = works.index(byBinding).get(key);
          if (binding === undefined && owned.length === 0) return undefined;
          return {
            binding,
            works: owned,
            template: binding && templates.get(binding.spec.resource),
            overrides: overrides.seenFrom(binding?.metadata.namespace),
            rollout: rollouts.get(key),
            rolloutPolicies: rolloutPolicies.inNamespace(binding?.metadata.namespace),
            clusterNamed: (name) => clusters.get(name),
            isCompanionIn: (member) => binding !== undefined && isCompanionIn(member, binding, bindings),
            workAt: (ref) => works.get(keyOfRef(ref)),
          };
        },
        plan: (observed, nowMs) => unlessNewlyGated(planWorks(observed), observed, nowMs),
      };
    },
  });
}
