import { isAlreadyExists, isNamespaceTerminating } from "../../api/errors.ts";
import { hasLabels } from "../../api/labels.ts";
import { isBeingDeleted, withMetadata } from "../../api/object.ts";
import {
  type Deployment,
  type DeploymentStatus,
  Deployments,
  type ReplicaSet,
  ReplicaSets,
} from "../../api/types/apps-v1.ts";
import { own } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, patch, remove, updateStatus, warning } from "../../reconcile/actions.ts";
import { REVISION } from "../../rules/revisions.ts";
import { replicasOf } from "../../rules/rollout.ts";
import { sortedBy } from "../workloads/order.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { recheckAtEarliest } from "../workloads/pods.ts";
import { isEmptied } from "../workloads/sets.ts";
import { reportStatus } from "../workloads/status.ts";
import { nextSizes } from "./sizes.ts";
import { deadlineMs, isComplete, statusOf } from "./status.ts";
import {
  allSets,
  currentRevision,
  draftNewSet,
  type NewSet,
  newSetAnnotations,
  revisionOf,
  sizeAnnotations,
  type Versions,
  versionsOf,
} from "./versions.ts";

export type Observed = {
  readonly deployment: Deployment;
  readonly sets: Dependants<ReplicaSet>;
  /** Whether any ReplicaSet in the namespace has this name. */
  readonly isNameTaken: (name: string) => boolean;
  /** Terminating pods count, which a set's own status leaves out. */
  readonly hasRunningPods: (set: ReplicaSet) => boolean;
};

/** Takes one step towards a single ReplicaSet, of the present template and the desired size. */
export function plan({ deployment, sets, isNameTaken, hasRunningPods }: Observed, nowMs: number): Action[] {
  const selects = selectedBy(deployment.spec.selector);
  const claims = settleOwnership({ ownerType: Deployments, owner: deployment, type: ReplicaSets, selects }, sets);
  if (claims.length > 0) return claims;

  const versions = versionsOf(deployment, sets.owned);
  const status = statusOf(versions, nowMs);
  if (isBeingDeleted(deployment)) return reportStatus(Deployments, deployment, status);

  const { ofSets, ofMissingSet } = nextSizes(versions, hasRunningPods);
  if (ofMissingSet !== undefined) {
    const draft = draftNewSet(versions, ofMissingSet);
    if (!isNameTaken(draft.metadata.name)) return [createSet(versions, draft, nowMs)];
    const collisionCount = (deployment.status?.collisionCount ?? 0) + 1;
    return reportStatus(Deployments, deployment, { ...deployment.status, collisionCount });
  }
  return [
    ...recheckAtEarliest([deadlineMs(deployment, status)], nowMs),
    ...allSets(versions).flatMap((set) => adjustSet(versions, set, ofSets.get(set))),
    ...(versions.newSet ? reportRevision(versions, status) : reportStatus(Deployments, deployment, status)),
    ...(deployment.spec.paused || isComplete(deployment, status) ? pruneHistory(versions, ofSets) : []),
  ];
}

function createSet(versions: Versions, draft: NewSet, nowMs: number): Action {
  const { deployment } = versions;
  const { name } = draft.metadata;
  return create(ReplicaSets, draft, {
    onDone: (created) => {
      const news = { status: "True", reason: "NewReplicaSetCreated", message: `Created new replica set "${name}"` };
      const after = { ...versions, newSet: ReplicaSets.is(created) ? created : undefined };
      const announcement = announceScaling(deployment, name, 0, draft.spec.replicas ?? 0);
      return [...announcement, ...reportRevision(after, statusOf(after, nowMs, news))];
    },
    onError: (error) => {
      // A name that is taken will show in the cache by the next plan.
      if (isAlreadyExists(error) || isNamespaceTerminating(error)) return [];
      const message = `Failed to create new replica set "${name}": ${messageOf(error)}`;
      const news = { status: "False", reason: "ReplicaSetCreateError", message };
      const report = reportStatus(Deployments, deployment, statusOf(versions, nowMs, news));
      return [warning(deployment, news.reason, message), ...report];
    },
  });
}

/** Brings one set's size, annotations and minReadySeconds up to date, in one write. */
function adjustSet(versions: Versions, set: ReplicaSet, size: number | undefined): Action[] {
  const { deployment, newSet } = versions;
  const { name, uid } = set.metadata;
  const replicas = size ?? replicasOf(set);
  const isResized = replicas !== replicasOf(set);
  const isInUse = size !== undefined && (size > 0 || isResized);
  const annotations = {
    ...(set === newSet ? newSetAnnotations(versions) : {}),
    ...(isInUse ? sizeAnnotations(deployment) : {}),
  };
  const { minReadySeconds = 0 } = set === newSet ? deployment.spec : set.spec;
  const isRetimed = minReadySeconds !== (set.spec.minReadySeconds ?? 0);
  if (!isResized && !isRetimed && hasLabels(annotations, set.metadata.annotations)) return [];
  // A patch, because a busy set's status changes too often for an update to get in between.
  const body = { metadata: { uid, annotations }, spec: { replicas, minReadySeconds } };
  const onDone = (): Action[] => announceScaling(deployment, name, replicasOf(set), replicas);
  return [patch(ReplicaSets, set.metadata, { type: "merge", body }, { onDone })];
}

function announceScaling(deployment: Deployment, name: string, from: number, to: number): Action[] {
  if (from === to) return [];
  const message = `Scaled ${to > from ? "up" : "down"} replica set ${name} from ${from} to ${to}`;
  return [event(deployment, "ScalingReplicaSet", message)];
}

/** The annotation travels with the status: through the object itself it would count as a new generation. */
function reportRevision(versions: Versions, status: DeploymentStatus): Action[] {
  const { deployment } = versions;
  const { annotations } = deployment.metadata;
  const revision = String(currentRevision(versions));
  if (own(annotations, REVISION) === revision) return reportStatus(Deployments, deployment, status);
  const annotated = withMetadata(deployment, { annotations: { ...annotations, [REVISION]: revision } });
  return [updateStatus(Deployments, { ...annotated, status })];
}

function pruneHistory({ deployment, oldSets }: Versions, sizes: ReadonlyMap<ReplicaSet, number>): Action[] {
  const history = oldSets.filter((set) => !isBeingDeleted(set));
  const excess = history.length - (deployment.spec.revisionHistoryLimit ?? Number.POSITIVE_INFINITY);
  if (excess <= 0) return [];
  return sortedBy(history, (set) => [revisionOf(set)])
    .slice(0, excess)
    .filter((set) => isEmptied(set) && !sizes.get(set))
    .map((set) => remove(ReplicaSets, set));
}
