/** How the statuses of a template's copies become its own, kind by kind. */
import { formatTime } from "../../api/time.ts";
import { isRecord, type JsonRecord, valueAt } from "../../api/values.ts";
import { digestOf, numberAt, orAbsent, recordsAt, textAt, trueCondition } from "../fields.ts";
import { isDividedWorkload } from "../scheduling/record.ts";
import { hasJobFinished } from "../templates/workloads.ts";
import { type Aggregator, ofTargets, type Report, type Reports, reachable, times, total, totals } from "./reports.ts";
import { daemonSetStatus, deploymentStatus, replicaSetStatus, statefulSetStatus } from "./workloads.ts";

function joined(reports: readonly Report[], ...path: string[]): readonly JsonRecord[] | undefined {
  return orAbsent(reports.flatMap(({ status }) => recordsAt(status, ...path)));
}

function firstPhase(reports: readonly Report[], order: readonly string[]): string {
  const phases = reports.map(({ status }) => textAt(status, "phase") ?? "Pending");
  return order.find((phase) => phases.includes(phase)) ?? "Pending";
}

/** The API wants the condition that announces an outcome beside the outcome itself. */
function outcome(types: readonly string[], reason: string, message: string, nowMs: number): JsonRecord[] {
  const time = formatTime(nowMs);
  return types.map((type) => ({
    type,
    status: "True",
    reason,
    message,
    lastProbeTime: time,
    lastTransitionTime: time,
  }));
}

function isJobComplete(all: Reports): boolean {
  const { template, binding } = all;
  const targets = ofTargets(all).filter((report) => report !== undefined);
  const completed = targets.filter(({ status }) => trueCondition(status, "Complete"));
  if (completed.length === 0 || completed.length !== binding.spec.clusters?.length) return false;
  // The members that are left may have done their own shares, and have yet to be given that of one that was dropped.
  const needsEveryShare = isDividedWorkload(binding) && valueAt(template.spec, ["successPolicy"]) === undefined;
  return !needsEveryShare || total(completed, "succeeded") >= numberAt(template.spec, "completions");
}

const jobStatus: Aggregator = (all, nowMs) => {
  const { template, reports } = all;
  if (hasJobFinished(template.status)) return {};
  const startTime = textAt(template.status, "startTime") ?? times(reports, "startTime")[0];
  // Finished pods may never be uncounted, though the sum falls when a member that has run some is dropped.
  const finished = (counter: string): number => Math.max(total(reports, counter), numberAt(template.status, counter));
  const counted = {
    active: total(reports, "active"),
    succeeded: finished("succeeded"),
    failed: finished("failed"),
    startTime,
  };

  const failed = reports.filter(({ status }) => trueCondition(status, "Failed")).map(({ cluster }) => cluster);
  if (failed.length > 0) {
    const message = `The Job failed in ${failed.join(", ")}.`;
    return { ...counted, active: 0, conditions: outcome(["FailureTarget", "Failed"], "JobFailed", message, nowMs) };
  }
  if (!isJobComplete(all)) return counted;
  const conditions = outcome(
    ["SuccessCriteriaMet", "Complete"],
    "Completed",
    "The Job completed in every member.",
    nowMs,
  );
  return { ...counted, active: 0, conditions, completionTime: times(reports, "completionTime").at(-1) };
};

const cronJobStatus: Aggregator = ({ reports }) => ({
  active: joined(reports, "active"),
  lastScheduleTime: times(reports, "lastScheduleTime").at(-1),
  lastSuccessfulTime: times(reports, "lastSuccessfulTime").at(-1),
});

const addresses: Aggregator = ({ reports }) => {
  const entries = joined(reports, "loadBalancer", "ingress") ?? [];
  const distinct = [...new Map(entries.map((entry) => [digestOf(entry), entry])).values()];
  const nameOf = (entry: JsonRecord): string => `${entry.hostname ?? ""} ${entry.ip ?? ""}`;
  return { loadBalancer: { ingress: orAbsent(distinct.sort((a, b) => nameOf(a).localeCompare(nameOf(b)))) } };
};

const serviceStatus: Aggregator = (all, nowMs) =>
  textAt(all.template.spec, "type") === "LoadBalancer" ? addresses(all, nowMs) : {};

const podStatus: Aggregator = ({ reports }) => {
  const believed = (field: string): readonly JsonRecord[] | undefined =>
    orAbsent(
      reports.flatMap(({ status, isReachable }) =>
        recordsAt(status, field).map(({ name, image, imageID, restartCount, ready, state, lastState }) => ({
          ...{ name, image, imageID, restartCount, state, lastState },
          ready: isReachable && ready,
        })),
      ),
    );
  return {
    phase: firstPhase(reports, ["Failed", "Pending", "Running", "Succeeded"]),
    containerStatuses: believed("containerStatuses"),
    initContainerStatuses: believed("initContainerStatuses"),
  };
};

const budgetStatus: Aggregator = ({ reports }) => {
  const disrupted = reports.flatMap(({ cluster, status }) => {
    const pods = valueAt(status, ["disruptedPods"]);
    return Object.entries(isRecord(pods) ? pods : {}).map(([pod, time]) => [`${cluster}/${pod}`, time]);
  });
  return {
    ...totals(reports, ["desiredHealthy", "expectedPods"]),
    ...totals(reachable(reports), ["currentHealthy", "disruptionsAllowed"]),
    disruptedPods: disrupted.length > 0 ? Object.fromEntries(disrupted) : undefined,
  };
};

/** By kind and group. The template of any other kind keeps its own status. */
export const AGGREGATORS: Readonly<Record<string, Aggregator>> = {
  "Deployment.apps": deploymentStatus,
  "StatefulSet.apps": statefulSetStatus,
  "ReplicaSet.apps": replicaSetStatus,
  "DaemonSet.apps": daemonSetStatus,
  "Job.batch": jobStatus,
  "CronJob.batch": cronJobStatus,
  "HorizontalPodAutoscaler.autoscaling": ({ reports }) => totals(reports, ["currentReplicas", "desiredReplicas"]),
  "Ingress.networking.k8s.io": addresses,
  "PodDisruptionBudget.policy": budgetStatus,
  Service: serviceStatus,
  Pod: podStatus,
  PersistentVolumeClaim: ({ reports }) => ({ phase: firstPhase(reports, ["Lost", "Pending", "Bound"]) }),
  PersistentVolume: ({ reports }) => ({
    phase: firstPhase(reports, ["Failed", "Pending", "Available", "Bound", "Released"]),
  }),
};
