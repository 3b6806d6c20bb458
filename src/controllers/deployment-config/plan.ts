import { isNamespaceTerminating } from "../../api/errors.ts";
import type { Labels, Selector } from "../../api/labels.ts";
import { isBeingDeleted } from "../../api/object.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { type DeploymentConfig, DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, patch, recheck, remove, warning } from "../../reconcile/actions.ts";
import { replicasOf, rolloutStep } from "../../rules/rollout.ts";
import { createdAtMs } from "../workloads/order.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { isEmptied, isObserved, sizeOf } from "../workloads/sets.ts";
import { reportStatus } from "../workloads/status.ts";
import { statusOf } from "./status.ts";
import {
  boundsOf,
  CANCELLED,
  CONFIG_NAME,
  draftLatest,
  isRecreate,
  isTriggered,
  latestName,
  MOST_AVAILABLE,
  noteOf,
  PHASE,
  PROGRESSED_AT,
  phaseOf,
  STATUS_REASON,
  type Version,
  type Versions,
  versionsOf,
} from "./versions.ts";

export type Observed = {
  readonly config: DeploymentConfig;
  readonly controllers: Dependants<Version>;
  /** Terminating pods count, which a controller's own status leaves out. */
  readonly hasRunningPods: (version: Version) => boolean;
};

export function controllerSelector({ metadata }: DeploymentConfig): Selector {
  return { matchLabels: { [CONFIG_NAME]: metadata.name } };
}

/**
 * Moves the replicas towards the newest version that has not failed. So a rollout, a scale, the return from a failed
 * rollout and the end of a cancelled one are all the same step, and keep the same bounds.
 */
export function plan({ config, controllers, hasRunningPods }: Observed, nowMs: number): Action[] {
  const selects = selectedBy(controllerSelector(config));
  const claim = { ownerType: DeploymentConfigs, owner: config, type: ReplicationControllers, selects };
  const claims = settleOwnership(claim, controllers);
  if (claims.length > 0) return claims;

  const versions = versionsOf(config, controllers.owned);
  const report = reportStatus(DeploymentConfigs, config, statusOf(versions, nowMs));
  if (isBeingDeleted(config)) return report;
  if (isTriggered(versions)) return startVersion(versions, nowMs);

  const { latest, latestNumber, active, all } = versions;
  const overtaken = all.filter((version) => version !== latest && phaseOf(version) === "Running");
  if (latest && overtaken.length > 0) return overtaken.map((version) => cancel(versions, version));

  const resizes = resize(versions, hasRunningPods);
  // A version that cannot be created must not stop the one before it from being scaled.
  if (latest === undefined && latestNumber > 0 && !config.spec.paused)
    return [...resizes, createLatest(versions, nowMs)];
  const isRolling = active !== undefined && phaseOf(active) === "Running";
  return [...resizes, ...(isRolling ? judge(versions, active, nowMs) : pruneHistory(versions)), ...report];
}

/** The number is written before the controller is made, so that a crash between the two cannot start two versions. */
function startVersion(versions: Versions, nowMs: number): Action[] {
  const status = statusOf({ ...versions, latest: undefined, latestNumber: versions.latestNumber + 1 }, nowMs);
  const details = { message: "config change", causes: [{ type: "ConfigChange" }] };
  return reportStatus(DeploymentConfigs, versions.config, { ...status, details });
}

function createLatest(versions: Versions, nowMs: number): Action {
  const { config, latestNumber } = versions;
  const name = latestName(versions);
  return create(ReplicationControllers, draftLatest(versions, nowMs), {
    onDone: () => [
      event(config, "DeploymentCreated", `Created new replication controller "${name}" for version ${latestNumber}`),
    ],
    onError: (error) => {
      if (isNamespaceTerminating(error)) return [];
      const message = `Cannot create replication controller "${name}": ${messageOf(error)}`;
      const report = reportStatus(DeploymentConfigs, config, statusOf(versions, nowMs, message));
      return [warning(config, "DeploymentCreationFailed", message), ...report];
    },
  });
}

/** A patch, because a busy controller's status changes too often for an update to get in between. */
function change({ metadata }: Version, changes: { annotations?: Labels; spec?: object }, news?: Action): Action {
  const body = { metadata: { uid: metadata.uid, annotations: changes.annotations }, spec: changes.spec };
  return patch(ReplicationControllers, metadata, { type: "merge", body }, { onDone: () => (news ? [news] : []) });
}

function cancel({ config }: Versions, version: Version): Action {
  const annotations = { [PHASE]: "Failed", [CANCELLED]: "true", [STATUS_REASON]: "a newer version took its place" };
  const message = `Cancelled the rollout of "${version.metadata.name}" in favour of a newer version`;
  return change(version, { annotations }, event(config, "DeploymentCancelled", message));
}

