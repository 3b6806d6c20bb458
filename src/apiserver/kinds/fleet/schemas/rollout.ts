import {
  anyJson,
  boolean,
  described,
  int32,
  kindSchema,
  required,
  struct,
  time,
} from "../../../../api/schema/build.ts";
import type { StructSchema } from "../../../../api/schema/schema.ts";
import { affinity, list, objectReferenceFields, requiredText, resourceSelectors, text } from "./common.ts";

export function rolloutPolicySchema(): StructSchema {
  const stages = list({
    name: requiredText,
    clusters: described("Its clusters, less those of earlier stages. Absent means all that remain.", affinity()),
    settleSeconds: described("How long its clusters must stay healthy before the change goes further.", int32),
    maxConcurrent: described("How many of its clusters may be updating at once. Absent means all.", int32),
    approval: described("Whether it waits for `flotilla rollout approve` before it starts.", boolean),
  });
  const spec = struct({
    resourceSelectors: resourceSelectors(),
    stages,
    progressDeadlineSeconds: described("How long each cluster has to become healthy. The default is 600.", int32),
    onFailure: described("Rollback, the default, or Pause.", text),
  });
  return kindSchema({ spec: required(spec) }, "The order in which changes to some templates reach the members.");
}

export function stagedRolloutSchema(): StructSchema {
  const spec = struct({
    resource: required(struct({ ...objectReferenceFields, uid: text })),
    approvedHalt: described("Set it to status.halt to go on.", int32),
    abortedChange: described("Set it to status.change to roll back.", int32),
  });
  const status = struct({
    policy: text,
    phase: text,
    message: text,
    failure: text,
    change: int32,
    halt: int32,
    stage: text,
    revision: text,
    lastGoodRevision: text,
    clusters: list({
      name: requiredText,
      stage: text,
      revision: text,
      state: text,
      message: text,
      startedAt: time,
      relapsedAt: time,
      since: time,
      provenReplicas: int32,
    }),
    revisions: list({ name: requiredText, cluster: text, manifest: required(anyJson) }),
  });
  return kindSchema({ spec: required(spec), status }, "Where one template's latest change has got to.");
}
