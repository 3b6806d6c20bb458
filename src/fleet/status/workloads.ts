/** The status of a Deployment, StatefulSet, ReplicaSet or DaemonSet, from those of its copies. */
import { hasFailed } from "../../api/fleet/rollout.ts";
import { formatTime } from "../../api/time.ts";
import { type Deployment, type DeploymentCondition, Deployments } from "../../api/types/apps-v1.ts";
import type { JsonRecord } from "../../api/values.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import { rolloutBounds, sum } from "../../rules/rollout.ts";
import { numberAt, recordsAt } from "../fields.ts";
import { isMoving } from "../scheduling/holdings.ts";
import { isDemandPlaced, isOurScheduler } from "../scheduling/record.ts";
import { type Aggregator, ofTargets, type Report, type Reports, reachable, total, totals } from "./reports.ts";

function describesTemplate(report: Report | undefined, { template }: Reports): boolean {
  const status = report?.status;
  const isOfThisTemplate = numberAt(status, "resourceTemplateGeneration") === numberAt(template.metadata, "generation");
  return isOfThisTemplate && numberAt(status, "observedGeneration") >= numberAt(status, "generation");
}

function isObservedEverywhere(all: Reports): boolean {
  const targets = ofTargets(all);
  const isPlaced = !isOurScheduler(all.binding) || isDemandPlaced(all.binding);
  const hasTargets = targets.length > 0 || all.binding.spec.replicas === 0;
  return isPlaced && hasTargets && targets.every((report) => describesTemplate(report, all));
}

/** What a member that cannot be reached last said about its pods' readiness is not believed. */
function summed(all: Reports, counters: readonly string[], readyCounters: readonly string[]): JsonRecord {
  const observed = isObservedEverywhere(all) ? { observedGeneration: all.template.metadata.generation } : {};
  return { ...totals(all.reports, counters), ...totals(reachable(all.reports), readyCounters), ...observed };
}

function unavailable(reports: readonly Report[], counter: string, availableCounter: string): number {
  const lost = reports.filter(({ isReachable }) => !isReachable);
  return total(reports, counter) + total(lost, availableCounter);
}

/** A member that a staged rollout keeps at another revision has no pod of this one, whatever it calls updated. */
function updated({ reports, rollout }: Reports, counter: string): number {
  const behind = rollout?.clusters?.filter(({ revision }) => revision !== rollout.revision) ?? [];
  const given = reports.filter(({ cluster }) => !behind.some(({ name }) => name === cluster));
  return total(given, counter);
}

const READY = ["readyReplicas", "availableReplicas"];

export const replicaSetStatus: Aggregator = (all) => summed(all, ["replicas", "fullyLabeledReplicas"], READY);

export const statefulSetStatus: Aggregator = (all) => ({
  ...summed(all, ["replicas", "currentReplicas"], READY),
  updatedReplicas: updated(all, "updatedReplicas"),
});

export const daemonSetStatus: Aggregator = (all) => ({
  ...summed(
    all,
    ["currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled"],
    ["numberReady", "numberAvailable"],
  ),
  updatedNumberScheduled: updated(all, "updatedNumberScheduled"),
  numberUnavailable: unavailable(all.reports, "numberUnavailable", "numberAvailable"),
});

export const deploymentStatus: Aggregator = (all, nowMs) => ({
  ...summed(all, ["replicas"], READY),
  // kubectl reads no condition until the generation is observed, and would wait for ever on a failed change.
  ...(hasFailed(all.rollout) ? { observedGeneration: all.template.metadata.generation } : {}),
  updatedReplicas: updated(all, "updatedReplicas"),
  unavailableReplicas: unavailable(all.reports, "unavailableReplicas", "availableReplicas"),
  conditions: Deployments.is(all.template) ? deploymentConditions(all.template, all, nowMs) : undefined,
});

type Verdict = Pick<DeploymentCondition, "status" | "reason" | "message">;

function availability(template: Deployment, desired: number, available: number): Verdict {
  const limits = template.spec?.strategy?.rollingUpdate;
  const mayLack = limits ? rolloutBounds(desired, limits).maxUnavailable : 0;
  return available >= desired - mayLack
    ? { status: "True", reason: "MinimumReplicasAvailable", message: "Deployment has minimum availability." }
    : {
        status: "False",
        reason: "MinimumReplicasUnavailable",
        message: "Deployment does not have minimum availability.",
      };
}

function progress(all: Reports, desired: number, available: number): Verdict {
  // It is the one reason that kubectl and deployment tools take for a failure.
  if (hasFailed(all.rollout))
    return { status: "False", reason: "ProgressDeadlineExceeded", message: all.rollout?.message };
  const stalled = all.reports.find(
    (report) =>
      describesTemplate(report, all) &&
      recordsAt(report.status, "conditions").some(({ reason }) => reason === "ProgressDeadlineExceeded"),
  );
  if (stalled) {
    return {
      status: "False",
      reason: "ProgressDeadlineExceeded",
      message: `The rollout has stalled in ${stalled.cluster}.`,
    };
  }
  const counts = [available, total(all.reports, "replicas"), total(all.reports, "updatedReplicas")];
  return isObservedEverywhere(all) && counts.every((count) => count === desired)
    ? { status: "True", reason: "NewReplicaSetAvailable", message: "Every member has finished the rollout." }
    : { status: "True", reason: "ReplicaSetUpdated", message: "The members are rolling out the template." };
}

/** The replicas that the whole fleet should have available. */
function desiredOf(template: Deployment, all: Reports): number {
  const targets = all.binding.spec.clusters ?? [];
  const reports = ofTargets(all);
  // An override or a member's autoscaler may set another count. A copy that is healthy has all that it wants.
  const wanted = targets.map(({ replicas = 0 }, index) => {
    const report = reports[index];
    if (!report?.isHealthy || !describesTemplate(report, all)) return replicas;
    const running = numberAt(report.status, "replicas");
    return isMoving(all.binding) ? Math.min(running, replicas) : running;
  });
  const unplaced = (template.spec?.replicas ?? 0) - sum(targets.map(({ replicas = 0 }) => replicas));
  return sum(wanted) + Math.max(unplaced, 0);
}

function deploymentConditions(template: Deployment, all: Reports, nowMs: number): readonly DeploymentCondition[] {
  const desired = desiredOf(template, all);
  const available = total(reachable(all.reports), "availableReplicas");
  const verdicts = {
    Available: availability(template, desired, available),
    Progressing: progress(all, desired, available),
  };
  let conditions = template.status?.conditions ?? [];
  for (const [type, verdict] of Object.entries(verdicts)) {
    if (findCondition(conditions, type)?.message === verdict.message) continue;
    conditions = withCondition(conditions, { type, ...verdict, lastUpdateTime: formatTime(nowMs) }, nowMs);
  }
  return conditions;
}