function resize(versions: Versions, hasRunningPods: Observed["hasRunningPods"]): Action[] {
  const { config, active } = versions;
  return [...nextSizes(versions, hasRunningPods)].flatMap(([version, replicas]) => {
    const { minReadySeconds = 0 } = (version === active ? config : version).spec;
    const before = replicasOf(version);
    if (replicas === before && minReadySeconds === (version.spec.minReadySeconds ?? 0)) return [];
    const message = `Scaled replication controller "${version.metadata.name}" from ${before} to ${replicas}`;
    const news = replicas === before ? undefined : event(config, "ReplicationControllerScaled", message);
    return [change(version, { spec: { replicas, minReadySeconds } }, news)];
  });
}

function nextSizes(
  { config, all, active }: Versions,
  hasRunningPods: Observed["hasRunningPods"],
): Map<Version, number> {
  const desired = replicasOf(config);
  const others = all.filter((version) => version !== active);
  // Versions that failed or were cancelled give up their pods before those that have proved themselves.
  const old = others.toSorted((a, b) => Number(phaseOf(b) === "Failed") - Number(phaseOf(a) === "Failed"));
  if (active === undefined || isRecreate(config)) {
    const sizes = new Map(old.map((version) => [version, 0]));
    const areGone = old.every((version) => isEmptied(version) && !hasRunningPods(version));
    return active && areGone ? sizes.set(active, desired) : sizes;
  }
  const step = rolloutStep({ desired, bounds: boundsOf(config), newSet: sizeOf(active), oldSets: old.map(sizeOf) });
  return new Map(old.map((version, position) => [version, step.oldReplicas[position] ?? 0])).set(
    active,
    step.newReplicas,
  );
}

/** Ends a running rollout, well or badly, or notes its progress. */
function judge({ config, all }: Versions, version: Version, nowMs: number): Action[] {
  const { name } = version.metadata;
  const desired = replicasOf(config);
  const available = version.status?.availableReplicas ?? 0;
  const isFull = replicasOf(version) === desired && isObserved(version) && available === desired;
  if (isFull && all.every((other) => other === version || isEmptied(other))) {
    const news = event(config, "RolloutComplete", `Replication controller "${name}" is rolled out`);
    return [change(version, { annotations: { [PHASE]: "Complete" } }, news)];
  }
  if (available > (Number(noteOf(version, MOST_AVAILABLE)) || 0)) {
    const annotations = { [MOST_AVAILABLE]: String(available), [PROGRESSED_AT]: formatTime(nowMs) };
    return [change(version, { annotations })];
  }
  const { atMs, reason } = deadlineOf(config, version);
  if (nowMs < atMs) return [recheck(atMs)];
  const news = warning(config, "RolloutFailed", `The rollout of "${name}" has failed: ${reason}`);
  return [change(version, { annotations: { [PHASE]: "Failed", [STATUS_REASON]: reason } }, news)];
}

function deadlineOf(config: DeploymentConfig, version: Version): { atMs: number; reason: string } {
  const { rollingParams, recreateParams, activeDeadlineSeconds } = config.spec.strategy ?? {};
  const timeoutSeconds = (isRecreate(config) ? recreateParams : rollingParams)?.timeoutSeconds;
  // The stored times were rounded down, so one more second makes sure that the whole period has passed.
  const after = (startMs: number, seconds: unknown): number => startMs + (Number(seconds) + 1) * 1000;
  const stalledAtMs = after(parseTimeMs(noteOf(version, PROGRESSED_AT)) ?? createdAtMs(version), timeoutSeconds);
  const overdueAtMs = after(createdAtMs(version), activeDeadlineSeconds);
  return stalledAtMs <= overdueAtMs
    ? { atMs: stalledAtMs, reason: `no new pod became available for ${timeoutSeconds} seconds` }
    : { atMs: overdueAtMs, reason: `it took more than ${activeDeadlineSeconds} seconds` };
}

/** The latest stays even if it failed: without it, the same template would be tried again. */
function pruneHistory({ config, all, latest, active }: Versions): Action[] {
  const history = all.filter((version) => version !== latest && version !== active && !isBeingDeleted(version));
  const excess = history.length - (config.spec.revisionHistoryLimit ?? Number.POSITIVE_INFINITY);
  return history
    .slice(0, Math.max(excess, 0))
    .filter(isEmptied)
    .map((version) => remove(ReplicationControllers, version, { propagationPolicy: "Background" }));
}
