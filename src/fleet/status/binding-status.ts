import type { BindingStatus, MemberStatus, Work } from "../../api/fleet/work.ts";
import { findCondition, withCondition, withoutCondition } from "../../rules/conditions.ts";
import { orAbsent } from "../fields.ts";
import { isReady } from "../members/condition.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import type { ObservedPlacement } from "../scheduling/observed.ts";
import { isAppliedAsItStands } from "../works/work.ts";

function memberStatus(clusterName: string, work: Work, isReachable: boolean): MemberStatus {
  const condition = findCondition(work.status?.conditions, "Applied");
  const reported = work.status?.manifestStatuses?.[0];
  return {
    clusterName,
    applied: isAppliedAsItStands(work) || undefined,
    appliedMessage: condition?.status === "False" ? condition.message : undefined,
    health: (isReachable && reported?.health) || "Unknown",
    status: reported?.status,
  };
}

/** Adds what each member reports, and whether every member has its copy. */
export function withMemberStatuses(status: BindingStatus, observed: ObservedPlacement, nowMs: number): BindingStatus {
  const { binding, clusters, works } = observed;
  const members = [...works]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, work]) => memberStatus(name, work, isReady(clusters.get(name))));
  const applied = new Set(members.filter((member) => member.applied).map(({ clusterName }) => clusterName));
  const holders = [...holdingsOf(binding).keys()];
  const waiting = holders.filter((name) => !applied.has(name));
  const verdict =
    waiting.length === 0
      ? { status: "True", reason: "FullyAppliedSuccess", message: "All works have been successfully applied" }
      : { status: "False", reason: "FullyAppliedFailed", message: `Not applied in ${waiting.sort().join(", ")}` };
  const conditions =
    holders.length === 0
      ? withoutCondition(status.conditions, "FullyApplied")
      : withCondition(status.conditions, { type: "FullyApplied", lastTransitionTime: "", ...verdict }, nowMs);
  return { ...status, conditions, aggregatedStatus: orAbsent(members) };
}
