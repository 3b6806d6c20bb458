import { type ResourceType, resourceType } from "../resource-type.ts";
import type { NodeSelector, Toleration } from "../types/core-v1.ts";
import type { Condition, NamedMeta } from "../types/meta-v1.ts";
import type { Int64 } from "../values.ts";
import type { ResourceAmounts } from "./cluster.ts";
import type { ConflictResolution, Failover, Placement, PurgeMode, Suspension } from "./policy.ts";

/** Which members get a template. Also a ClusterResourceBinding, which has no namespace. */
export type Binding = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: BindingSpec;
  readonly status?: BindingStatus;
};

export const ResourceBindings: ResourceType<Binding> = resourceType({
  group: "work.karmada.io",
  version: "v1alpha2",
  kind: "ResourceBinding",
  plural: "resourcebindings",
  namespaced: true,
  shortNames: ["rb"],
  categories: ["karmada-io"],
});

export const ClusterResourceBindings: ResourceType<Binding> = resourceType({
  group: "work.karmada.io",
  version: "v1alpha2",
  kind: "ClusterResourceBinding",
  plural: "clusterresourcebindings",
  namespaced: false,
  shortNames: ["crb"],
  categories: ["karmada-io"],
});

/** Names a template of any kind. */
export type TemplateRef = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
};

export type TargetCluster = { readonly name: string; readonly replicas?: number };

export type ReplicaRequirements = {
  readonly resourceRequest?: ResourceAmounts;
  readonly nodeClaim?: {
    readonly hardNodeAffinity?: NodeSelector;
    readonly nodeSelector?: Readonly<Record<string, string>>;
    readonly tolerations?: readonly Toleration[];
  };
  readonly namespace?: string;
  readonly priorityClassName?: string;
};

/** A binding whose workload needs this template, and the members where it does. */
export type RequiredBy = {
  readonly namespace?: string;
  readonly name: string;
  readonly clusters?: readonly TargetCluster[];
};

export type EvictionTask = {
  readonly fromCluster: string;
  readonly replicas?: number;
  readonly reason: string;
  readonly message?: string;
  readonly producer: string;
  readonly purgeMode?: PurgeMode;
  readonly gracePeriodSeconds?: number;
  readonly suppressDeletion?: boolean;
  readonly creationTimestamp?: string;
};

export type BindingSpec = {
  readonly resource: TemplateRef & { readonly uid?: string; readonly resourceVersion?: string };
  readonly replicas?: number;
  readonly replicaRequirements?: ReplicaRequirements;
  readonly clusters?: readonly TargetCluster[];
  readonly requiredBy?: readonly RequiredBy[];
  readonly rescheduleTriggeredAt?: string;
  readonly gracefulEvictionTasks?: readonly EvictionTask[];
  /** Absent when the template is only there for others that require it. */
  readonly placement?: Placement;
  readonly propagateDeps?: boolean;
  readonly conflictResolution?: ConflictResolution;
  readonly failover?: Failover;
  readonly suspension?: Suspension;
  readonly preserveResourcesOnDeletion?: boolean;
  readonly schedulerName?: string;
};

export type Health = "Healthy" | "Unhealthy" | "Unknown";

export type MemberStatus = {
  readonly clusterName: string;
  readonly applied?: boolean;
  readonly appliedMessage?: string;
  readonly health?: Health;
  readonly status?: unknown;
};

export type BindingStatus = {
  readonly schedulerObservedGeneration?: Int64;
  readonly schedulerObservingAffinityName?: string;
  readonly lastScheduledTime?: string;
  readonly conditions?: readonly Condition[];
  readonly aggregatedStatus?: readonly MemberStatus[];
};

/** The exact manifest for one member. It lives in that member's `karmada-es-` namespace. */
export type Work = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: WorkSpec;
  readonly status?: WorkStatus;
};

export const Works: ResourceType<Work> = resourceType({
  group: "work.karmada.io",
  version: "v1alpha1",
  kind: "Work",
  plural: "works",
  namespaced: true,
  shortNames: ["wk"],
  categories: ["karmada-io"],
});

export type WorkSpec = {
  readonly workload?: { readonly manifests?: readonly unknown[] };
  readonly suspendDispatching?: boolean;
  readonly preserveResourcesOnDeletion?: boolean;
};

export type ManifestStatus = {
  readonly identifier: {
    readonly ordinal: number;
    readonly group?: string;
    readonly version: string;
    readonly kind: string;
    readonly resource: string;
    readonly namespace?: string;
    readonly name: string;
  };
  readonly health?: Health;
  readonly status?: unknown;
};

export type WorkStatus = {
  readonly conditions?: readonly Condition[];
  readonly manifestStatuses?: readonly ManifestStatus[];
};

export type RebalancedWorkload = {
  readonly workload: TemplateRef;
  readonly result?: "Successful" | "Failed";
  readonly reason?: string;
};

export type WorkloadRebalancer = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: { readonly workloads: readonly TemplateRef[]; readonly ttlSecondsAfterFinished?: number };
  readonly status?: {
    readonly observedWorkloads?: readonly RebalancedWorkload[];
    readonly observedGeneration?: Int64;
    readonly finishTime?: string;
  };
};

export const WorkloadRebalancers: ResourceType<WorkloadRebalancer> = resourceType({
  group: "apps.karmada.io",
  version: "v1alpha1",
  kind: "WorkloadRebalancer",
  plural: "workloadrebalancers",
  namespaced: false,
});
