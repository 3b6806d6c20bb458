import type { ManifestStatus, Work, WorkStatus } from "../../api/fleet/work.ts";
import type { Condition } from "../../api/types/meta-v1.ts";
import { withCondition, withoutCondition } from "../../rules/conditions.ts";
import { orAbsent } from "../fields.ts";
import { isHealthy, reportedStatus } from "../status/health.ts";
import type { Copy } from "./copies.ts";

/** What became of one manifest. After a failure, `copy` is whatever is still there from before. */
export type Outcome = { readonly copy: Copy | undefined; readonly failure?: string };

type Verdict = Omit<Condition, "lastTransitionTime">;

function manifestStatus({ type, object }: Copy, ordinal: number): ManifestStatus {
  const { group, version, kind, plural } = type;
  const { namespace, name } = object.metadata;
  return {
    identifier: { ordinal, group: group || undefined, version, kind, resource: plural, namespace, name },
    health: isHealthy(object) ? "Healthy" : "Unhealthy",
    status: reportedStatus(object),
  };
}

function verdictsOn(work: Work, outcomes: readonly Outcome[]): Verdict[] {
  if (work.spec.suspendDispatching) {
    return [
      { type: "Dispatching", status: "False", reason: "SuspendDispatching", message: "Dispatching is suspended." },
    ];
  }
  const failures = outcomes.flatMap(({ failure }) => failure ?? []);
  const applied =
    failures.length === 0
      ? { status: "True", reason: "AppliedSuccessful", message: "Manifest has been successfully applied" }
      : { status: "False", reason: "AppliedFailed", message: failures.join("; ") };
  return [
    { type: "Applied", observedGeneration: work.metadata.generation, ...applied },
    { type: "Dispatching", status: "True", reason: "Dispatching", message: "Work is being dispatched." },
  ];
}

/** The time of this condition is what application failover counts from. */
const UNHEALTHY: Verdict = {
  type: "Healthy",
  status: "False",
  reason: "Unhealthy",
  message: "The copy is not healthy.",
};

export function workStatusOf(work: Work, outcomes: readonly Outcome[], nowMs: number): WorkStatus {
  const statuses = outcomes.flatMap(({ copy }, ordinal) => (copy ? [manifestStatus(copy, ordinal)] : []));
  const isUnhealthy = statuses.some(({ health }) => health === "Unhealthy");
  let conditions = isUnhealthy ? work.status?.conditions : withoutCondition(work.status?.conditions, UNHEALTHY.type);
  for (const verdict of [...verdictsOn(work, outcomes), ...(isUnhealthy ? [UNHEALTHY] : [])]) {
    conditions = withCondition(conditions, { ...verdict, lastTransitionTime: "" }, nowMs);
  }
  return { conditions, manifestStatuses: orAbsent(statuses) };
}
