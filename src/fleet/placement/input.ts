import type { Placement } from "../../api/fleet/policy.ts";
import type { ReplicaBounds } from "../../api/fleet/replica-bounds.ts";
import type { Taint } from "../../api/types/core-v1.ts";

/** Quantities by resource name, such as `{ cpu: "500m", pods: 110 }`. */
export type Quantities = Readonly<Record<string, string | number>>;

/** What an affinity can ask about a cluster. */
export type ClusterTraits = {
  readonly name: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly provider?: string;
  readonly region?: string;
  readonly zones?: readonly string[];
};

export type PlacementCluster = ClusterTraits & {
  readonly taints?: readonly Taint[];
  /** What no pod has asked for yet. Without `pods`, their number is not limited. */
  readonly free?: Quantities;
  /** Why it cannot be used at all, even if it holds replicas now. */
  readonly unusable?: string;
  /** False if its API lacks the workload's kind. */
  readonly servesKind?: boolean;
};

/** Replicas by cluster. A cluster with 0 has a copy, and one that is absent has none. */
export type Assignment = Readonly<Record<string, number>>;

export const TRIGGERS = ["create", "scale", "policy-change", "cluster-change", "rebalance"] as const;

export type PlacementInput = {
  /** The template's, which settles ties. */
  readonly uid: string;
  readonly clusters: readonly PlacementCluster[];
  /** A PropagationPolicy's `spec.placement`. */
  readonly placement: Placement;
  /** Absent for a kind without replicas, which goes whole to every chosen cluster. */
  readonly replicas?: number;
  /** What one replica asks for. */
  readonly requests?: Quantities;
  readonly previous?: Assignment;
  /** Why a decision is needed. The default is `policy-change`. */
  readonly trigger?: (typeof TRIGGERS)[number];
  /** The one of `clusterAffinities` that is in use. */
  readonly affinityName?: string;
  /** The policy's `flotilla.dev/replica-bounds` annotation, as text or parsed. */
  readonly bounds?: ReplicaBounds | string;
};

export type Refusal = {
  readonly reason: "NoClusterFit" | "SchedulerError" | "Unschedulable";
  readonly message: string;
};

export type PlacementPlan = {
  readonly scheduled: boolean;
  /** As on the binding's Scheduled condition. */
  readonly reason: "Success" | Refusal["reason"];
  readonly message: string;
  /** When nothing can be scheduled, this is the previous assignment. */
  readonly clusters: Assignment;
  /** Why each of the other clusters gets nothing. */
  readonly excluded: Readonly<Record<string, string>>;
  readonly affinityName?: string;
};
