/** The defaults and rules of a policy's `placement`, and of the selectors that all policies share. */

import { invalid } from "../../../api/field-errors.ts";
import type {
  ClusterAffinity,
  FieldRequirement,
  NamedAffinity,
  Placement,
  ReplicaScheduling,
  ResourceSelector,
  SpreadConstraint,
} from "../../../api/fleet/policy.ts";
import { parseReplicaBounds } from "../../../api/fleet/replica-bounds.ts";
import { qualifiedNameProblems } from "../../../api/names.ts";
import type { Toleration } from "../../../api/types/core-v1.ts";
import { UserError } from "../../../environment/errors.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  nonNegative,
  oneOf,
  optional,
  positive,
  present,
  requiredName,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";
import { TAINT_EFFECTS } from "../validation/node-selector.ts";

const CLUSTER_FIELDS = ["provider", "region", "zone"];

function defaultSpread(constraint: SpreadConstraint): SpreadConstraint {
  return withDefaults(constraint, { minGroups: 1, spreadByField: constraint.spreadByLabel ? undefined : "cluster" });
}

function defaultScheduling(scheduling: ReplicaScheduling): ReplicaScheduling {
  if (scheduling.replicaSchedulingType === "Duplicated") return scheduling;
  return withDefaults(scheduling, { replicaSchedulingType: "Divided", replicaDivisionPreference: "Weighted" });
}

export function defaultPlacement(placement: Placement): Placement {
  return withFields(placement, {
    spreadConstraints: editEach(placement.spreadConstraints, defaultSpread),
    replicaScheduling: editIfSet(placement.replicaScheduling, defaultScheduling),
  });
}

/** In a namespaced policy, a selector that names no namespace means the policy's own. */
export function selectorsIn(
  namespace: string | undefined,
  selectors: readonly ResourceSelector[] | undefined,
): readonly ResourceSelector[] | undefined {
  return editEach(selectors, (selector) => withDefaults(selector, { namespace }));
}

export function validateSelectors(
  selectors: readonly ResourceSelector[] | undefined,
  policyNamespace: string | undefined,
): FieldErrors {
  return each("spec.resourceSelectors", selectors, (path, { apiVersion, kind, namespace, labelSelector }) => {
    const isForeign = Boolean(policyNamespace && namespace && namespace !== policyNamespace);
    return [
      ...present(`${path}.apiVersion`, apiVersion),
      ...present(`${path}.kind`, kind),
      ...invalidIf(isForeign, `${path}.namespace`, namespace, "must be the policy's own namespace"),
      ...validateLabelSelector(`${path}.labelSelector`, labelSelector),
    ];
  });
}

function validateFieldRequirement(path: string, { key, operator }: FieldRequirement): FieldErrors {
  return [
    ...requiredOneOf(`${path}.key`, key, CLUSTER_FIELDS),
    ...requiredOneOf(`${path}.operator`, operator, ["In", "NotIn"]),
  ];
}

export function validateAffinity(path: string, { labelSelector, fieldSelector }: ClusterAffinity): FieldErrors {
  return [
    ...validateLabelSelector(`${path}.labelSelector`, labelSelector),
    ...each(`${path}.fieldSelector.matchExpressions`, fieldSelector?.matchExpressions, validateFieldRequirement),
  ];
}

function validateNamedAffinity(path: string, affinity: NamedAffinity, takenNames: Set<string>): FieldErrors {
  const name = affinity.affinityName;
  return [
    ...requiredName(`${path}.affinityName`, name, qualifiedNameProblems),
    ...invalidIf(isRepeat(takenNames, name), `${path}.affinityName`, name, "each affinity must have a unique name"),
    ...validateAffinity(path, affinity),
  ];
}

