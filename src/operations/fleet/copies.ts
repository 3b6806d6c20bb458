/** Reads what a binding says about each member's copy. */

import { DEFAULT_SCHEDULER } from "../../api/fleet/names.ts";
import type { Binding, MemberStatus } from "../../api/fleet/work.ts";
import { valueAt } from "../../api/values.ts";
import { findCondition } from "../../rules/conditions.ts";

export type Copy = {
  readonly cluster: string;
  /** False while it is on its way out. */
  readonly isAssigned: boolean;
  readonly assigned: number;
  readonly ready: number;
  readonly report: MemberStatus | undefined;
};

/** A counter in a status, which Kubernetes leaves out when it is 0. */
export function counterIn(status: unknown, name: string): number {
  return Number(valueAt(status, [name]) ?? 0);
}

/** Workloads, DaemonSets and Jobs each have their own name for it. */
export function readyIn(status: unknown): number {
  return counterIn(status, "readyReplicas") || counterIn(status, "numberReady") || counterIn(status, "ready");
}

/** Every member that should have a copy or still has one, by name. A silent member's last report does not count. */
export function copiesOf({ spec, status }: Binding): Copy[] {
  const followed = (spec.requiredBy ?? []).flatMap(({ clusters = [] }) =>
    clusters.map(({ name }) => ({ name, replicas: 0 })),
  );
  const targets = new Map([...followed, ...(spec.clusters ?? [])].map(({ name, replicas = 0 }) => [name, replicas]));
  const reports = new Map(status?.aggregatedStatus?.map((report) => [report.clusterName, report]));
  return [...new Set([...targets.keys(), ...reports.keys()])].sort().map((cluster) => {
    const report = reports.get(cluster);
    const ready = report?.health === "Unknown" ? 0 : readyIn(report?.status);
    return { cluster, isAssigned: targets.has(cluster), assigned: targets.get(cluster) ?? 0, ready, report };
  });
}

/** Why a binding has no verdict yet, if that is because its policy names a scheduler that is not the hub's. */
export function awaitedScheduler({ spec, status }: Binding): string | undefined {
  const { schedulerName = DEFAULT_SCHEDULER } = spec;
  if (schedulerName === DEFAULT_SCHEDULER || findCondition(status?.conditions, "Scheduled")) return undefined;
  return `its policy leaves it to the scheduler "${schedulerName}"`;
}
