/** Returns replicas to a member that was down, cordoned or tainted, once it has stayed well. */
import { formatDuration } from "../api/duration.ts";
import { type Cluster, Clusters } from "../api/fleet/cluster.ts";
import { bindingTypeIn, FAILBACK } from "../api/fleet/names.ts";
import type { Binding } from "../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, keyOf } from "../api/object.ts";
import { formatTime, parseTimeMs } from "../api/time.ts";
import { deepEqual } from "../api/values.ts";
import { type Action, event, recheck, update } from "../reconcile/actions.ts";
import type { Component } from "../reconcile/component.ts";
import { defineController } from "../reconcile/controller.ts";
import type { Indexer } from "../reconcile/indexes.ts";
import { untoleratedTaint } from "../rules/taints.ts";
import { BINDINGS, watchBoth } from "./both-scopes.ts";
import { type Absence, absenceMarks, absencesOf, hasAbsenceRecord, waitMsOf } from "./failback-record.ts";
import { annotationOf, withMarks } from "./fields.ts";
import { isClusterNews, isReady } from "./members/condition.ts";
import { demandOf } from "./placement/demand.ts";
import { type Placed, place } from "./placement/place.ts";
import { countsOf } from "./scheduling/holdings.ts";
import { awaitsScheduler, isOurScheduler } from "./scheduling/record.ts";
import { hasReplicas, isJob } from "./templates/workloads.ts";

type Observed = { readonly binding: Binding; readonly clusters: readonly Cluster[]; readonly watchingSinceMs: number };

/** A member that fails again within this time of getting its replicas back must wait twice as long the next time. */
const PROBATION_MS = 3_600_000;
/** A binding that is younger than this has lost nothing yet. */
const NEW_BINDING_MS = 10_000;

/** Moving a Job would start its work again. */
export function wantsFailback(binding: Binding): boolean {
  return annotationOf(binding, FAILBACK) === "true" && isOurScheduler(binding) && !isJob(binding.spec.resource);
}

function hasNodes(cluster: Cluster | undefined): boolean {
  return (cluster?.status?.nodeSummary?.readyNum ?? 0) > 0;
}

function isOpen(cluster: Cluster, { spec }: Binding): boolean {
  const taint = untoleratedTaint(cluster.spec.taints, spec.placement?.clusterTolerations);
  const canRun = hasNodes(cluster) || !hasReplicas(spec.resource);
  return isReady(cluster) && canRun && taint === undefined && !isBeingDeleted(cluster);
}

function track(known: Absence | undefined, isOpenNow: boolean, nowMs: number): Absence | undefined {
  const isForgiven = known?.state === "returned" && nowMs >= known.sinceMs + PROBATION_MS;
  if (isOpenNow) {
    if (known?.state === "closed") return { ...known, state: "recovering", sinceMs: nowMs };
    return isForgiven ? undefined : known;
  }
  if (known?.state === "closed") return known;
  const relapses = known === undefined || isForgiven ? 0 : known.relapses + Number(known.state === "returned");
  return { state: "closed", sinceMs: nowMs, relapses };
}

function placeAfresh({ binding, clusters }: Observed): Placed {
  const previous = binding.spec.clusters ?? [];
  return place({ ...demandOf(binding), clusters, previous, evicting: [], fresh: true });
}

function currentAbsences({ binding, clusters }: Observed, nowMs: number): Map<string, Absence> {
  const recorded = absencesOf(binding);
  // A policy may opt in after the outage is over, so at first any member could be one that lost its replicas.
  const isNew = nowMs - (parseTimeMs(binding.metadata.creationTimestamp) ?? 0) < NEW_BINDING_MS;
  const unknown: Absence | undefined =
    hasAbsenceRecord(binding) || isNew ? undefined : { state: "closed", sinceMs: nowMs, relapses: 0 };
  const held = countsOf(binding.spec.clusters);
  const absences = new Map<string, Absence>();
  for (const cluster of clusters) {
    const { name } = cluster.metadata;
    const absence = track(
      recorded.get(name) ?? (held.has(name) ? undefined : unknown),
      isOpen(cluster, binding),
      nowMs,
    );
    if (absence) absences.set(name, absence);
  }
  return absences;
}

