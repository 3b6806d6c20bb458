import {
  always,
  boolean,
  described,
  int32,
  int64,
  kindSchema,
  listOf,
  omitEmpty,
  oneOf,
  required,
  struct,
} from "../../../../api/schema/build.ts";
import type { StructSchema } from "../../../../api/schema/schema.ts";
import {
  affinity,
  affinityFields,
  coreType,
  type Fields,
  list,
  requiredText,
  resourceSelectors,
  text,
  texts,
} from "./common.ts";

export function placementSchema(): StructSchema {
  const named = { affinityName: requiredText, ...affinityFields() };
  const workloadGroup = struct({ groupByLabelKey: requiredText });
  const replicaScheduling = struct({
    replicaSchedulingType: omitEmpty(oneOf("Divided", "Duplicated")),
    replicaDivisionPreference: omitEmpty(oneOf("Weighted", "Aggregated")),
    weightPreference: struct({
      staticWeightList: list({ targetCluster: required(affinity()), weight: required(int64) }),
      dynamicWeight: omitEmpty(oneOf("AvailableReplicas")),
    }),
  });
  return struct({
    clusterAffinity: described("The clusters that may be chosen. The default is all of them.", affinity()),
    clusterAffinities: described(
      "Groups of clusters, tried in order until one can take the workload.",
      list({ ...named, overflowAffinities: list(named) }),
    ),
    clusterTolerations: omitEmpty(listOf(coreType("Toleration"))),
    spreadConstraints: described(
      "How many clusters, regions, zones, providers or values of a label to use.",
      list({
        spreadByField: omitEmpty(oneOf("cluster", "region", "zone", "provider")),
        spreadByLabel: text,
        minGroups: omitEmpty(int32),
        maxGroups: omitEmpty(int32),
      }),
    ),
    replicaScheduling: described("How replicas are shared out. Without it, each cluster runs all.", replicaScheduling),
    workloadAffinity: struct({ affinity: workloadGroup, antiAffinity: workloadGroup }),
  });
}

export const suspensionFields: Fields = {
  dispatching: boolean,
  dispatchingOnClusters: struct({ clusterNames: texts }),
};

/** What a binding copies from its policy, apart from the placement and the suspension. */
export function inheritedFields(): Fields {
  const statePreservation = struct({ rules: list({ aliasLabelName: requiredText, jsonPath: requiredText }) });
  const application = struct({
    decisionConditions: always(struct({ tolerationSeconds: int32 })),
    purgeMode: text,
    gracePeriodSeconds: int32,
    statePreservation,
  });
  return {
    propagateDeps: described("Whether the ConfigMaps, Secrets and claims that pods name follow them.", boolean),
    conflictResolution: described("What to do if a member has the object already.", oneOf("Abort", "Overwrite")),
    preserveResourcesOnDeletion: described("Whether copies stay when their template is deleted.", boolean),
    failover: struct({ application, cluster: struct({ purgeMode: text, statePreservation }) }),
    schedulerName: text,
  };
}

export function propagationSchema(): StructSchema {
  const spec = struct({
    resourceSelectors: described("The templates that this policy claims.", resourceSelectors()),
    placement: described("Where they go.", always(placementSchema())),
    priority: described("Among policies that match a template, the highest claims it.", int32),
    preemption: described("Whether it takes templates from lower priorities.", omitEmpty(oneOf("Never", "Always"))),
    dependentOverrides: described("Override policies that must exist before anything is propagated.", texts),
    activationPreference: described("Lazy holds edits back until the template changes.", omitEmpty(oneOf("Lazy"))),
    suspension: struct(suspensionFields),
    association: boolean,
    schedulePriority: struct({ priorityClassSource: requiredText, priorityClassName: requiredText }),
    ...inheritedFields(),
  });
  return kindSchema({ spec: required(spec) }, "Says which objects go to which members.");
}
