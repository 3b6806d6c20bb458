import { type ResourceType, resourceType } from "../resource-type.ts";
import type { Toleration } from "../types/core-v1.ts";
import type { LabelSelector, NamedMeta } from "../types/meta-v1.ts";
import type { Int64 } from "../values.ts";

type Policy<Spec> = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: Spec;
};

/** Also a ClusterPropagationPolicy, which has no namespace. */
export type PropagationPolicy = Policy<PropagationSpec>;
/** Also a ClusterOverridePolicy, which has no namespace. */
export type OverridePolicy = Policy<OverrideSpec>;
export type ClusterTaintPolicy = Policy<ClusterTaintPolicySpec>;

const GROUP = { group: "policy.karmada.io", version: "v1alpha1" };

export const PropagationPolicies: ResourceType<PropagationPolicy> = resourceType({
  ...GROUP,
  kind: "PropagationPolicy",
  plural: "propagationpolicies",
  namespaced: true,
  shortNames: ["pp"],
  categories: ["karmada-io"],
});

export const ClusterPropagationPolicies: ResourceType<PropagationPolicy> = resourceType({
  ...GROUP,
  kind: "ClusterPropagationPolicy",
  plural: "clusterpropagationpolicies",
  namespaced: false,
  shortNames: ["cpp"],
  categories: ["karmada-io"],
});

export const OverridePolicies: ResourceType<OverridePolicy> = resourceType({
  ...GROUP,
  kind: "OverridePolicy",
  plural: "overridepolicies",
  namespaced: true,
  shortNames: ["op"],
  categories: ["karmada-io"],
});

export const ClusterOverridePolicies: ResourceType<OverridePolicy> = resourceType({
  ...GROUP,
  kind: "ClusterOverridePolicy",
  plural: "clusteroverridepolicies",
  namespaced: false,
  shortNames: ["cop"],
  categories: ["karmada-io"],
});

export const ClusterTaintPolicies: ResourceType<ClusterTaintPolicy> = resourceType({
  ...GROUP,
  kind: "ClusterTaintPolicy",
  plural: "clustertaintpolicies",
  namespaced: false,
});

export type ResourceSelector = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  /** With a name, the label selector is ignored. */
  readonly name?: string;
  readonly labelSelector?: LabelSelector;
};

export type PropagationSpec = {
  readonly resourceSelectors: readonly ResourceSelector[];
  readonly placement?: Placement;
  readonly priority?: number;
  readonly preemption?: "Never" | "Always";
  readonly conflictResolution?: ConflictResolution;
  readonly schedulerName?: string;
  readonly propagateDeps?: boolean;
  readonly preserveResourcesOnDeletion?: boolean;
  readonly dependentOverrides?: readonly string[];
  readonly activationPreference?: "Lazy";
  readonly suspension?: Suspension;
  readonly failover?: Failover;
  readonly association?: boolean;
  readonly schedulePriority?: { readonly priorityClassSource: string; readonly priorityClassName: string };
};

export type ConflictResolution = "Abort" | "Overwrite";

export type Suspension = {
  readonly dispatching?: boolean;
  readonly dispatchingOnClusters?: { readonly clusterNames?: readonly string[] };
};

/** `Immediately` and `Graciously` are the older names of `Directly` and `Gracefully`. */
export type PurgeMode = "Gracefully" | "Directly" | "Never" | "Immediately" | "Graciously";

export type StatePreservation = {
  readonly rules: readonly { readonly aliasLabelName: string; readonly jsonPath: string }[];
};

export type Failover = {
  readonly cluster?: { readonly purgeMode?: PurgeMode; readonly statePreservation?: StatePreservation };
  readonly application?: {
    readonly decisionConditions: { readonly tolerationSeconds?: number };
    readonly purgeMode?: PurgeMode;
    readonly gracePeriodSeconds?: number;
    readonly statePreservation?: StatePreservation;
  };
};

export type FieldRequirement = { readonly key: string; readonly operator: string; readonly values?: readonly string[] };

