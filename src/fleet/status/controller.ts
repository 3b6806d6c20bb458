import { type RolloutStatus, StagedRollouts } from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual, isRecord, own } from "../../api/values.ts";
import { type Action, updateStatus } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { BINDINGS, ownKey, watchBoth } from "../both-scopes.ts";
import { groupKindOf } from "../fields.ts";
import { currentStatus } from "../rollouts/gate.ts";
import { isEdit } from "../templates/content.ts";
import { bindingKeyFor, referenceTo } from "../templates/reference.ts";
import type { Templates } from "../templates/templates.ts";
import { AGGREGATORS } from "./aggregate.ts";

type Observed = {
  readonly type: ResourceType<KubeObject>;
  readonly template: KubeObject;
  readonly binding: Binding;
  readonly rollout: RolloutStatus | undefined;
};

function plan({ type, template, binding, rollout }: Observed, nowMs: number): Action[] {
  const aggregate = own(AGGREGATORS, groupKindOf(template));
  if (aggregate === undefined || binding.status === undefined) return [];
  const reports = (binding.status.aggregatedStatus ?? []).map(({ clusterName, status, health }) => ({
    cluster: clusterName,
    status,
    isReachable: health !== "Unknown",
    isHealthy: health === "Healthy",
  }));
  const current = isRecord(template.status) ? template.status : {};
  const fields = aggregate({ template, binding, reports, rollout }, nowMs);
  // The API leaves out most counters when they are zero.
  const isSame = Object.entries(fields).every(([field, value]) => deepEqual(value || 0, own(current, field) || 0));
  return isSame ? [] : [updateStatus(type, { ...template, status: { ...current, ...fields } })];
}

/** Keyed by binding. Writes what the members report back to the template. */
export function templateStatusController(templates: Templates): Component {
  return defineController<Observed>({
    name: "template-status",
    setUp(on) {
      const bindings = watchBoth(on, BINDINGS, ownKey);
      const rollouts = on.related(StagedRollouts, ownKey);
      templates.onChange((current, previous) => {
        if (current && isEdit(current, previous)) on.enqueue(bindingKeyFor(referenceTo(current)));
      });
      return {
        observe(key) {
          const binding = bindings.get(key);
          const template = binding && templates.get(binding.spec.resource);
          const type = template && templates.typeOf(template);
          if (!binding || !template || !type || isBeingDeleted(template)) return undefined;
          if (binding.spec.resource.uid !== template.metadata.uid) return undefined;
          return { type, template, binding, rollout: currentStatus(template, rollouts.get(key)) };
        },
        plan,
      };
    },
  });
}
