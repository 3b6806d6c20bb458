import { hasLabels } from "../../api/labels.ts";
import { isBeingDeleted } from "../../api/object.ts";
import {
  ControllerRevisions,
  type StatefulSet,
  type StatefulSetStatus,
  StatefulSets,
} from "../../api/types/apps-v1.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { type Action, patch } from "../../reconcile/actions.ts";
import { isPodAvailable, isPodReady } from "../../rules/pod-status.ts";
import { type History, latestRevision, pruneHistory, templateIn } from "../workloads/history.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { recheckWhenAvailable } from "../workloads/pods.ts";
import { count, reportStatus } from "../workloads/status.ts";
import { applyRetention, type FindClaim } from "./claims.ts";
import { identityLabels, ordinalOf, revisionNameOf, type Version } from "./identity.ts";
import { type Members, orderedStep, parallelStep } from "./steps.ts";

export type Observed = {
  readonly set: StatefulSet;
  readonly pods: Dependants<Pod>;
  readonly history: History;
  readonly findClaim: FindClaim;
};

const HASH_LABEL = "controller.kubernetes.io/hash";

/** Gives each ordinal one pod, with its own claims, and moves the pods to the latest template. */
export function plan(observed: Observed, nowMs: number): Action[] {
  const { set, pods, history, findClaim } = observed;
  const adoptions = settle(observed);
  if (adoptions.length > 0) return adoptions;

  const latest = latestRevision(set, history, HASH_LABEL);
  if (latest.type === "recording") return isBeingDeleted(set) ? [] : [latest.action];
  if (latest.type === "collision") {
    return reportStatus(StatefulSets, set, { replicas: 0, ...set.status, collisionCount: latest.collisionCount });
  }

  const updated = { name: latest.revision.metadata.name, template: set.spec.template };
  const current = currentVersion(observed) ?? updated;
  const byOrdinal = new Map(pods.owned.map((pod) => [ordinalOf(set, pod) ?? -1, pod]));
  const members = { set, pods: byOrdinal, findClaim, current, updated, nowMs };
  const report = [
    ...recheckWhenAvailable(pods.owned, set.spec.minReadySeconds ?? 0, nowMs),
    ...reportStatus(StatefulSets, set, statusOf(members)),
  ];
  if (isBeingDeleted(set)) return report;

  const inUse = new Set([current.name, updated.name, ...pods.owned.map(revisionNameOf)]);
  return [
    ...report,
    ...pruneHistory(set, history, (revision) => inUse.has(revision.metadata.name)),
    ...[...byOrdinal].flatMap(([ordinal, pod]) => [
      ...restoreIdentity(set, pod, ordinal),
      ...applyRetention(set, pod, ordinal, findClaim),
    ]),
    ...(set.spec.podManagementPolicy === "Parallel" ? parallelStep(members) : orderedStep(members)),
  ];
}

function settle({ set, pods, history }: Observed): Action[] {
  const claimant = { ownerType: StatefulSets, owner: set };
  const selects = selectedBy(set.spec.selector);
  const isMember = (pod: Pod): boolean => selects(pod) && ordinalOf(set, pod) !== undefined;
  return [
    ...settleOwnership({ ...claimant, type: ControllerRevisions, selects }, history),
    ...settleOwnership({ ...claimant, type: Pods, selects: isMember }, pods),
  ];
}

/** The version that every pod had when the last rollout ended. */
function currentVersion({ set, history }: Observed): Version | undefined {
  const revision = history.owned.find(({ metadata }) => metadata.name === set.status?.currentRevision);
  const template = revision && templateIn(revision);
  return template && { name: revision.metadata.name, template };
}

/** Services select single members by these labels. */
function restoreIdentity(set: StatefulSet, pod: Pod, ordinal: number): Action[] {
  const labels = identityLabels(set, ordinal);
  if (hasLabels(labels, pod.metadata.labels) || isBeingDeleted(pod)) return [];
  return [patch(Pods, pod.metadata, { type: "merge", body: { metadata: { uid: pod.metadata.uid, labels } } })];
}

function statusOf(members: Members): StatefulSetStatus {
  const { set, updated, nowMs } = members;
  const { replicas = 1, minReadySeconds = 0, updateStrategy } = set.spec;
  const pods = [...members.pods.values()];
  const podsAt = ({ name }: Version): number =>
    count(pods, (pod) => !isBeingDeleted(pod) && revisionNameOf(pod) === name);
  const readyReplicas = count(pods, isPodReady);
  const isRolledOut = [pods.length, podsAt(updated), readyReplicas].every((each) => each === replicas);
  const current = isRolledOut && updateStrategy?.type !== "OnDelete" ? updated : members.current;
  return {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    readyReplicas,
    availableReplicas: count(pods, (pod) => isPodAvailable(pod, minReadySeconds, nowMs)),
    currentRevision: current.name,
    currentReplicas: podsAt(current),
    updateRevision: updated.name,
    updatedReplicas: podsAt(updated),
    collisionCount: set.status?.collisionCount ?? 0,
    conditions: set.status?.conditions,
  };
}
