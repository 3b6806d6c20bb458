import { Clusters } from "../../api/fleet/cluster.ts";
import { bindingRefOf, bindingTypeIn, REPLICA_BOUNDS } from "../../api/fleet/names.ts";
import type { Binding } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Client } from "../../client/client.ts";
import type { PlacementPlan } from "../../fleet/placement/input.ts";
import { inputFor } from "../../fleet/placement/place.ts";
import { planPlacement } from "../../fleet/placement/plan.ts";
import { findCondition } from "../../rules/conditions.ts";
import { copiesOf } from "./copies.ts";

/** What `planPlacement` returns, for a workload as it stands. */
export type LivePlacement = Omit<PlacementPlan, "reason"> & { readonly reason: string };

export function findBinding(hub: Client, { kind, metadata }: KubeObject): Promise<Binding | undefined> {
  return hub.find(bindingTypeIn(metadata.namespace), bindingRefOf({ kind, ...metadata }));
}

/** The verdict and the assignment are the hub's own. The reasons come from running its placement on today's clusters. */
export async function livePlacement(hub: Client, binding: Binding): Promise<LivePlacement> {
  const { metadata, spec, status } = binding;
  const clusters = (await hub.list(Clusters)).items;
  const input = inputFor({
    uid: spec.resource.uid ?? "",
    resource: spec.resource,
    placement: spec.placement ?? {},
    replicas: spec.replicas,
    resourceRequest: spec.replicaRequirements?.resourceRequest,
    clusters,
    previous: spec.clusters ?? [],
    evicting: (spec.gracefulEvictionTasks ?? []).map(({ fromCluster }) => fromCluster),
    fresh: false,
    affinityName: status?.schedulerObservingAffinityName,
    bounds: metadata.annotations?.[REPLICA_BOUNDS],
  });
  const condition = findCondition(status?.conditions, "Scheduled");
  const scheduled = spec.placement === undefined || condition?.status === "True";
  const plan = planPlacement(scheduled ? { ...input, trigger: "cluster-change" } : input);
  const reasons = new Map(spec.placement ? Object.entries(plan.excluded) : []);
  const fallback = spec.placement ? "the hub has not placed it there yet" : "no workload there needs it";
  const assigned = new Map(
    copiesOf(binding).flatMap((copy) => (copy.isAssigned ? [[copy.cluster, copy.assigned]] : [])),
  );
  const others = clusters.map((cluster) => cluster.metadata.name).filter((name) => !assigned.has(name));
  return {
    scheduled,
    reason: condition?.reason ?? (scheduled ? "Success" : "Pending"),
    message: condition?.message ?? "",
    clusters: Object.fromEntries(assigned),
    excluded: Object.fromEntries(others.map((name) => [name, reasons.get(name) ?? fallback])),
    affinityName: status?.schedulerObservingAffinityName,
  };
}
