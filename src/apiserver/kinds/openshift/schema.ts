import {
  always,
  anyJson,
  boolean,
  described,
  int32,
  int64,
  intOrString,
  keyedList,
  kindSchema,
  listOf,
  mapOf,
  omitEmpty,
  string,
  struct,
} from "../../../api/schema/build.ts";
import { namedSchema } from "../../../api/schema/builtin.ts";
import type { StructSchema } from "../../../api/schema/schema.ts";

/** What Flotilla cannot run (hooks, image triggers, custom strategies) is kept as any JSON, so that it can be refused. */
export function deploymentConfigSchema(): StructSchema {
  const labels = omitEmpty(mapOf(string));
  const timeoutSeconds = described("How long a rollout may go without progress before it fails.", int64);
  const strategy = struct({
    type: described("Rolling or Recreate.", omitEmpty(string)),
    rollingParams: struct({
      maxSurge: described("How many extra pods there may be: a count or a percentage.", intOrString),
      maxUnavailable: described("How many pods may be missing: a count or a percentage.", intOrString),
      timeoutSeconds,
      updatePeriodSeconds: int64,
      intervalSeconds: int64,
      pre: anyJson,
      post: anyJson,
    }),
    recreateParams: struct({ timeoutSeconds, pre: anyJson, mid: anyJson, post: anyJson }),
    customParams: anyJson,
    activeDeadlineSeconds: described("How long a whole rollout may take before it fails.", int64),
    resources: always(namedSchema("io.k8s.api.core.v1.ResourceRequirements")),
    labels,
    annotations: labels,
  });
  const spec = struct({
    replicas: described("How many pods are wanted.", int32),
    selector: described("The labels of its pods. The default is the template's.", labels),
    template: namedSchema("io.k8s.api.core.v1.PodTemplateSpec"),
    strategy: always(strategy),
    triggers: described(
      "What starts a rollout. The default is ConfigChange; with an empty list, only raising status.latestVersion does.",
      listOf(struct({ type: omitEmpty(string), imageChangeParams: anyJson })),
    ),
    minReadySeconds: described("How long a pod must be ready to count as available.", omitEmpty(int32)),
    revisionHistoryLimit: described("How many old ReplicationControllers to keep.", int32),
    paused: described("Whether new rollouts are held back.", omitEmpty(boolean)),
    test: always(boolean),
  });
  const status = struct({
    latestVersion: described("The number of the newest rollout.", always(int64)),
    observedGeneration: always(int64),
    replicas: always(int32),
    updatedReplicas: always(int32),
    readyReplicas: omitEmpty(int32),
    availableReplicas: always(int32),
    unavailableReplicas: always(int32),
    details: struct({ message: omitEmpty(string), causes: listOf(struct({ type: string, imageTrigger: anyJson })) }),
    conditions: omitEmpty(keyedList(namedSchema("io.k8s.api.apps.v1.DeploymentCondition"), "type")),
  });
  return kindSchema(
    { spec: always(spec), status: always(status) },
    "OpenShift's way to roll out pods: one ReplicationController for each version of a template.",
  );
}