function validateGroups(path: string, groups: Placement["clusterAffinities"]): FieldErrors {
  const groupNames = new Set<string>();
  return each(path, groups, (groupPath, group) => {
    const namesInGroup = new Set([group.affinityName]);
    return [
      ...validateNamedAffinity(groupPath, group, groupNames),
      ...each(`${groupPath}.overflowAffinities`, group.overflowAffinities, (overflowPath, overflow) =>
        validateNamedAffinity(overflowPath, overflow, namesInGroup),
      ),
    ];
  });
}

/** Looser than a pod's: Karmada's own samples have a toleration with an effect and nothing else. */
function validateToleration(path: string, { operator, effect }: Toleration): FieldErrors {
  return [
    ...oneOf(`${path}.operator`, operator, ["Equal", "Exists"]),
    ...oneOf(`${path}.effect`, effect, TAINT_EFFECTS),
  ];
}

function validateConstraint(path: string, constraint: SpreadConstraint): FieldErrors {
  const { spreadByField, spreadByLabel, minGroups = 1, maxGroups = 0 } = constraint;
  const isUpsideDown = maxGroups > 0 && maxGroups < minGroups;
  return [
    ...disallowedIf(Boolean(spreadByField && spreadByLabel), path, "may not have both spreadByField and spreadByLabel"),
    ...oneOf(`${path}.spreadByField`, spreadByField, ["cluster", ...CLUSTER_FIELDS]),
    ...wellFormed(`${path}.spreadByLabel`, spreadByLabel, qualifiedNameProblems),
    ...nonNegative(`${path}.minGroups`, minGroups),
    ...nonNegative(`${path}.maxGroups`, maxGroups),
    ...invalidIf(isUpsideDown, `${path}.maxGroups`, maxGroups, "maxGroups may not be lower than minGroups"),
  ];
}

function validateSpread(path: string, constraints: readonly SpreadConstraint[] = []): FieldErrors {
  const fields = constraints.flatMap(({ spreadByField }) => spreadByField ?? []);
  const lacksCluster = fields.length > 0 && !fields.includes("cluster");
  return [
    ...each(path, constraints, validateConstraint),
    ...invalidIf(lacksCluster, path, fields, "a spread by field needs a cluster spread constraint beside it"),
  ];
}

function validateScheduling(path: string, scheduling: ReplicaScheduling): FieldErrors {
  const { replicaSchedulingType, replicaDivisionPreference, weightPreference = {} } = scheduling;
  return [
    ...oneOf(`${path}.replicaSchedulingType`, replicaSchedulingType, ["Duplicated", "Divided"]),
    ...oneOf(`${path}.replicaDivisionPreference`, replicaDivisionPreference, ["Aggregated", "Weighted"]),
    ...oneOf(`${path}.weightPreference.dynamicWeight`, weightPreference.dynamicWeight, ["AvailableReplicas"]),
    ...each(`${path}.weightPreference.staticWeightList`, weightPreference.staticWeightList, (rulePath, rule) => [
      ...validateAffinity(`${rulePath}.targetCluster`, rule.targetCluster),
      ...positive(`${rulePath}.weight`, rule.weight),
    ]),
  ];
}

export function validatePlacement(path: string, placement: Placement): FieldErrors {
  const { clusterAffinity, clusterAffinities } = placement;
  const hasBothForms = Boolean(clusterAffinity && clusterAffinities);
  return [
    ...disallowedIf(hasBothForms, path, "clusterAffinities cannot co-exist with clusterAffinity"),
    ...optional(`${path}.clusterAffinity`, clusterAffinity, validateAffinity),
    ...validateGroups(`${path}.clusterAffinities`, clusterAffinities),
    ...each(`${path}.clusterTolerations`, placement.clusterTolerations, validateToleration),
    ...validateSpread(`${path}.spreadConstraints`, placement.spreadConstraints),
    ...optional(`${path}.replicaScheduling`, placement.replicaScheduling, validateScheduling),
  ];
}

export function validateBounds(path: string, bounds: unknown): FieldErrors {
  try {
    if (bounds !== undefined) parseReplicaBounds(bounds);
    return VALID;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [invalid(path, bounds, error.message)];
  }
}
