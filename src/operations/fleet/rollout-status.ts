/** Follows a staged rollout until it ends or needs a person. */
import assert from "node:assert";
import { escapeFieldValue } from "../../api/field-selector.ts";
import { bindingRefOf } from "../../api/fleet/names.ts";
import {
  isHalted,
  isUnderWay,
  RolloutPolicies,
  type RolloutStatus,
  type StagedRollout,
  StagedRollouts,
} from "../../api/fleet/rollout.ts";
import { ResourceBindings } from "../../api/fleet/work.ts";
import { type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { currentStatus, statusFor } from "../../fleet/rollouts/gate.ts";
import { revisionOf } from "../../fleet/rollouts/revisions.ts";
import { policyFor } from "../../fleet/rollouts/stages.ts";
import { Operation } from "../operation.ts";
import type { OperationOptions } from "../options.ts";
import { resolveTarget, type Target } from "../target.ts";
import { requireHub } from "./members.ts";
import { requireRollout } from "./rollout.ts";
import { clusterLines, type RolloutReport, reportOf } from "./rollout-report.ts";

export type RolloutStatusOptions = OperationOptions & {
  /** The template's `KIND/NAME`, as kubectl takes it. */
  readonly target: string;
  /** False reports at once, whatever the rollout is doing. */
  readonly watch?: boolean;
  /** The default, 0, sets no limit. */
  readonly timeoutMs?: number;
  /** Is given the whole picture while it waits. Without it, `onProgress` gets a line for each cluster that changes. */
  readonly onReport?: (report: RolloutReport) => void;
};

/** Whether nothing more will happen unless someone acts. */
function isAtRest({ spec }: StagedRollout, { phase, change, halt, clusters = [] }: RolloutStatus): boolean {
  if (isUnderWay(phase) && spec.abortedChange === change) return false;
  if (isHalted(phase)) return spec.approvedHalt !== halt;
  if (phase !== "Complete") return phase === "RolledBack";
  // A template's first revision goes everywhere at once, and counts as complete from the start.
  return change > 0 || (clusters.length > 0 && clusters.every(({ state }) => state === "Healthy"));
}

async function watchOne<T extends KubeObject>(
  operation: Operation,
  type: ResourceType<T>,
  ref: ObjectRef,
): Promise<() => T | undefined> {
  const fieldSelector = `metadata.name=${escapeFieldValue(ref.name)}`;
  const objects = await operation.watch(type, { namespace: ref.namespace, fieldSelector });
  return () => objects.get(keyOfRef(ref));
}

async function follow(operation: Operation, target: Target, options: RolloutStatusOptions): Promise<RolloutReport> {
  const { type, ref, title } = target;
  const bindingRef = bindingRefOf({ kind: type.kind, ...ref });
  const [templateNow, rolloutNow, bindingNow, policies] = await Promise.all([
    watchOne(operation, type, ref),
    watchOne(operation, StagedRollouts, bindingRef),
    watchOne(operation, ResourceBindings, bindingRef),
    operation.watch(RolloutPolicies, { namespace: ref.namespace }),
  ]);
  let shown: readonly string[] = [];
  function show(report: RolloutReport): void {
    const lines = clusterLines(report);
    if (options.onReport) options.onReport(report);
    else for (const line of lines.filter((each) => !shown.includes(each))) options.onProgress?.(line);
    shown = lines;
  }

  let last: RolloutReport | undefined;
  await operation.until(() => {
    const template = templateNow();
    const rollout = rolloutNow();
    if (template === undefined) throw new UserError(`${title} was deleted.`);
    if (!type.namespaced || policyFor(template, policies.list()) === undefined) {
      throw new UserError(
        `No RolloutPolicy selects ${title}. \`flotilla wait ${title}\` follows a change without stages.`,
      );
    }
    const status = currentStatus(template, rollout);
    if (!rollout || !status) {
      const awaited = statusFor(template, rollout) ? "the hub to take up its latest change" : "a propagation policy";
      return { summary: `${title} is waiting for ${awaited}` };
    }
    const report = reportOf(title, status, bindingNow());
    last = report;
    if (isAtRest(rollout, status)) return undefined;
    show(report);
    const doing =
      status.phase === "RollingBack" ? `rolling back${status.failure ? `: ${status.failure}` : ""}` : "rolling out";
    return { summary: `${title} is ${doing}`, details: () => clusterLines(report) };
  }, options.timeoutMs ?? 0);
  assert(last !== undefined);
  return last;
}

/** Resolves when the rollout is complete, rolled back, paused or waiting for approval. A failure is a result. */
export async function rolloutStatus(hub: Client, options: RolloutStatusOptions): Promise<RolloutReport> {
  await requireHub(hub);
  const target = await resolveTarget(hub, options.target, options.namespace);
  if (options.watch === false) {
    const { metadata, status } = await requireRollout(hub, target);
    const report = reportOf(target.title, status, await hub.find(ResourceBindings, metadata));
    const revision = revisionOf(await hub.get(target.type, target.ref));
    if (revision === status.revision) return report;
    // How the change before it ended says nothing about this one.
    const message = `Revision ${revision} is waiting for the hub to take it up.`;
    return { ...report, phase: "Progressing", revision, message, stage: undefined, failure: undefined };
  }
  await hub.get(target.type, target.ref);
  return Operation.run(hub, options, (operation) => follow(operation, target, options));
}