/** The members that a rebalance would give more than they have. Undefined if the workload cannot be placed just now. */
function gainersOf(observed: Observed): ReadonlySet<string> | undefined {
  const fresh = placeAfresh(observed);
  if (!fresh.scheduled) return undefined;
  const held = countsOf(observed.binding.spec.clusters);
  const gaining = [...countsOf(fresh.clusters)].filter(([name, count]) => count > (held.get(name) ?? -1));
  return new Set(gaining.map(([name]) => name));
}

function templateOf({ spec }: Binding): KubeObject {
  const { apiVersion, kind, namespace, name, uid = "" } = spec.resource;
  return { apiVersion, kind, metadata: { namespace, name, uid } };
}

function plan(observed: Observed, nowMs: number): Action[] {
  const { binding, watchingSinceMs } = observed;
  const type = bindingTypeIn(binding.metadata.namespace);
  if (!wantsFailback(binding)) return [update(type, withMarks(binding, { annotations: absenceMarks(undefined) }))];
  if (awaitsScheduler(binding)) return [];

  const absences = currentAbsences(observed, nowMs);
  const recovering = [...absences].filter(([, { state }]) => state === "recovering");
  const gainers = recovering.length > 0 ? gainersOf(observed) : undefined;
  const dueMsOf = (absence: Absence): number => Math.max(absence.sinceMs, watchingSinceMs) + waitMsOf(absence, binding);
  // A rebalance serves every open member, so it waits for the last of those that it would serve.
  const isAnyUnproved = recovering.some(([name, absence]) => gainers?.has(name) && dueMsOf(absence) > nowMs);

  const template = templateOf(binding);
  const recorded = absencesOf(binding);
  const events: Action[] = [];
  const timesMs: number[] = [];
  let { spec } = binding;
  for (const [name, absence] of recovering) {
    const waitMs = waitMsOf(absence, binding);
    if (dueMsOf(absence) > nowMs) {
      timesMs.push(dueMsOf(absence));
      const message = `${name} is open again, and gets its share back if it stays healthy for ${formatDuration(waitMs)}.`;
      const isNews = gainers?.has(name) && recorded.get(name)?.state !== "recovering";
      if (isNews) events.push(event(template, "AwaitingFailback", message));
    } else if (gainers === undefined || isAnyUnproved) {
      timesMs.push(nowMs + waitMs);
    } else if (gainers.has(name)) {
      absences.set(name, { ...absence, state: "returned", sinceMs: nowMs });
      // A rebalance moves replicas as any move does, replacements first.
      spec = { ...spec, rescheduleTriggeredAt: formatTime(nowMs) };
      events.push(event(template, "FailingBack", `${name} has stayed healthy, so it gets its share back.`));
    } else {
      absences.delete(name);
    }
  }

  const wanted = withMarks({ ...binding, spec }, { annotations: absenceMarks(absences) });
  if (!deepEqual(wanted, binding)) return [update(type, wanted), ...events];
  return timesMs.length > 0 ? [recheck(Math.min(...timesMs))] : [];
}

const byConcern: Indexer<Binding> = (binding) =>
  wantsFailback(binding) || hasAbsenceRecord(binding) ? [FAILBACK] : [];

/** Keyed by binding. */
export function failbackController(watchingSinceMs: () => number): Component {
  return defineController<Observed>({
    name: "failback",
    setUp(on) {
      const bindings = watchBoth(on, BINDINGS, (current) =>
        current && byConcern(current).length > 0 ? [keyOf(current)] : [],
      );
      const clusters = on.related(Clusters, (current, previous) => {
        const isNews = isClusterNews(current, previous) || hasNodes(current) !== hasNodes(previous);
        return isNews ? bindings.indexed(byConcern, FAILBACK).map(keyOf) : [];
      });
      return {
        observe(key) {
          const binding = bindings.get(key);
          if (binding === undefined || isBeingDeleted(binding) || byConcern(binding).length === 0) return undefined;
          return { binding, clusters: clusters.list(), watchingSinceMs: watchingSinceMs() };
        },
        plan,
      };
    },
  });
}
