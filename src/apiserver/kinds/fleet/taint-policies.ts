import { ClusterTaintPolicies, type ClusterTaintPolicy, type ConditionMatch } from "../../../api/fleet/policy.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { each, type FieldErrors, oneOf, optional, present, requiredOneOf } from "../validation/fields.ts";
import { validateTaints } from "./clusters.ts";
import { likeCustomResource } from "./common.ts";
import { validateAffinity } from "./placement.ts";
import { taintPolicySchema } from "./schemas/cluster.ts";

function validateMatch(path: string, { conditionType, operator, statusValues }: ConditionMatch): FieldErrors {
  return [
    ...present(`${path}.conditionType`, conditionType),
    ...requiredOneOf(`${path}.operator`, operator, ["In", "NotIn"]),
    ...present(`${path}.statusValues`, statusValues),
    ...each(`${path}.statusValues`, statusValues, (at, status) => oneOf(at, status, ["True", "False", "Unknown"])),
  ];
}

export function taintPolicies(): Resource {
  return defineResource<ClusterTaintPolicy>({
    type: ClusterTaintPolicies,
    ...likeCustomResource(taintPolicySchema()),
    validate: ({ spec }) => [
      ...optional("spec.targetClusters", spec.targetClusters, validateAffinity),
      ...each("spec.addOnConditions", spec.addOnConditions, validateMatch),
      ...each("spec.removeOnConditions", spec.removeOnConditions, validateMatch),
      ...present("spec.taints", spec.taints),
      ...validateTaints("spec.taints", spec.taints),
    ],
    columns: [nameColumn, ageColumn],
  });
}
