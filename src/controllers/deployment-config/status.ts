import { formatTime } from "../../api/time.ts";
import type { DeploymentCondition } from "../../api/types/apps-v1.ts";
import type { DeploymentConfigStatus } from "../../api/types/openshift-apps-v1.ts";
import { findCondition, withCondition, withoutCondition } from "../../rules/conditions.ts";
import { replicasOf, sum } from "../../rules/rollout.ts";
import { boundsOf, noteOf, phaseOf, STATUS_REASON, type Version, type Versions } from "./versions.ts";

const PROGRESSING = "Progressing";
const REPLICA_FAILURE = "ReplicaFailure";

/** `createError` is why the newest controller could not be created. */
export function statusOf(versions: Versions, nowMs: number, createError?: string): DeploymentConfigStatus {
  const { config, all, latest, latestNumber } = versions;
  const total = (of: (version: Version) => number | undefined): number => sum(all.map((version) => of(version) ?? 0));
  const availableReplicas = total(({ status }) => status?.availableReplicas);
  const failure = all.map(({ status }) => findCondition(status?.conditions, REPLICA_FAILURE)).findLast(Boolean);

  let conditions = config.status?.conditions;
  if (failure === undefined) conditions = withoutCondition(conditions, REPLICA_FAILURE);
  for (const condition of [availability(versions, availableReplicas), progress(versions, createError), failure]) {
    if (condition === undefined) continue;
    const existing = findCondition(conditions, condition.type);
    if (existing?.status === condition.status && existing.message === condition.message) continue;
    conditions = withCondition(conditions, { ...condition, lastUpdateTime: formatTime(nowMs) }, nowMs);
  }
  return {
    latestVersion: latestNumber,
    observedGeneration: config.metadata.generation,
    replicas: total(({ status }) => status?.replicas),
    updatedReplicas: latest?.status?.replicas ?? 0,
    readyReplicas: total(({ status }) => status?.readyReplicas),
    availableReplicas,
    unavailableReplicas: Math.max(total(replicasOf) - availableReplicas, 0),
    details: config.status?.details,
    conditions,
  };
}

function availability({ config }: Versions, available: number): DeploymentCondition {
  const isEnough = available > 0 && available >= replicasOf(config) - boundsOf(config).maxUnavailable;
  const message = `Deployment config ${isEnough ? "has" : "does not have"} minimum availability.`;
  return { type: "Available", status: isEnough ? "True" : "False", message };
}

function progress(
  { latest, latestNumber }: Versions,
  createError: string | undefined,
): DeploymentCondition | undefined {
  const saying = (status: string, reason: string, message: string): DeploymentCondition => ({
    type: PROGRESSING,
    status,
    reason,
    message,
  });
  if (createError !== undefined) return saying("False", "ReplicationControllerCreateError", createError);
  if (latestNumber === 0) return undefined;
  if (latest === undefined)
    return saying("Unknown", "NewVersionTriggered", `version ${latestNumber} is about to start`);
  const subject = `replication controller "${latest.metadata.name}"`;
  switch (phaseOf(latest)) {
    case "Running":
      return saying("True", "ReplicationControllerUpdated", `${subject} is progressing`);
    case "Complete":
      return saying("True", "NewReplicationControllerAvailable", `${subject} successfully rolled out`);
    case "Failed":
      return saying(
        "False",
        "ProgressDeadlineExceeded",
        `${subject} has failed progressing: ${noteOf(latest, STATUS_REASON)}`,
      );
  }
}
