import { bindingTypeIn } from "../../api/fleet/names.ts";
import type { Binding, BindingStatus, TargetCluster } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, event, recheck, update, updateStatus, warning } from "../../reconcile/actions.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import type { Placed } from "../placement/place.ts";
import { withMemberStatuses } from "../status/binding-status.ts";
import { type Assignment, assign } from "./assign.ts";
import type { ObservedPlacement } from "./observed.ts";
import { affinityInUse, isOurScheduler } from "./record.ts";
import { release } from "./release.ts";

/** One write at a time: the assignment if that must change, and otherwise the status. */
export function planPlacementOf(observed: ObservedPlacement, nowMs: number): Action[] {
  const { binding } = observed;
  const type = bindingTypeIn(binding.metadata.namespace);
  const assignment: Assignment = isOurScheduler(binding)
    ? assign(observed, nowMs)
    : { binding, notes: [], recheckMs: Infinity };
  const refusal = assignment.placed?.scheduled === false ? assignment.placed : undefined;
  const released = release({ ...observed, binding: assignment.binding }, refusal === undefined, nowMs);
  if (!deepEqual(released.binding, binding)) {
    return [update(type, released.binding, { onDone: () => reportAssignment(binding, assignment) })];
  }

  const recheckMs = Math.min(assignment.recheckMs, released.recheckMs);
  const timers = recheckMs < Infinity ? [recheck(recheckMs)] : [];
  const status = withMemberStatuses(withVerdict(binding, refusal, nowMs), observed, nowMs);
  if (deepEqual(status, binding.status ?? {})) return timers;
  const isNews = refusal && findCondition(binding.status?.conditions, "Scheduled")?.message !== refusal.message;
  const warnings = isNews
    ? subjectsOf(binding).map((each) => warning(each, "ScheduleBindingFailed", refusal.message))
    : [];
  return [...timers, updateStatus(type, { ...binding, status }), ...warnings];
}

function withVerdict(binding: Binding, refusal: Placed | undefined, nowMs: number): BindingStatus {
  const { status = {}, metadata } = binding;
  if (!isOurScheduler(binding)) return status;
  const verdict = refusal
    ? { status: "False", reason: refusal.reason, message: refusal.message }
    : { status: "True", reason: "Success", message: "Binding has been scheduled successfully." };
  const conditions = withCondition(status.conditions, { type: "Scheduled", lastTransitionTime: "", ...verdict }, nowMs);
  if (refusal) return { ...status, conditions };
  const isFresh = conditions !== status.conditions || status.schedulerObservedGeneration !== metadata.generation;
  return {
    ...status,
    conditions,
    schedulerObservedGeneration: metadata.generation,
    schedulerObservingAffinityName: affinityInUse(binding),
    lastScheduledTime: isFresh ? formatTime(nowMs) : status.lastScheduledTime,
  };
}

/** Events go on the template as well as the binding, since the template is what people describe. */
function subjectsOf(binding: Binding): KubeObject[] {
  const { apiVersion, kind, namespace, name, uid = "" } = binding.spec.resource;
  return [binding, { apiVersion, kind, metadata: { namespace, name, uid } }];
}

function formatTarget({ name, replicas }: TargetCluster): string {
  return replicas === undefined ? name : `${name}=${replicas}`;
}

function reportAssignment(before: Binding, { binding, placed, notes }: Assignment): Action[] {
  const hasMoved = placed?.scheduled && !deepEqual(before.spec.clusters, binding.spec.clusters);
  return subjectsOf(binding).flatMap((subject) => [
    ...notes.map((note) => warning(subject, "EvictWorkloadFromCluster", note)),
    ...(hasMoved
      ? [event(subject, "ScheduleBindingSucceed", `Placed on ${placed.clusters.map(formatTarget).join(", ")}.`)]
      : []),
  ]);
}