/** Every part that is present must hold. */
export type ClusterAffinity = {
  readonly clusterNames?: readonly string[];
  readonly exclude?: readonly string[];
  readonly labelSelector?: LabelSelector;
  readonly fieldSelector?: { readonly matchExpressions?: readonly FieldRequirement[] };
};

export type NamedAffinity = ClusterAffinity & { readonly affinityName: string };
export type AffinityGroup = NamedAffinity & { readonly overflowAffinities?: readonly NamedAffinity[] };

export type SpreadConstraint = {
  readonly spreadByField?: "cluster" | "region" | "zone" | "provider";
  readonly spreadByLabel?: string;
  readonly minGroups?: number;
  readonly maxGroups?: number;
};

export type StaticWeight = { readonly targetCluster: ClusterAffinity; readonly weight: Int64 };

export type ReplicaScheduling = {
  readonly replicaSchedulingType?: "Divided" | "Duplicated";
  readonly replicaDivisionPreference?: "Weighted" | "Aggregated";
  readonly weightPreference?: {
    readonly staticWeightList?: readonly StaticWeight[];
    readonly dynamicWeight?: "AvailableReplicas";
  };
};

export type Placement = {
  readonly clusterAffinity?: ClusterAffinity;
  readonly clusterAffinities?: readonly AffinityGroup[];
  readonly clusterTolerations?: readonly Toleration[];
  readonly spreadConstraints?: readonly SpreadConstraint[];
  readonly replicaScheduling?: ReplicaScheduling;
  readonly workloadAffinity?: {
    readonly affinity?: { readonly groupByLabelKey: string };
    readonly antiAffinity?: { readonly groupByLabelKey: string };
  };
};

export type OverrideRule = { readonly targetCluster?: ClusterAffinity; readonly overriders: Overriders };

export type OverrideSpec = {
  /** None means every template in scope. */
  readonly resourceSelectors?: readonly ResourceSelector[];
  readonly overrideRules?: readonly OverrideRule[];
  /** With `overriders`, the older way to write a single rule. */
  readonly targetCluster?: ClusterAffinity;
  readonly overriders?: Overriders;
};

export type OverrideOperator = "add" | "remove" | "replace";

export type ImageOverrider = {
  readonly component: "Registry" | "Repository" | "Tag";
  readonly operator: OverrideOperator;
  readonly value?: string;
  readonly predicate?: { readonly path: string };
};

export type WordsOverrider = {
  readonly containerName: string;
  readonly operator: "add" | "remove";
  readonly value?: readonly string[];
};

export type KeysOverrider = { readonly operator: OverrideOperator; readonly value?: Readonly<Record<string, string>> };
export type DocumentEdit = { readonly subPath: string; readonly operator: OverrideOperator; readonly value?: unknown };

export type FieldOverrider = {
  readonly fieldPath: string;
  readonly json?: readonly DocumentEdit[];
  readonly yaml?: readonly DocumentEdit[];
};

export type PlaintextOverrider = {
  readonly path: string;
  readonly operator: OverrideOperator;
  readonly value?: unknown;
};

export type Overriders = {
  readonly imageOverrider?: readonly ImageOverrider[];
  readonly commandOverrider?: readonly WordsOverrider[];
  readonly argsOverrider?: readonly WordsOverrider[];
  readonly labelsOverrider?: readonly KeysOverrider[];
  readonly annotationsOverrider?: readonly KeysOverrider[];
  readonly fieldOverrider?: readonly FieldOverrider[];
  readonly plaintext?: readonly PlaintextOverrider[];
};

export type ConditionMatch = {
  readonly conditionType: string;
  readonly operator: "In" | "NotIn";
  readonly statusValues: readonly string[];
};

export type ClusterTaintPolicySpec = {
  readonly targetClusters?: ClusterAffinity;
  readonly addOnConditions?: readonly ConditionMatch[];
  readonly removeOnConditions?: readonly ConditionMatch[];
  readonly taints: readonly { readonly key: string; readonly value?: string; readonly effect: string }[];
};
