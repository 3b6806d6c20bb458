import {
  always,
  anyJson,
  boolean,
  conditions,
  int32,
  int64,
  kindSchema,
  listOf,
  mapOf,
  omitEmpty,
  quantity,
  required,
  string,
  struct,
  time,
} from "../../../../api/schema/build.ts";
import type { StructSchema } from "../../../../api/schema/schema.ts";
import { coreType, list, objectReferenceFields, requiredText, text, texts } from "./common.ts";
import { inheritedFields, placementSchema, suspensionFields } from "./propagation.ts";

function replicaRequirements(): StructSchema {
  return struct({
    resourceRequest: omitEmpty(mapOf(quantity)),
    nodeClaim: struct({
      hardNodeAffinity: coreType("NodeSelector"),
      nodeSelector: omitEmpty(mapOf(string)),
      tolerations: omitEmpty(listOf(coreType("Toleration"))),
    }),
    namespace: text,
    priorityClassName: text,
  });
}

export function bindingSchema(): StructSchema {
  const clusters = list({ name: requiredText, replicas: int32 });
  const spec = struct({
    resource: required(struct({ ...objectReferenceFields, uid: text, resourceVersion: text })),
    replicas: int32,
    replicaRequirements: replicaRequirements(),
    components: list({ name: requiredText, replicas: int32, replicaRequirements: replicaRequirements() }),
    clusters,
    requiredBy: list({ namespace: text, name: requiredText, clusters }),
    rescheduleTriggeredAt: time,
    gracefulEvictionTasks: list({
      fromCluster: requiredText,
      replicas: int32,
      reason: requiredText,
      message: text,
      producer: requiredText,
      purgeMode: text,
      gracePeriodSeconds: int32,
      suppressDeletion: boolean,
      creationTimestamp: time,
      preservedLabelState: omitEmpty(mapOf(string)),
      clustersBeforeFailover: texts,
    }),
    placement: placementSchema(),
    suspension: struct({ ...suspensionFields, scheduling: boolean }),
    schedulePriority: struct({ priority: int32 }),
    ...inheritedFields(),
  });
  const status = struct({
    schedulerObservedGeneration: int64,
    schedulerObservingAffinityName: text,
    lastScheduledTime: time,
    conditions: omitEmpty(conditions()),
    aggregatedStatus: list({
      clusterName: requiredText,
      applied: boolean,
      appliedMessage: text,
      health: text,
      status: anyJson,
    }),
  });
  return kindSchema({ spec: required(spec), status }, "Records which members get one template.");
}

export function workSchema(): StructSchema {
  const spec = struct({
    workload: always(struct({ manifests: omitEmpty(listOf(anyJson)) })),
    suspendDispatching: boolean,
    preserveResourcesOnDeletion: boolean,
  });
  const identifier = struct({
    ordinal: always(int32),
    group: string,
    version: requiredText,
    kind: requiredText,
    resource: requiredText,
    namespace: text,
    name: requiredText,
  });
  const status = struct({
    conditions: omitEmpty(conditions()),
    manifestStatuses: list({ identifier: required(identifier), health: text, status: anyJson }),
  });
  return kindSchema({ spec: required(spec), status }, "The exact manifest to apply in one member.");
}

export function rebalancerSchema(): StructSchema {
  const spec = struct({ workloads: list(objectReferenceFields), ttlSecondsAfterFinished: int32 });
  const status = struct({
    observedWorkloads: list({ workload: required(struct(objectReferenceFields)), result: text, reason: text }),
    observedGeneration: int64,
    finishTime: time,
  });
  return kindSchema({ spec: required(spec), status }, "Asks for workloads to be placed afresh.");
}
