import {
  ValidatingAdmissionPolicies,
  type ValidatingAdmissionPolicy,
} from "../../api/types/admissionregistration-v1.ts";
import { type Action, updateStatus } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";

function plan(policy: ValidatingAdmissionPolicy): Action[] {
  const observedGeneration = policy.metadata.generation;
  if (policy.status?.observedGeneration === observedGeneration) return [];
  const status = { ...policy.status, observedGeneration, typeChecking: {} };
  return [updateStatus(ValidatingAdmissionPolicies, { ...policy, status })];
}

/** An admission policy is in force as soon as it is stored. Its status says so, for clients that wait on it. */
export const policyStatusController: Component = defineController<ValidatingAdmissionPolicy>({
  name: "validatingadmissionpolicy-status-controller",
  setUp(on) {
    const policies = on.primary(ValidatingAdmissionPolicies);
    return { observe: (key) => policies.get(key), plan };
  },
});
