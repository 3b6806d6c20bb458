/** Where a binding's copies should be just now: where they are going, and where they have not left yet. */
import type { PurgeMode } from "../../api/fleet/policy.ts";
import type { Binding, TargetCluster } from "../../api/fleet/work.ts";
import { annotationOf, type KeyChanges } from "../fields.ts";

/** Replicas by member. A kind without replicas has zero in each of its members. */
export type Counts = ReadonlyMap<string, number>;

/** A move in progress. */
export type Handover = {
  /** What each member that is giving up replicas still runs. */
  readonly from: Counts;
  /** The members that are starting their replacements. */
  readonly to: readonly string[];
};

export const NO_HANDOVER: Handover = { from: new Map(), to: [] };

/** The reason of an eviction task that a drain has caused. */
export const DRAINED = "ClusterDrained";

/** Such as `eu=5,us=2`. */
const HANDOVER_FROM = "flotilla.dev/handover-from";
/** Such as `ap,sa`. */
const HANDOVER_TO = "flotilla.dev/handover-to";

export function countsOf(clusters: readonly TargetCluster[] | undefined): Counts {
  return new Map(clusters?.map(({ name, replicas = 0 }) => [name, replicas]));
}

export function handoverOf(binding: Binding): Handover {
  const givers = annotationOf(binding, HANDOVER_FROM)?.split(",") ?? [];
  const from = givers.map((entry): [string, number] => {
    const [name = "", count] = entry.split("=");
    return [name, Number(count) || 0];
  });
  return { from: new Map(from), to: annotationOf(binding, HANDOVER_TO)?.split(",") ?? [] };
}

export function handoverMarks({ from, to }: Handover): KeyChanges {
  const givers = [...from].map(([name, count]) => `${name}=${count}`).sort();
  return {
    [HANDOVER_FROM]: givers.join(",") || undefined,
    [HANDOVER_TO]: (from.size > 0 && to.toSorted().join(",")) || undefined,
  };
}

export function isDirect(purgeMode: PurgeMode | undefined): boolean {
  return purgeMode === "Directly" || purgeMode === "Immediately";
}

export function isMoving(binding: Binding): boolean {
  return annotationOf(binding, HANDOVER_FROM) !== undefined || Boolean(binding.spec.gracefulEvictionTasks?.length);
}

export function holdingsOf(binding: Binding): Counts {
  const { clusters, requiredBy = [], gracefulEvictionTasks = [] } = binding.spec;
  const holdings = new Map(countsOf(clusters));
  const hold = (name: string, count = 0): void => {
    holdings.set(name, Math.max(holdings.get(name) ?? 0, count));
  };
  for (const [name, count] of handoverOf(binding).from) hold(name, count);
  for (const task of gracefulEvictionTasks) if (!isDirect(task.purgeMode)) hold(task.fromCluster, task.replicas);
  for (const user of requiredBy) for (const { name } of user.clusters ?? []) hold(name);
  return holdings;
}
