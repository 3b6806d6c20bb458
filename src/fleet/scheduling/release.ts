/** Ends moves and evictions as far as the replacements allow. */
import type { Binding, EvictionTask } from "../../api/fleet/work.ts";
import { parseTimeMs } from "../../api/time.ts";
import { numberAt, orAbsent, withMarks } from "../fields.ts";
import { isReady } from "../members/condition.ts";
import { isReplicated, keepsPodsRunning } from "../templates/workloads.ts";
import { releaseCopies, releaseReplicas } from "./handover.ts";
import { countsOf, DRAINED, type Handover, handoverMarks, handoverOf, isDirect, isMoving } from "./holdings.ts";
import { type ObservedPlacement, readinessOf } from "./observed.ts";
import { isDividedWorkload } from "./record.ts";

const DEFAULT_GRACE_SECONDS = 600;
/** A member that is being removed from the fleet waits no longer than this for its replicas to be replaced. */
const LONGEST_DEPARTURE_MS = 600_000;

export type Release = { readonly binding: Binding; readonly recheckMs: number };

function graceEndMs({ creationTimestamp, gracePeriodSeconds = DEFAULT_GRACE_SECONDS }: EvictionTask): number {
  return (parseTimeMs(creationTimestamp) ?? 0) + gracePeriodSeconds * 1000;
}

/** Until when a member can go on holding what it is giving up. */
function holdsUntilMs(name: string, { clusters }: ObservedPlacement, isScheduled: boolean): number {
  const cluster = clusters.get(name);
  if (cluster === undefined) return 0;
  const leavingSinceMs = parseTimeMs(cluster.metadata.deletionTimestamp);
  if (leavingSinceMs === undefined) return Infinity;
  return isScheduled && isReady(cluster) ? leavingSinceMs + LONGEST_DEPARTURE_MS : 0;
}

function progress(handover: Handover, observed: ObservedPlacement): Handover {
  const { binding } = observed;
  const { resource, clusters, replicas = 0 } = binding.spec;
  if (isDividedWorkload(binding) && isReplicated(resource)) {
    return releaseReplicas(handover, countsOf(clusters), readinessOf(observed));
  }
  // An Ingress or a claim that is not healthy where it is serves nobody, and may never be healthy anywhere else.
  const isIdle = (name: string): boolean =>
    !keepsPodsRunning(resource) && observed.works.get(name)?.status?.manifestStatuses?.[0]?.health === "Unhealthy";
  const from = new Map([...handover.from].filter(([name]) => !isIdle(name)));
  return releaseCopies({ ...handover, from }, countsOf(clusters), replicas, readinessOf(observed));
}

/** A drain waits for no member that is down, and no grace period lets it remove the only copy that works. */
function isDrainOver(task: EvictionTask, observed: ObservedPlacement, nowMs: number): boolean {
  const { clusters: targets = [] } = observed.binding.spec;
  const { isHealthy } = readinessOf(observed);
  const old = observed.works.get(task.fromCluster)?.status?.manifestStatuses?.[0];
  const readyPods = numberAt(old?.status, "readyReplicas") + numberAt(old?.status, "numberReady");
  // What serves nobody where it is may never be healthy anywhere else.
  if (old?.health === "Unhealthy" && readyPods === 0) return true;
  const reachable = targets.filter(({ name }) => isReady(observed.clusters.get(name)));
  const healthy = reachable.filter(({ name }) => isHealthy(name));
  return healthy.length > 0 && (healthy.length === reachable.length || graceEndMs(task) <= nowMs);
}

/** While the workload cannot be scheduled, nothing is replacing anything, so only a member that leaves lets go. */
export function release(observed: ObservedPlacement, isScheduled: boolean, nowMs: number): Release {
  const { binding, works } = observed;
  if (!isMoving(binding)) return { binding, recheckMs: Infinity };
  const { clusters: targets = [], gracefulEvictionTasks = [] } = binding.spec;
  const untilMs = (name: string): number => holdsUntilMs(name, observed, isScheduled);

  const underWay = handoverOf(binding);
  const possible = { ...underWay, from: new Map([...underWay.from].filter(([name]) => untilMs(name) > nowMs)) };
  const handover = isScheduled ? progress(possible, observed) : possible;

  const readiness = readinessOf(observed);
  const isReplaced = targets.every(({ name }) => readiness.isHealthy(name));
  const isOver = (task: EvictionTask): boolean => {
    if (untilMs(task.fromCluster) <= nowMs) return true;
    if (task.suppressDeletion !== undefined) return !task.suppressDeletion;
    if (isDirect(task.purgeMode) && works.has(task.fromCluster)) return false;
    if (task.reason === DRAINED) return isScheduled && isDrainOver(task, observed, nowMs);
    // When the grace period ends, the handover still keeps whatever has not been replaced.
    return isScheduled && (isReplaced || graceEndMs(task) <= nowMs);
  };
  const tasks = gracefulEvictionTasks.filter((task) => !isOver(task));

  const deadlines = [...tasks.map(graceEndMs), ...[...handover.from.keys()].map(untilMs)];
  const spec = { ...binding.spec, gracefulEvictionTasks: orAbsent(tasks) };
  return {
    binding: withMarks({ ...binding, spec }, { annotations: handoverMarks(handover) }),
    recheckMs: Math.min(...deadlines.filter((atMs) => atMs > nowMs)),
  };
}
