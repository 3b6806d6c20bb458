import {
  CLUSTER_POLICY_ID,
  DEFAULT_SCHEDULER,
  FAILBACK,
  FAILBACK_AFTER,
  POLICY_ID,
  REPLICA_BOUNDS,
} from "../../../api/fleet/names.ts";
import {
  ClusterPropagationPolicies,
  type Failover,
  PropagationPolicies,
  type PropagationPolicy,
  type PropagationSpec,
  type Suspension,
} from "../../../api/fleet/policy.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import type { ObjectMeta } from "../../../api/types/meta-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  optional,
  positive,
  present,
} from "../validation/fields.ts";
import { likeCustomResource, permanentId, unusedFields, withLabel } from "./common.ts";
import { defaultPlacement, selectorsIn, validateBounds, validatePlacement, validateSelectors } from "./placement.ts";
import { propagationSchema } from "./schemas/propagation.ts";

type ApplicationFailover = NonNullable<Failover["application"]>;

const TOLERATION_SECONDS = 300;
const GRACE_PERIOD_SECONDS = 600;
/** `Graciously` is the older name. */
const GRACEFUL_MODES: readonly string[] = ["Gracefully", "Graciously"];

function defaultApplicationFailover(given: ApplicationFailover): ApplicationFailover {
  const { purgeMode = "Gracefully" } = given;
  const gracePeriodSeconds = GRACEFUL_MODES.includes(purgeMode) ? GRACE_PERIOD_SECONDS : undefined;
  const decisionConditions = withDefaults(given.decisionConditions, { tolerationSeconds: TOLERATION_SECONDS });
  return withFields(withDefaults(given, { purgeMode, gracePeriodSeconds }), { decisionConditions });
}

function defaultFailover(failover: Failover): Failover {
  return withFields(failover, {
    application: editIfSet(failover.application, defaultApplicationFailover),
    cluster: editIfSet(failover.cluster, (cluster) => withDefaults(cluster, { purgeMode: "Gracefully" })),
  });
}

function defaults(policy: PropagationPolicy): PropagationPolicy {
  const spec = withDefaults(policy.spec, {
    priority: 0,
    preemption: "Never",
    conflictResolution: "Abort",
    schedulerName: DEFAULT_SCHEDULER,
    preserveResourcesOnDeletion: false,
  });
  const placement = editIfSet(spec.placement, defaultPlacement);
  const failover = editIfSet(spec.failover, defaultFailover);
  return withFields(policy, { spec: withFields(spec, { placement, failover }) });
}

function validateApplicationFailover(path: string, failover: ApplicationFailover): FieldErrors {
  return [
    ...nonNegative(`${path}.decisionConditions.tolerationSeconds`, failover.decisionConditions.tolerationSeconds),
    ...oneOf(`${path}.purgeMode`, failover.purgeMode, [...GRACEFUL_MODES, "Directly", "Immediately", "Never"]),
    ...positive(`${path}.gracePeriodSeconds`, failover.gracePeriodSeconds),
  ];
}

function validateFailover({ failover = {}, propagateDeps = false }: PropagationSpec): FieldErrors {
  const leavesDependencies = failover.application !== undefined && !propagateDeps;
  return [
    ...invalidIf(leavesDependencies, "spec.propagateDeps", propagateDeps, "must be true for application failover"),
    ...optional("spec.failover.application", failover.application, validateApplicationFailover),
    ...oneOf("spec.failover.cluster.purgeMode", failover.cluster?.purgeMode, ["Gracefully", "Directly"]),
  ];
}

export function validateSuspension(path: string, { dispatching, dispatchingOnClusters }: Suspension): FieldErrors {
  const hasBothForms = Boolean(dispatching && dispatchingOnClusters?.clusterNames);
  return disallowedIf(hasBothForms, path, "dispatching cannot co-exist with dispatchingOnClusters.clusterNames");
}

/** A policy that preempted by kind or label could take over much more than its author meant. */
function validatePreemption({ preemption, resourceSelectors }: PropagationSpec): FieldErrors {
  if (preemption !== "Always") return oneOf("spec.preemption", preemption, ["Always", "Never"]);
  return each("spec.resourceSelectors", resourceSelectors, (path, { name }) =>
    present(`${path}.name`, name, "a selector needs a name when preemption is Always"),
  );
}

export function validateBoundsAnnotation({ annotations }: ObjectMeta): FieldErrors {
  return validateBounds(`metadata.annotations[${REPLICA_BOUNDS}]`, annotations?.[REPLICA_BOUNDS]);
}

function validateFailback({ annotations }: ObjectMeta): FieldErrors {
  const seconds = annotations?.[FAILBACK_AFTER];
  const isMalformed = seconds !== undefined && !/^[1-9]\d{0,5}$/.test(seconds);
  return [
    ...oneOf(`metadata.annotations[${FAILBACK}]`, annotations?.[FAILBACK], ["true", "false"]),
    ...invalidIf(
      isMalformed,
      `metadata.annotations[${FAILBACK_AFTER}]`,
      seconds,
      "must be a whole number from 1 to 999999",
    ),
  ];
}

function validate({ metadata, spec }: PropagationPolicy): FieldErrors {
  return [
    ...present("spec.resourceSelectors", spec.resourceSelectors),
    ...validateSelectors(spec.resourceSelectors, metadata.namespace),
    ...validatePreemption(spec),
    ...oneOf("spec.conflictResolution", spec.conflictResolution, ["Abort", "Overwrite"]),
    ...oneOf("spec.activationPreference", spec.activationPreference, ["Lazy"]),
    ...optional("spec.suspension", spec.suspension, validateSuspension),
    ...validateFailover(spec),
    ...optional("spec.placement", spec.placement, validatePlacement),
    ...validateBoundsAnnotation(metadata),
    ...validateFailback(metadata),
  ];
}

function warnings({ spec }: PropagationPolicy): string[] {
  const unused = unusedFields({
    "spec.association": spec.association,
    "spec.schedulePriority": spec.schedulePriority,
    "spec.placement.workloadAffinity": spec.placement?.workloadAffinity,
    "spec.failover.application.statePreservation": spec.failover?.application?.statePreservation,
    "spec.failover.cluster.statePreservation": spec.failover?.cluster?.statePreservation,
  });
  if (spec.schedulerName === DEFAULT_SCHEDULER) return unused;
  return [...unused, `spec.schedulerName: the hub leaves placement to "${spec.schedulerName}", which you must run`];
}

function policyResource(type: ResourceType<PropagationPolicy>, idLabel: string): Resource {
  return defineResource<PropagationPolicy>({
    type,
    ...likeCustomResource(propagationSchema()),
    defaults,
    prepare(policy, previous, context) {
      const resourceSelectors = selectorsIn(policy.metadata.namespace, policy.spec.resourceSelectors);
      const scoped = withFields(policy, { spec: withFields(policy.spec, { resourceSelectors }) });
      return withLabel(scoped, idLabel, permanentId(idLabel, previous, context));
    },
    validate,
    warnings,
    columns: [
      nameColumn,
      {
        name: "Conflict-Resolution",
        description: "What happens if a member has the object already.",
        cell: ({ spec }) => spec.conflictResolution,
      },
      {
        name: "Priority",
        type: "integer",
        description: "The highest claims first.",
        cell: ({ spec }) => spec.priority,
      },
      ageColumn,
    ],
  });
}

export function propagationPolicies(): Resource[] {
  return [
    policyResource(PropagationPolicies, POLICY_ID),
    policyResource(ClusterPropagationPolicies, CLUSTER_POLICY_ID),
  ];
}
