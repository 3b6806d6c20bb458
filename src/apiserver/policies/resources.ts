/** ValidatingAdmissionPolicy and ValidatingAdmissionPolicyBinding. */
import { formatSelector } from "../../api/labels.ts";
import { keyOfRef } from "../../api/object.ts";
import {
  type MatchResources,
  type ParamRef,
  ValidatingAdmissionPolicies,
  type ValidatingAdmissionPolicy,
  type ValidatingAdmissionPolicyBinding,
  ValidatingAdmissionPolicyBindings,
} from "../../api/types/admissionregistration-v1.ts";
import { ageColumn, nameColumn } from "../columns.ts";
import { specChanged } from "../generation.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../kinds/validation/defaulting.ts";
import { each, present } from "../kinds/validation/fields.ts";
import { validateConditions } from "../kinds/validation/metadata.ts";
import { defineResource, type Resource } from "../resource.ts";
import { ruleWithDefaults, SELECTION_DEFAULTS } from "../webhooks/configurations.ts";
import type { OnDemand } from "../webhooks/on-demand.ts";

type Validation = OnDemand<typeof import("./validation.ts")>;

const UNSET = "<unset>";

function criteriaWithDefaults(criteria: MatchResources): MatchResources {
  return withFields(withDefaults(criteria, SELECTION_DEFAULTS), {
    resourceRules: editEach(criteria.resourceRules, ruleWithDefaults),
    excludeResourceRules: editEach(criteria.excludeResourceRules, ruleWithDefaults),
  });
}

export function policyResource(validation: Validation): Resource {
  return defineResource<ValidatingAdmissionPolicy>({
    type: ValidatingAdmissionPolicies,
    requiresResourceVersion: true,
    defaults(policy) {
      const matchConstraints = editIfSet(policy.spec.matchConstraints, criteriaWithDefaults);
      const spec = withDefaults(withFields(policy.spec, { matchConstraints }), { failurePolicy: "Fail" });
      return withFields(policy, { spec });
    },
    isNewGeneration: specChanged,
    validate: (policy, previous, context) => validation.loaded.validatePolicy(policy, previous, context),
    status: {
      validate: ({ status }) => [
        ...each("status.typeChecking.expressionWarnings", status?.typeChecking?.expressionWarnings, (path, item) => [
          ...present(`${path}.warning`, item.warning),
          ...present(`${path}.fieldRef`, item.fieldRef.trim()),
        ]),
        ...validateConditions("status.conditions", status?.conditions),
      ],
    },
    columns: [
      nameColumn,
      {
        name: "Validations",
        type: "integer",
        description: "How many validations the policy holds.",
        cell: ({ spec }) => spec.validations?.length ?? 0,
      },
      {
        name: "ParamKind",
        description: "The kind of the objects that configure the policy.",
        cell: ({ spec: { paramKind } }) => (paramKind ? `${paramKind.apiVersion}/${paramKind.kind}` : UNSET),
      },
      ageColumn,
    ],
  });
}

function describeParamRef({ name, namespace, selector }: ParamRef): string {
  return name ? keyOfRef({ namespace: namespace || "*", name }) : formatSelector(selector);
}

export function bindingResource(validation: Validation): Resource {
  return defineResource<ValidatingAdmissionPolicyBinding>({
    type: ValidatingAdmissionPolicyBindings,
    requiresResourceVersion: true,
    defaults(binding) {
      const matchResources = editIfSet(binding.spec.matchResources, criteriaWithDefaults);
      return withFields(binding, { spec: withFields(binding.spec, { matchResources }) });
    },
    isNewGeneration: specChanged,
    validate: (binding, previous, context) => validation.loaded.validateBinding(binding, previous, context),
    columns: [
      nameColumn,
      { name: "PolicyName", description: "The policy that is put into force.", cell: ({ spec }) => spec.policyName },
      {
        name: "ParamRef",
        description: "The objects that configure the policy.",
        cell: ({ spec: { paramRef } }) => (paramRef ? describeParamRef(paramRef) : UNSET),
      },
      ageColumn,
    ],
  });
}
