/** From a binding to one Work for each member that should hold a copy. */

import type { Cluster } from "../../api/fleet/cluster.ts";
import type { OverridePolicy } from "../../api/fleet/policy.ts";
import { type Binding, type Work, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, type ObjectRef } from "../../api/object.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, remove, together, update, warning } from "../../reconcile/actions.ts";
import { annotationOf } from "../fields.ts";
import { bindingMarks, TEMPLATE_UID } from "../marks.ts";
import { isReady } from "../members/condition.ts";
import { type Gated, passageTo, type Source } from "../rollouts/gate.ts";
import { revisionIn, revisionOf, WORK_REVISION } from "../rollouts/revisions.ts";
import { type Counts, countsOf, handoverOf, holdingsOf, isDirect } from "../scheduling/holdings.ts";
import { awaitsScheduler, isDividedWorkload, isOurScheduler } from "../scheduling/record.ts";
import { isCleared } from "../templates/content.ts";
import { hasReplicas, isJob } from "../templates/workloads.ts";
import { ASSIGNED_COMPLETIONS, shareCompletions } from "./completions.ts";
import { planWork, renderManifest, type Share, withShare } from "./render.ts";
import { ASSIGNED_REPLICAS, assignedReplicasOf, clusterOf, manifestsOf, workNameOf, workRef } from "./work.ts";

export type ObservedBinding = Gated & {
  readonly binding: Binding | undefined;
  readonly overrides: readonly OverridePolicy[];
  clusterNamed(name: string): Cluster | undefined;
  workAt(ref: ObjectRef): Work | undefined;
  /** Whether pods of the same policy are in this member, and may need the copy there. */
  isCompanionIn(member: string): boolean;
};

type Live = ObservedBinding & { readonly binding: Binding; readonly template: KubeObject };

export function planWorks(observed: ObservedBinding): Action[] {
  const { binding, template, works } = observed;
  const live = works.filter((work) => !isBeingDeleted(work));
  if (binding === undefined || isBeingDeleted(binding)) return [together(live.map((work) => remove(Works, work)))];
  if (awaitsScheduler(binding)) return [];

  const holdings = reachableHoldings(binding, observed);
  const outdated = live.filter((work) => isOfAnEarlierTemplate(work, binding));
  if (outdated.length > 0) return [together(outdated.map((work) => remove(Works, work)))];
  const isNeededIn = (member: string): boolean => holdings.has(member) || observed.isCompanionIn(member);
  const removals = live.filter((work) => !isNeededIn(clusterOf(work))).map(withdraw);
  const isTheTemplate = template && template.metadata.uid === (binding.spec.resource.uid ?? template.metadata.uid);
  if (!isTheTemplate || mustBreakFirst(binding, holdings, observed)) return [together(removals)];
  const isDividedJob = Jobs.is(template) && isDividedWorkload(binding);
  const completions = isDividedJob ? shareCompletions(template, binding.spec.clusters ?? [], works) : undefined;
  if (completions?.outgrown) return [withdraw(completions.outgrown)];
  return [together([...planHeld({ ...observed, binding, template }, holdings, completions?.shares), ...removals])];
}

/** A member that is leaving the fleet keeps a copy only for as long as it takes to replace it. */
function reachableHoldings(binding: Binding, { clusterNamed, works }: ObservedBinding): Counts {
  const givers = handoverOf(binding).from;
  const isOurs = binding.spec.placement && isOurScheduler(binding);
  const assigned = countsOf(isOurs ? binding.spec.clusters : []);
  const required = binding.spec.requiredBy?.flatMap(({ clusters = [] }) => clusters.map(({ name }) => name)) ?? [];
  const stays = (name: string): boolean => {
    const cluster = clusterNamed(name);
    if (cluster === undefined || !isBeingDeleted(cluster)) return cluster !== undefined;
    const isNeeded = givers.has(name) || assigned.has(name) || required.includes(name);
    return isNeeded && works.some((work) => clusterOf(work) === name);
  };
  return new Map([...holdingsOf(binding)].filter(([name]) => stays(name)));
}

/** A template that was deleted and made again may differ in fields that cannot be updated. */
function isOfAnEarlierTemplate(work: Work, binding: Binding): boolean {
  const { uid } = binding.spec.resource;
  return uid !== undefined && (annotationOf(manifestsOf(work)[0], TEMPLATE_UID) ?? uid) !== uid;
}

