import type { RolloutStatus } from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import type { JsonRecord } from "../../api/values.ts";
import { sum } from "../../rules/rollout.ts";
import { numberAt, textAt } from "../fields.ts";

/** The status of one member's copy. That of a member that cannot be reached is the last that it gave. */
export type Report = {
  readonly cluster: string;
  readonly status: unknown;
  readonly isReachable: boolean;
  readonly isHealthy: boolean;
};

export type Reports = {
  readonly template: KubeObject;
  readonly binding: Binding;
  readonly reports: readonly Report[];
  /** Where the template's present revision has got to, if it goes out in stages. */
  readonly rollout?: RolloutStatus;
};

/** The fields of the template's status to set. Undefined removes one, and the rest stay. */
export type Aggregator = (reports: Reports, nowMs: number) => JsonRecord;

export function total(reports: readonly Report[], counter: string): number {
  return sum(reports.map(({ status }) => numberAt(status, counter)));
}

export function totals(reports: readonly Report[], counters: readonly string[]): JsonRecord {
  return Object.fromEntries(counters.map((counter) => [counter, total(reports, counter)]));
}

export function reachable(reports: readonly Report[]): Report[] {
  return reports.filter(({ isReachable }) => isReachable);
}

/** Earliest first. */
export function times(reports: readonly Report[], field: string): string[] {
  return reports.flatMap(({ status }) => textAt(status, field) ?? []).sort();
}

/** The reports of the members that the template is assigned to, with undefined for one that has not reported. */
export function ofTargets({ binding, reports }: Reports): (Report | undefined)[] {
  const byCluster = new Map(reports.map((report) => [report.cluster, report]));
  return (binding.spec.clusters ?? []).map(({ name }) => byCluster.get(name));
}
