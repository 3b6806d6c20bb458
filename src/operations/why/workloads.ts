import { formatDuration } from "../../api/duration.ts";
import { formatSelector } from "../../api/labels.ts";
import { controllerOf, type KubeObject } from "../../api/object.ts";
import { DaemonSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import { type Pod, Pods, ReplicationControllers, ResourceQuotas } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { own, valueAt } from "../../api/values.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import { isPodActive, isPodAvailable, isPodFinished, isPodReady } from "../../rules/pod-status.ts";
import { markOf, NEXT_CONTROLLER, sourceNameOf } from "../rolling-update/marks.ts";
import { counted, detailed, someOf } from "../wording.ts";
import { failuresOf, workloadOf } from "../workload.ts";
import type { Explainer, Finding, Inquiry } from "./inquiry.ts";
import { explainPods } from "./pods.ts";

/** Any kind that keeps pods running: how far it has got, and what keeps it from the rest. */
export const explainRollout: Explainer = async (object, inquiry) => {
  const workload = inquiry.isHub ? undefined : workloadOf(object);
  if (workload === undefined) return [];
  const { wanted, outdated, isObserved, selector, owns } = workload;
  const { kind, metadata } = object;
  const pods = (await inquiry.list(Pods, { namespace: metadata.namespace, labelSelector: selector })).filter(owns);
  const active = pods.filter(isPodActive);
  const ready = inquiry.unreadable.has(Pods.plural) ? workload.ready : active.filter(isPodReady).length;
  const failures = failuresOf(object).map(({ reason, message }) => ({ text: detailed(reason, message) }));
  const isWhole = ready === wanted && active.length <= wanted && outdated === 0;
  if (isWhole && isObserved && failures.length === 0) return [];

  const behind = outdated > 0 ? `, and ${outdated} still to bring up to date` : "";
  const isShort = active.length < wanted || outdated > 0;
  const causes = [
    ...(isObserved ? [] : [{ text: "Its controller has not seen the latest change. Check that the controllers run." }]),
    ...failures,
    ...afterFailure(object),
    ...(isShort ? await creationTrouble(object, inquiry) : []),
    ...(isWhole ? [] : warmingUp(object, active, inquiry.nowMs)),
    ...(await explainPods(relevantPods(pods, isShort), inquiry)),
    ...orderOf(object, active),
  ];
  return [{ text: `${kind} ${metadata.name} has ${ready} of ${counted(wanted, "pod")} ready${behind}.`, causes }];
};

/** Settings that hold a rollout back on purpose. */
export const explainHolds: Explainer = (object) => {
  const subject = `${object.kind} ${object.metadata.name}`;
  const say = (text: string): Finding[] => [{ text: `${subject} ${text}` }];
  const spec = (...path: string[]): unknown => valueAt(object, ["spec", ...path]);
  if (spec("paused") === true) return say("is paused: no change to its template rolls out until spec.paused is false.");
  if (spec("suspend") === true) return say("is suspended: it starts nothing until spec.suspend is false.");
  if (Jobs.is(object) && object.spec.parallelism === 0) return say("starts no pods while spec.parallelism is 0.");
  if (DeploymentConfigs.is(object) && object.spec.triggers?.length === 0 && !object.status?.latestVersion) {
    return say("has no triggers, so nothing starts its first rollout. Add a ConfigChange trigger.");
  }
  if (DaemonSets.is(object) && object.status?.observedGeneration && !object.status.desiredNumberScheduled) {
    return say("wants no pods: no node matches its node selector, affinity and tolerations.");
  }
  if (ReplicationControllers.is(object)) {
    const [old, next] = [sourceNameOf(object), markOf(object, NEXT_CONTROLLER)];
    const update = `${old ?? object.metadata.name} to ${next ?? object.metadata.name}`;
    return (old ?? next)
      ? say(`is part of a rolling update of ${update}, which moves only while its command runs.`)
      : [];
  }
  if (!StatefulSets.is(object) && !DaemonSets.is(object)) return [];
  const count = (field: string): number => Number(valueAt(object, ["status", field]) ?? 0);
  const left =
    count("replicas") + count("currentNumberScheduled") - count("updatedReplicas") - count("updatedNumberScheduled");
  const partition = spec("updateStrategy", "rollingUpdate", "partition");
  if (left <= 0) return [];
  const old = `has ${counted(left, "pod")} of an older version`;
  if (spec("updateStrategy", "type") === "OnDelete")
    return say(`${old}: with OnDelete, only deleting a pod replaces it.`);
  const firstUpdated = Number(spec("ordinals", "start") ?? 0) + Number(partition);
  return partition ? say(`${old}: its partition keeps those numbered below ${firstUpdated} as they are.`) : [];
};

export const explainJob: Explainer = async (job, inquiry) => {
  if (!Jobs.is(job) || inquiry.isHub || isConditionTrue(job.status?.conditions, "Complete")) return [];
  const { name, namespace } = job.metadata;
  const { active = 0, succeeded = 0, failed = 0 } = job.status ?? {};
  const [failure] = failuresOf(job);
  const pods = await inquiry.list(Pods, { namespace, labelSelector: formatSelector(job.spec.selector) });
  const counts = `${counted(active, "pod")} active, ${succeeded} succeeded and ${failed} failed`;
  const text = failure
    ? detailed(`Job ${name} has failed`, failure.reason, failure.message)
    : `Job ${name} is not complete: it has ${counts}.`;
  const isShort = !failure && !job.spec.suspend && active < (job.spec.parallelism ?? 1);
  return [
    { text, causes: [...(isShort ? await creationTrouble(job, inquiry) : []), ...(await explainPods(pods, inquiry))] },
  ];
};

/** A CronJob is as well as its newest Job. */
export const explainCronJob: Explainer = async (cronJob, inquiry) => {
  if (!CronJobs.is(cronJob) || inquiry.isHub) return [];
  const { name, namespace, uid } = cronJob.metadata;
  const jobs = (await inquiry.list(Jobs, { namespace })).filter((job) => controllerOf(job)?.uid === uid);
  const createdAt = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? "";
  const newest = jobs.toSorted((a, b) => createdAt(a).localeCompare(createdAt(b))).at(-1);
  const isBlocked = cronJob.spec.concurrencyPolicy === "Forbid" && (cronJob.status?.active?.length ?? 0) > 0;
  return [
    ...(isBlocked
      ? [{ text: `CronJob ${name} starts no Job while one is active: its concurrencyPolicy is Forbid.` }]
      : []),
    ...(await inquiry.warningsAbout(cronJob)),
    ...(newest ? await inquiry.explain(newest) : []),
  ];
};

/** Pods that are going or have gone matter only while a replacement may be waiting for them. */
function relevantPods(pods: readonly Pod[], isShort: boolean): readonly Pod[] {
  if (!isShort) return pods.filter(isPodActive);
  return pods.toSorted((a, b) => Number(isPodFinished(a)) - Number(isPodFinished(b)));
}

/** Some controllers report a refused pod in a condition, and the others only in an Event. */
async function creationTrouble(owner: KubeObject, inquiry: Inquiry): Promise<Finding[]> {
  const condition = failuresOf(owner).find(({ type }) => type === "ReplicaFailure");
  const warnings = condition ? [] : await inquiry.warningsAbout(owner, (reason) => reason === "FailedCreate");
  const refusal = condition?.message ?? warnings[0]?.text ?? "";
  const quotaName = /(?:exceeded|failed) quota: ([^,:]+)/.exec(refusal)?.[1];
  if (quotaName === undefined) return warnings;
  const quotas = await inquiry.list(ResourceQuotas, { namespace: owner.metadata.namespace });
  const { hard = {}, used } = quotas.find(({ metadata }) => metadata.name === quotaName)?.status ?? {};
  const causes = Object.entries(hard).map(([name, most]) => ({
    text: `${name}: ${own(used, name) ?? 0} of ${most} used`,
  }));
  return [...warnings, { text: `ResourceQuota ${quotaName} does not allow another pod.`, causes }];
}

/** Unlike a Deployment, a DeploymentConfig does not go on trying. */
function afterFailure(owner: KubeObject): Finding[] {
  const hasGivenUp = failuresOf(owner).some(({ reason }) => reason === "ProgressDeadlineExceeded");
  if (!DeploymentConfigs.is(owner) || !hasGivenUp) return [];
  return [{ text: "Its last good version, if it has one, keeps the replicas. Change the template to try again." }];
}

function warmingUp(owner: KubeObject, pods: readonly Pod[], nowMs: number): Finding[] {
  const seconds = Number(valueAt(owner, ["spec", "minReadySeconds"]) ?? 0);
  const names = pods
    .filter((pod) => isPodReady(pod) && !isPodAvailable(pod, seconds, nowMs))
    .map(({ metadata }) => metadata.name);
  const period = formatDuration(seconds * 1000);
  return names.length > 0 ? [{ text: `Not yet ready for its minReadySeconds (${period}): ${someOf(names)}.` }] : [];
}

function orderOf(owner: KubeObject, pods: readonly Pod[]): Finding[] {
  if (!StatefulSets.is(owner) || owner.spec.podManagementPolicy === "Parallel") return [];
  const stuck = pods.find((pod) => !isPodReady(pod));
  if (stuck === undefined) return [];
  const isOutdated = own(stuck.metadata.labels, "controller-revision-hash") !== owner.status?.updateRevision;
  const remedy = isOutdated ? " That pod has an older template: delete it to have it made from the present one." : "";
  return [
    { text: `It handles its pods in order, so it does nothing more until ${stuck.metadata.name} is ready.${remedy}` },
  ];
}
