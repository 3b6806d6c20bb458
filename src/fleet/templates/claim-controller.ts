import type { PropagationPolicy } from "../../api/fleet/policy.ts";
import { StagedRollouts } from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { isBeingDeleted } from "../../api/object.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { BINDINGS, type BothScopes, OVERRIDES, POLICIES, watchBoth } from "../both-scopes.ts";
import { type ObservedTemplate, planClaim } from "./claim-plan.ts";
import { isEdit } from "./content.ts";
import { byDependency } from "./dependencies.ts";
import { bindingKeyFor, isTemplate, referenceTo, templateKey, templateOfKey } from "./reference.ts";
import type { Templates } from "./templates.ts";
import { mayRunOlderPods } from "./workloads.ts";

/** Keyed by template. A binding that outlives its template is left to the garbage collector. */
export function claimController(templates: Templates): Component {
  /** The templates that a policy could select, whatever their labels. */
  function inReachOf(policy: PropagationPolicy | undefined): string[] {
    return (policy?.spec.resourceSelectors ?? []).flatMap((selector) => {
      const namespace = policy?.metadata.namespace ?? selector.namespace;
      const { name } = selector;
      if (name && namespace) return [templateKey({ ...selector, namespace, name })];
      const objects = templates.list(selector, namespace).filter(({ metadata }) => !name || metadata.name === name);
      return objects.map((object) => templateKey(referenceTo(object)));
    });
  }

  function concerning(binding: Binding | undefined): string[] {
    return binding ? [templateKey(binding.spec.resource), ...byDependency(binding)] : [];
  }

  return defineController<ObservedTemplate>({
    name: "claims",
    setUp(on) {
      templates.onChange((current, previous) => {
        if (current === undefined) return;
        const hasRolledOut = previous !== undefined && mayRunOlderPods(previous) && !mayRunOlderPods(current);
        if (hasRolledOut || isEdit(current, previous)) on.enqueue(templateKey(referenceTo(current)));
      });
      const policies: BothScopes<PropagationPolicy> = watchBoth(on, POLICIES, (...both) => both.flatMap(inReachOf));
      const bindings = watchBoth(on, BINDINGS, (...both) => (isEdit(...both) ? both.flatMap(concerning) : []));
      const overrides = watchBoth(on, OVERRIDES, (current, previous) => {
        const name = previous === undefined ? current?.metadata.name : undefined;
        const waiting = policies.list().filter(({ spec }) => name && spec.dependentOverrides?.includes(name));
        return waiting.flatMap(inReachOf);
      });
      const rollouts = on.related(StagedRollouts, (...both) =>
        both.flatMap((rollout) => (rollout ? [templateKey(rollout.spec.resource)] : [])),
      );
      return {
        observe(key) {
          const ref = templateOfKey(key);
          const template = templates.get(ref);
          const type = templates.typeOf(ref);
          if (!template || !type || isBeingDeleted(template) || !isTemplate(template)) return undefined;
          return {
            type,
            template,
            binding: bindings.get(bindingKeyFor(ref)),
            policies: policies.seenFrom(ref.namespace),
            overrides: overrides.seenFrom(ref.namespace),
            revisions: rollouts.get(bindingKeyFor(ref))?.status?.revisions?.map(({ manifest }) => manifest) ?? [],
            users: bindings.indexed(byDependency, key),
          };
        },
        plan: planClaim,
      };
    },
  });
}
