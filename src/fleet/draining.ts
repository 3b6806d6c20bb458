/**
 * A drain is a NoExecute taint, so workloads leave by ordinary eviction. Their ConfigMaps, Secrets and Services are
 * evicted at the same moment, to be there first in the new home, but their old copies stay until the last pod has moved.
 */
import { type Cluster, Clusters } from "../api/fleet/cluster.ts";
import { bindingTypeIn, DRAIN_TAINT } from "../api/fleet/names.ts";
import type { Binding, EvictionTask } from "../api/fleet/work.ts";
import { keyOf } from "../api/object.ts";
import { type Action, together, update } from "../reconcile/actions.ts";
import type { Component } from "../reconcile/component.ts";
import { defineController } from "../reconcile/controller.ts";
import type { Indexer } from "../reconcile/indexes.ts";
import { isTolerated } from "../rules/taints.ts";
import { BINDINGS, watchBoth } from "./both-scopes.ts";
import { groupKindOf } from "./fields.ts";
import { isClusterNews } from "./members/condition.ts";
import { DRAINED, holdingsOf } from "./scheduling/holdings.ts";
import { isOurScheduler } from "./scheduling/record.ts";
import { hasJobFinished, isJob, runsPods } from "./templates/workloads.ts";

const CONTAINER_KINDS = ["Namespace", "CustomResourceDefinition.apiextensions.k8s.io"];
export const DRAIN = { key: DRAIN_TAINT, effect: "NoExecute" } as const;

type Observed = { readonly name: string; readonly isDraining: boolean; readonly holders: readonly Binding[] };

export function isDraining(cluster: Cluster | undefined): boolean {
  return cluster?.spec.taints?.some(({ key }) => key === DRAIN_TAINT) ?? false;
}

/** What a drain changes in an eviction task. */
export function drainTerms(cluster: Cluster, { spec }: Binding): Partial<EvictionTask> {
  if (!isDraining(cluster)) return {};
  return runsPods(spec.resource) ? { reason: DRAINED } : { reason: DRAINED, suppressDeletion: true };
}

function holdsOthers({ spec }: Binding): boolean {
  return CONTAINER_KINDS.includes(groupKindOf(spec.resource));
}

/** Why a drain leaves this copy where it is, if it does. */
export function exemptionOf(binding: Binding, cluster: string): string | undefined {
  const { placement, resource, schedulerName } = binding.spec;
  if (!isOurScheduler(binding))
    return placement ? `the scheduler "${schedulerName}" places it` : "it follows its users";
  const forEver = placement?.clusterTolerations?.filter(({ tolerationSeconds }) => tolerationSeconds === undefined);
  if (isTolerated(DRAIN, forEver)) return `its policy tolerates the taint ${DRAIN_TAINT}`;
  if (holdsOthers(binding)) return "deleting it would delete all that it holds";
  const status = binding.status?.aggregatedStatus?.find(({ clusterName }) => clusterName === cluster)?.status;
  const hasFinished = isJob(resource) && hasJobFinished(status);
  return hasFinished ? "it has finished, and moving it would run it again" : undefined;
}

function isHeldBack({ reason, suppressDeletion }: EvictionTask): boolean {
  return reason === DRAINED && suppressDeletion === true;
}

function plan({ name, isDraining: isTainted, holders }: Observed): Action[] {
  const isOnItsWay = (binding: Binding): boolean => {
    const isAssigned = binding.spec.clusters?.some((each) => each.name === name);
    return !isAssigned || (isTainted && exemptionOf(binding, name) === undefined);
  };
  if (holders.some((binding) => runsPods(binding.spec.resource) && binding.spec.placement && isOnItsWay(binding)))
    return [];
  const isOurs = (task: EvictionTask): boolean => task.fromCluster === name && isHeldBack(task);
  const releases = holders.flatMap((binding) => {
    const tasks = binding.spec.gracefulEvictionTasks ?? [];
    if (!tasks.some(isOurs) || (isTainted && holdsOthers(binding))) return [];
    // Without the field the task ends as any other does, once the new copies are healthy.
    const gracefulEvictionTasks = tasks.map((task) => (isOurs(task) ? { ...task, suppressDeletion: undefined } : task));
    const type = bindingTypeIn(binding.metadata.namespace);
    return [update(type, { ...binding, spec: { ...binding.spec, gracefulEvictionTasks } })];
  });
  return [together(releases)];
}

const byHolder: Indexer<Binding> = (binding) => [...holdingsOf(binding).keys()];
const byHeldBack: Indexer<Binding> = ({ spec }) =>
  spec.gracefulEvictionTasks?.filter(isHeldBack).map(({ fromCluster }) => fromCluster) ?? [];

/** Keyed by cluster. */
export const drainController: Component = defineController<Observed>({
  name: "drains",
  setUp(on) {
    const bindings = watchBoth(on, BINDINGS, (...both) => both.flatMap((each) => (each ? byHolder(each) : [])));
    const clusters = on.related(Clusters, (current, previous) =>
      current && isClusterNews(current, previous) ? [keyOf(current)] : [],
    );
    return {
      observe(name) {
        if (bindings.indexed(byHeldBack, name).length === 0) return undefined;
        return { name, isDraining: isDraining(clusters.get(name)), holders: bindings.indexed(byHolder, name) };
      },
      plan,
    };
  },
});
