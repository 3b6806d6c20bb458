import { isConflict } from "../../api/errors.ts";
import { withMetadata } from "../../api/object.ts";
import { Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { type Pod, Pods, type PodTemplate, type PodTemplateSpec, PodTemplates } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, remove, update, warning } from "../../reconcile/actions.ts";
import {
  AUTO_ROLLBACK,
  configStampOf,
  type Guardable,
  hasOptedIn,
  ROLLBACK_MANAGER,
  withConfigStamp,
} from "../../rules/guards.ts";
import { isPodActive, isPodReady } from "../../rules/pod-status.ts";
import {
  HOW_TO_RETRY,
  type Rejection,
  type RollbackMemory,
  readMemory,
  rejectionOf,
  writeMemory,
} from "../../rules/rollback-memory.ts";
import { ordinalOf, ordinalRange } from "../statefulset/identity.ts";
import { recheckAtEarliest, recheckWhenAvailable } from "../workloads/pods.ts";
import { rewrite } from "./guarded.ts";
import { type Case, failureOf, isFullyAvailable, judge, servingBefore } from "./rollback-verdict.ts";
import { isManual, partitionOf, type Rollout } from "./rollout.ts";

export type Observed = {
  readonly workload: Guardable;
  readonly rollout: Rollout;
  readonly stored: PodTemplate | undefined;
};

/** A failure is remembered first and undone by the next plan, so a restart between the two loses nothing. */
export function plan({ workload, rollout, stored }: Observed, nowMs: number): Action[] {
  if (!hasOptedIn(workload, AUTO_ROLLBACK)) return stored ? [remove(PodTemplates, stored)] : [];
  if (Deployments.is(workload) && workload.spec.paused) return [];
  const memory = stored && readMemory(stored);
  const rejection = memory && rejectionOf(memory, workload, workload.spec.template);
  if (memory && rejection) return rollBack(workload, memory, rejection);

  const handBack = disownFields(workload);
  if (handBack.length > 0) return handBack;
  const earlier = memory ? undefined : servingBefore(rollout);
  if (earlier) return [startRemembering(workload, earlier)];
  const { current } = rollout;
  if (current === undefined) return [];
  const facts = { workload, rollout, current, nowMs };
  const timer = recheckWhenAvailable(current.pods, workload.spec.minReadySeconds ?? 0, nowMs);
  if (stored === undefined || memory === undefined) return [...timer, ...planWithoutMemory(facts)];

  const verdict = judge(facts, memory);
  return [
    ...timer,
    ...recheckAtEarliest([verdict.recheckAtMs], nowMs),
    ...(deepEqual(verdict.memory, memory) ? [] : [remember(facts, stored, verdict.memory)]),
    ...replaceStuckPods(facts, memory),
  ];
}

function planWithoutMemory(facts: Case): Action[] {
  const { workload } = facts;
  if (isFullyAvailable(facts)) return [startRemembering(workload, workload.spec.template)];
  const failure = failureOf(facts);
  if (failure === undefined) return [];
  return [
    warning(
      workload,
      "NothingToRollBackTo",
      `No revision has been seen fully available, so this one stays, although ${failure}.`,
    ),
  ];
}

function startRemembering(workload: Guardable, good: PodTemplateSpec): Action {
  return create(PodTemplates, writeMemory(workload, { good, rejected: [] }), {
    onDone: () => [announceGood(workload, good)],
    onError: reportFailure(workload),
  });
}

function remember({ workload }: Case, stored: PodTemplate, memory: RollbackMemory): Action {
  const { metadata, template } = writeMemory(workload, memory);
  const isPromotion = !deepEqual(template, stored.template) && deepEqual(template, workload.spec.template);
  const onDone = (): Action[] => (isPromotion ? [announceGood(workload, template)] : []);
  return update(PodTemplates, { ...withMetadata(stored, { annotations: metadata.annotations }), template }, { onDone });
}

function announceGood(workload: Guardable, template: PodTemplateSpec): Action {
  return event(
    workload,
    "RevisionAvailable",
    `A failed rollout will now go back to the revision with ${imagesOf(template)}.`,
  );
}

function rollBack(workload: Guardable, memory: RollbackMemory, { revision, why }: Rejection): Action[] {
  const target = destination(workload, memory);
  const message = `Rolled back from revision ${revision} to the last that was fully available (${imagesOf(target)}), because ${why}. ${HOW_TO_RETRY}`;
  return rewrite(workload, target, {
    onDone: () => [warning(workload, "RolledBack", message)],
    onError: reportFailure(workload),
  });
}

/**
 * A restart for new configuration that rode along with a bad template is still owed, so the good template takes over
 * its stamp. If the configuration is itself to blame, that is rejected in turn, and the pods that still run are kept.
 */
function destination(workload: Guardable, memory: RollbackMemory): PodTemplateSpec {
  const stamp = configStampOf(workload.spec.template);
  const restarted = stamp === undefined ? memory.good : withConfigStamp(memory.good, stamp);
  return rejectionOf(memory, workload, restarted) ? memory.good : restarted;
}

/** A rollback makes us the manager of the fields that it restores, and the apply that brings the fix would conflict. */
function disownFields(workload: Guardable): Action[] {
  const all = workload.metadata.managedFields ?? [];
  const managedFields = all.filter(({ manager }) => manager !== ROLLBACK_MANAGER);
  // The API takes an empty list to mean no change.
  if (managedFields.length === all.length || managedFields.length === 0) return [];
  return rewrite(withMetadata(workload, { managedFields }), workload.spec.template);
}

function reportFailure(workload: Guardable): (error: unknown) => Action[] {
  return (error) => (isConflict(error) ? [] : [warning(workload, "AutoRollbackFailed", messageOf(error))]);
}

/** A StatefulSet waits for ever for a pod that is not ready, even once its template has been put right. */
function replaceStuckPods({ workload, rollout }: Case, memory: RollbackMemory): Action[] {
  if (Deployments.is(workload)) return [];
  const isRejected = (name: string): boolean => memory.rejected.some(({ revision }) => revision === name);
  // A revision that was overtaken in mid-rollout blocks the way just as a rejected one does.
  const isAbandoned = (name: string): boolean =>
    StatefulSets.is(workload) && !isManual(workload) && name !== workload.status?.currentRevision;
  // A rolling DaemonSet replaces its broken pods itself.
  const revisions = StatefulSets.is(workload) || isManual(workload) ? rollout.earlier : [];
  return revisions
    .filter(({ name }) => isRejected(name) || isAbandoned(name))
    .flatMap(({ name, pods }) =>
      pods
        .filter((pod) => isPodActive(pod) && !isPodReady(pod) && !isBelowPartition(workload, pod))
        .map((pod) => {
          const message = `Deleted pod ${pod.metadata.name}, which was not ready on the abandoned revision ${name}.`;
          return remove(Pods, pod, undefined, { onDone: () => [event(workload, "ReplacedStuckPod", message)] });
        }),
    );
}

/** Such a pod would come back on the revision that it has. */
function isBelowPartition(workload: Guardable, pod: Pod): boolean {
  return (
    StatefulSets.is(workload) && (ordinalOf(workload, pod) ?? 0) < ordinalRange(workload).first + partitionOf(workload)
  );
}

function imagesOf({ spec }: PodTemplateSpec): string {
  return spec.containers.map(({ image }) => image).join(", ");
}
