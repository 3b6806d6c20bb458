/** A rollout of any of the three kinds, in the same terms. */
import {
  type ControllerRevision,
  type DaemonSet,
  DaemonSets,
  type Deployment,
  type ReplicaSet,
  type StatefulSet,
  StatefulSets,
} from "../../api/types/apps-v1.ts";
import type { Pod, PodTemplateSpec } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import { findCondition } from "../../rules/conditions.ts";
import type { Guardable } from "../../rules/guards.ts";
import { isPodAvailable } from "../../rules/pod-status.ts";
import { HASH_LABEL, REVISION_LABEL } from "../../rules/revisions.ts";
import { allSets, versionsOf } from "../deployment/versions.ts";
import { templateIn } from "../workloads/history.ts";

export type Revision = {
  /** The name of its ReplicaSet or ControllerRevision. */
  readonly name: string;
  readonly template: PodTemplateSpec;
  /** Those that are being deleted too. */
  readonly pods: readonly Pod[];
};

export type Rollout = {
  /** The revision of the present template, once the workload's controller has taken that up. */
  readonly current: Revision | undefined;
  readonly earlier: readonly Revision[];
  readonly wanted: number;
  /** How many of those the controller will update unasked. A partition or OnDelete makes it fewer. */
  readonly due: number;
  /** Whether the deadline has passed, if the kind keeps one itself. */
  readonly hasTimedOut?: boolean;
};

function isObserved({ metadata, status }: Guardable): boolean {
  return Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

export function deploymentRollout(
  deployment: Deployment,
  sets: readonly ReplicaSet[],
  podsOf: (set: ReplicaSet) => Pod[],
): Rollout {
  const versions = versionsOf(deployment, sets);
  const revisions = allSets(versions).flatMap((set) => {
    const { template } = set.spec;
    return template ? [{ name: set.metadata.name, template: withoutHashLabel(template), pods: podsOf(set) }] : [];
  });
  const current = revisions.find(({ name }) => name === versions.newSet?.metadata.name);
  const progress = findCondition(deployment.status?.conditions, "Progressing");
  // The condition may be left over from the rollout before. Its message says which one it is about.
  const isAboutCurrent = progress?.message?.includes(`"${current?.name}"`) ?? false;
  const wanted = deployment.spec.replicas ?? 1;
  return {
    current: isObserved(deployment) ? current : undefined,
    earlier: revisions.filter((revision) => revision !== current),
    wanted,
    due: wanted,
    hasTimedOut: isAboutCurrent && progress?.reason === "ProgressDeadlineExceeded",
  };
}

function withoutHashLabel(template: PodTemplateSpec): PodTemplateSpec {
  const labels = Object.entries(template.metadata?.labels ?? {}).filter(([key]) => key !== HASH_LABEL);
  return { ...template, metadata: { ...template.metadata, labels: Object.fromEntries(labels) } };
}

export function setRollout(
  set: StatefulSet | DaemonSet,
  history: readonly ControllerRevision[],
  pods: readonly Pod[],
): Rollout {
  const revisions = history.flatMap((revision) => {
    const { name, labels } = revision.metadata;
    const label = DaemonSets.is(set) ? own(labels, REVISION_LABEL) : name;
    const template = templateIn(revision);
    const members = pods.filter((pod) => own(pod.metadata.labels, REVISION_LABEL) === label);
    return template ? [{ name, template, pods: members }] : [];
  });
  const current = revisions.find(({ template }) => deepEqual(template, set.spec.template));
  const wanted = StatefulSets.is(set) ? (set.spec.replicas ?? 1) : (set.status?.desiredNumberScheduled ?? 0);
  return {
    current: isObserved(set) ? current : undefined,
    earlier: revisions.filter((revision) => revision !== current),
    wanted,
    due: isManual(set) ? 0 : wanted - partitionOf(set),
  };
}

export function isManual(set: StatefulSet | DaemonSet): boolean {
  return set.spec.updateStrategy?.type === "OnDelete";
}

export function partitionOf(set: Guardable): number {
  return StatefulSets.is(set) ? (set.spec.updateStrategy?.rollingUpdate?.partition ?? 0) : 0;
}

export function availableAmong(pods: readonly Pod[], { spec }: Guardable, nowMs: number): Pod[] {
  return pods.filter((pod) => isPodAvailable(pod, spec.minReadySeconds ?? 0, nowMs));
}
