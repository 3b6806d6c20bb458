/** A Cluster's life on the hub: its namespace for Works, its taints, and its departure. */
import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { clusterOfNamespace, executionNamespace } from "../../api/fleet/names.ts";
import { ClusterTaintPolicies, type ClusterTaintPolicy } from "../../api/fleet/policy.ts";
import { type Work, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf, withMetadata } from "../../api/object.ts";
import { type Namespace, Namespaces } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, create, remove, together, update } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { orAbsent, withoutFinalizer } from "../fields.ts";
import { bindingKeyOf } from "../marks.ts";
import { WORK_FINALIZER } from "../works/work.ts";
import { isReady } from "./condition.ts";
import { taintsFor } from "./taints.ts";

type Observed = {
  readonly cluster: Cluster | undefined;
  readonly namespace: Namespace | undefined;
  readonly taintPolicies: readonly ClusterTaintPolicy[];
  works(): readonly Work[];
};

const CLUSTER_FINALIZER = "karmada.io/cluster-controller";

/** The finalizer is added once the namespace for the member's Works exists. */
export function acceptsWorks(cluster: Cluster): boolean {
  return !isBeingDeleted(cluster) && (cluster.metadata.finalizers?.includes(CLUSTER_FINALIZER) ?? false);
}

function isHeldByExecution(work: Work): boolean {
  return work.metadata.finalizers?.includes(WORK_FINALIZER) ?? false;
}

function planDeparture({ cluster, namespace, works }: Observed): Action[] {
  if (namespace === undefined) {
    const isHeld = cluster?.metadata.finalizers?.includes(CLUSTER_FINALIZER);
    return cluster && isHeld ? [update(Clusters, withoutFinalizer(cluster, CLUSTER_FINALIZER))] : [];
  }
  // The copies in a member that is leaving and cannot be reached are beyond the hub's power to delete.
  const stranded = isReady(cluster) ? [] : works().filter(isBeingDeleted).filter(isHeldByExecution);
  if (stranded.length > 0)
    return [together(stranded.map((work) => update(Works, withoutFinalizer(work, WORK_FINALIZER))))];
  // Each binding withdraws its own Work, once the replicas are replaced. The rest go with the namespace.
  if (isBeingDeleted(namespace) || works().some((work) => bindingKeyOf(work) !== undefined)) return [];
  return [remove(Namespaces, namespace)];
}

function plan(observed: Observed, nowMs: number): Action[] {
  const { cluster, namespace, taintPolicies } = observed;
  if (cluster === undefined || isBeingDeleted(cluster)) return planDeparture(observed);
  const { name, finalizers = [] } = cluster.metadata;
  if (namespace === undefined) return [create(Namespaces, { metadata: { name: executionNamespace(name) }, spec: {} })];
  if (isBeingDeleted(namespace)) return [];
  const held = withMetadata(cluster, { finalizers: [...new Set([...finalizers, CLUSTER_FINALIZER])] });
  const wanted = { ...held, spec: { ...cluster.spec, taints: orAbsent(taintsFor(cluster, taintPolicies, nowMs)) } };
  const isSame = acceptsWorks(cluster) && deepEqual(wanted.spec.taints ?? [], cluster.spec.taints ?? []);
  return isSame ? [] : [update(Clusters, wanted)];
}

function clusterKeys(namespace: string | undefined): string[] {
  const cluster = clusterOfNamespace(namespace);
  return cluster === undefined ? [] : [cluster];
}

export const lifecycleController: Component = defineController<Observed>({
  name: "clusters",
  setUp(on) {
    const clusters = on.primary(Clusters);
    const namespaces = on.related(Namespaces, (current, previous) => clusterKeys((current ?? previous)?.metadata.name));
    const works = on.related(Works, (current, previous) =>
      current && !isBeingDeleted(current) ? [] : clusterKeys((current ?? previous)?.metadata.namespace),
    );
    const taintPolicies = on.related(ClusterTaintPolicies, () => clusters.list().map(keyOf));
    return {
      observe: (name) => ({
        cluster: clusters.get(name),
        namespace: namespaces.get(executionNamespace(name)),
        taintPolicies: taintPolicies.list(),
        works: () => works.inNamespace(executionNamespace(name)),
      }),
      plan,
    };
  },
});
