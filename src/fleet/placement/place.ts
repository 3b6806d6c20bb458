/** `planPlacement` in the terms of the API: Clusters and a binding's assignment. */
import type { Cluster, ResourceAmounts } from "../../api/fleet/cluster.ts";
import type { Placement } from "../../api/fleet/policy.ts";
import type { TargetCluster } from "../../api/fleet/work.ts";
import { isBeingDeleted } from "../../api/object.ts";
import { formatMillis } from "../../api/quantity.ts";
import { amountsOf, subtractAmounts } from "../../rules/pod-resources.ts";
import { serves } from "../members/condition.ts";
import { traitsOf } from "./affinity.ts";
import type { PlacementCluster, PlacementInput, PlacementPlan, Quantities } from "./input.ts";
import { planPlacement } from "./plan.ts";

export type PlaceRequest = {
  readonly uid: string;
  readonly resource: { readonly apiVersion: string; readonly kind: string };
  readonly placement: Placement;
  /** Undefined for a kind without replicas. */
  readonly replicas: number | undefined;
  readonly resourceRequest?: ResourceAmounts;
  readonly clusters: readonly Cluster[];
  readonly previous: readonly TargetCluster[];
  /** Clusters that the workload is being evicted from. */
  readonly evicting: readonly string[];
  /** Clusters that have proved to have no room beyond what `previous` gives them, whatever their summary says. */
  readonly full?: readonly string[];
  /** Whether this is a rebalance. */
  readonly fresh: boolean;
  readonly affinityName?: string;
  /** The text of the `flotilla.dev/replica-bounds` annotation. */
  readonly bounds?: string;
};

export type Placed = Omit<PlacementPlan, "clusters"> & { readonly clusters: readonly TargetCluster[] };

const NO_ROOM: Quantities = { pods: 0 };

function freeIn({ status }: Cluster): Quantities {
  const { allocatable, allocated, allocating } = status?.resourceSummary ?? {};
  const free = [allocated, allocating].map(amountsOf).reduce(subtractAmounts, amountsOf(allocatable));
  const entries = [...free].map(([name, amount]) => [name, name === "cpu" ? formatMillis(amount) : amount]);
  return { ...NO_ROOM, ...Object.fromEntries(entries) };
}

function whyUnusable(cluster: Cluster, { evicting }: PlaceRequest): string | undefined {
  if (isBeingDeleted(cluster)) return "it is leaving the fleet";
  return evicting.includes(cluster.metadata.name) ? "the workload is being evicted from it" : undefined;
}

function describe(cluster: Cluster, request: PlaceRequest): PlacementCluster {
  return {
    ...traitsOf(cluster),
    taints: cluster.spec.taints,
    free: request.full?.includes(cluster.metadata.name) ? NO_ROOM : freeIn(cluster),
    unusable: whyUnusable(cluster, request),
    servesKind: serves(cluster, request.resource),
  };
}

export function inputFor(request: PlaceRequest): PlacementInput {
  const { uid, placement, replicas, affinityName, bounds, previous } = request;
  return {
    uid,
    placement,
    replicas,
    affinityName,
    bounds,
    requests: request.resourceRequest,
    clusters: request.clusters.map((cluster) => describe(cluster, request)),
    previous: Object.fromEntries(previous.map(({ name, replicas: held = 0 }) => [name, held])),
    trigger: request.fresh ? "rebalance" : "policy-change",
  };
}

export function place(request: PlaceRequest): Placed {
  const { replicas, previous } = request;
  const plan = planPlacement(inputFor(request));
  if (!plan.scheduled) return { ...plan, clusters: previous };
  const target = (name: string): TargetCluster =>
    replicas === undefined ? { name } : { name, replicas: plan.clusters[name] };
  return { ...plan, clusters: Object.keys(plan.clusters).sort().map(target) };
}
