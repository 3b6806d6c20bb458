import { Clusters } from "../../api/fleet/cluster.ts";
import { ClusterOverridePolicies, OverridePolicies } from "../../api/fleet/policy.ts";
import { RolloutPolicies, StagedRollouts } from "../../api/fleet/rollout.ts";
import { ResourceBindings, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf } from "../../api/object.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { ownKey } from "../both-scopes.ts";
import { isClusterNews } from "../members/condition.ts";
import type { Members } from "../members/members.ts";
import { isEdit } from "../templates/content.ts";
import { bindingKeyFor, referenceTo } from "../templates/reference.ts";
import type { Templates } from "../templates/templates.ts";
import { bindingKeysOf, byBinding, clusterOf } from "../works/work.ts";
import type { ObservedRollout } from "./observed.ts";
import { planRollout } from "./plan.ts";
import { policyFor } from "./stages.ts";

export type RolloutOptions = { readonly templates: Templates; readonly members: Members; watchingSinceMs(): number };

/** Keyed by binding. It only decides; the works controller sends each member what the decision allows. */
export function rolloutController({ templates, members, watchingSinceMs }: RolloutOptions): Component {
  return defineController<ObservedRollout>({
    name: "rollouts",
    setUp(on, { informers }) {
      const rollouts = on.primary(StagedRollouts);
      // Most bindings have no rollout, and their Works change all the time.
      const withRollout = (keys: readonly string[]): string[] => keys.filter((key) => rollouts.get(key));
      const bindings = on.related(ResourceBindings, (...both) => (isEdit(...both) ? ownKey(...both) : []));
      const works = on.related(Works, (...both) => withRollout(bindingKeysOf(...both)));
      const clusters = on.related(Clusters, (...both) => (isClusterNews(...both) ? rollouts.list().map(keyOf) : []));
      const policies = on.related(RolloutPolicies, (current, previous) =>
        bindings.inNamespace((current ?? previous)?.metadata.namespace).map(keyOf),
      );
      const overrides = informers.of(OverridePolicies);
      const clusterOverrides = informers.of(ClusterOverridePolicies);
      templates.onChange((current, previous) => {
        if (current && isEdit(current, previous)) on.enqueue(bindingKeyFor(referenceTo(current)));
      });
      members.onFailingPod((namespace) => {
        for (const rollout of rollouts.inNamespace(namespace)) on.enqueue(keyOf(rollout));
      });
      return {
        observe(key) {
          const binding = bindings.get(key);
          const template = binding && templates.get(binding.spec.resource);
          if (!binding || !template || binding.spec.resource.uid !== template.metadata.uid) return undefined;
          const { namespace = "" } = binding.metadata;
          const policy = policyFor(template, policies.inNamespace(namespace));
          const rollout = rollouts.get(key);
          if (isBeingDeleted(template) || isBeingDeleted(binding) || !(policy || rollout)) return undefined;
          const owned = works.index(byBinding).get(key);
          return {
            template,
            binding,
            policy,
            rollout,
            works: new Map(owned.filter((work) => !isBeingDeleted(work)).map((work) => [clusterOf(work), work])),
            overrides: [...clusterOverrides.list(), ...overrides.inNamespace(namespace)],
            watchingSinceMs: watchingSinceMs(),
            clusterNamed: (name) => clusters.get(name),
            failingPods: (cluster) => members.failingPods(cluster, namespace),
            memberClient: (cluster) => members.clientOf(cluster),
            answers: (cluster) => members.answers(cluster),
          };
        },
        plan: planRollout,
      };
    },
  });
}