/** `preserveResourcesOnDeletion` is about deleting the template. A copy that has moved away is not left behind. */
function withdraw(work: Work): Action {
  if (!work.spec.preserveResourcesOnDeletion) return remove(Works, work);
  const spec = { ...work.spec, preserveResourcesOnDeletion: undefined };
  return update(Works, { ...work, spec }, { onDone: () => [remove(Works, work)] });
}

/** Under `purgeMode: Directly`, nothing is made until the old copy is gone, unless its member cannot be reached. */
function mustBreakFirst(binding: Binding, holdings: Counts, { works, clusterNamed }: ObservedBinding): boolean {
  const { failover, gracefulEvictionTasks: tasks = [] } = binding.spec;
  return works.map(clusterOf).some((name) => {
    if (holdings.has(name) || !isReady(clusterNamed(name))) return false;
    return isDirect(tasks.find(({ fromCluster }) => fromCluster === name)?.purgeMode ?? failover?.cluster?.purgeMode);
  });
}

function sharesOf({ binding, template }: Live, holdings: Counts, completions?: Counts): ReadonlyMap<string, Share> {
  if (!hasReplicas(template) || (isJob(template) && !isDividedWorkload(binding))) return new Map();
  const shareOf = (name: string, replicas: number): Share => ({
    replicas,
    completions: completions && (completions.get(name) ?? 0),
  });
  return new Map([...holdings].map(([name, replicas]) => [name, shareOf(name, replicas)]));
}

function planHeld(observed: Live, holdings: Counts, completions: Counts | undefined): Action[] {
  const { binding, template, overrides, clusterNamed, workAt } = observed;
  const { suspension, conflictResolution, preserveResourcesOnDeletion } = binding.spec;
  const marks = bindingMarks(binding);
  const shares = sharesOf(observed, holdings, completions);
  const workName = workNameOf(binding.spec.resource);
  const assigned = countsOf(binding.spec.clusters);

  /** Undefined if the member is to keep the revision that it has. */
  function sourceFor(cluster: Cluster, existing: Work | undefined): Source | undefined {
    const passage = passageTo(cluster, observed);
    if (passage !== "open") return passage === "shut" ? undefined : passage;
    // What is on its way out is the fallback if its replacement fails, so it does not take the edit that may be why.
    const isLeaving = !assigned.has(cluster.metadata.name) && binding.spec.requiredBy === undefined;
    const isDue = manifestsOf(existing).length === 0 || (isCleared(template, binding) && !isLeaving);
    return isDue ? { template, revision: revisionOf(template) } : undefined;
  }

  function manifestFor(cluster: Cluster, work: ObjectRef, source: Source | undefined): KubeObject | undefined {
    const share = shares.get(cluster.metadata.name);
    if (source) {
      const from = { template: source.template, overrides: source.hasOverrides ? [] : overrides };
      return renderManifest({ ...from, cluster, work, share, conflictResolution, marks });
    }
    const existing = workAt(work);
    const [current] = manifestsOf(existing);
    return current && share && share.replicas !== assignedReplicasOf(existing) ? withShare(current, share) : current;
  }

  return [...holdings].flatMap(([name, replicas]) => {
    const cluster = clusterNamed(name);
    if (cluster === undefined) return [];
    const ref = workRef(name, workName);
    const existing = workAt(ref);
    const isSuspended = suspension?.dispatching || suspension?.dispatchingOnClusters?.clusterNames?.includes(name);
    const source = sourceFor(cluster, existing);
    const annotations = {
      ...marks.annotations,
      [WORK_REVISION]: source?.revision ?? revisionIn(existing),
      [ASSIGNED_REPLICAS]: hasReplicas(template) ? `${replicas}` : undefined,
      [ASSIGNED_COMPLETIONS]: completions?.get(name)?.toString(),
    };
    try {
      const manifest = manifestFor(cluster, ref, source);
      if (manifest === undefined) return [];
      const workload = { manifests: [manifest] };
      const spec = { workload, suspendDispatching: isSuspended || undefined, preserveResourcesOnDeletion };
      return planWork(ref, existing, spec, { ...marks, annotations });
    } catch (error) {
      const message = `Nothing is sent to ${name}: ${messageOf(error)}`;
      return [warning(template, "ApplyOverridePolicyFailed", message)];
    }
  });
}
