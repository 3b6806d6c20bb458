import { type ResourceType, resourceType } from "../resource-type.ts";
import type { Taint } from "../types/core-v1.ts";
import type { Condition, NamedMeta } from "../types/meta-v1.ts";
import type { Int64 } from "../values.ts";

/** A member of the fleet. */
export type Cluster = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: ClusterSpec;
  readonly status?: ClusterStatus;
};

export const Clusters: ResourceType<Cluster> = resourceType({
  group: "cluster.karmada.io",
  version: "v1alpha1",
  kind: "Cluster",
  plural: "clusters",
  namespaced: false,
});

export type SecretLocation = { readonly namespace: string; readonly name: string };

/** Quantities by resource name, such as `{ cpu: "4" }`. */
export type ResourceAmounts = Readonly<Record<string, string>>;

export type ClusterSpec = {
  readonly syncMode: "Push" | "Pull";
  /** The uid of the member's kube-system namespace. */
  readonly id?: string;
  readonly apiEndpoint?: string;
  readonly insecureSkipTLSVerification?: boolean;
  readonly proxyURL?: string;
  readonly proxyHeader?: Readonly<Record<string, string>>;
  readonly provider?: string;
  readonly region?: string;
  /** The older form of `zones`, into which it is moved. */
  readonly zone?: string;
  readonly zones?: readonly string[];
  /** Holds `token` and `caBundle`. */
  readonly secretRef?: SecretLocation;
  /** Holds the `token` that the cluster proxy uses. */
  readonly impersonatorSecretRef?: SecretLocation;
  readonly taints?: readonly Taint[];
  readonly resourceModels?: readonly ResourceModel[];
};

export type ResourceModel = {
  readonly grade: Int64;
  readonly ranges: readonly { readonly name: string; readonly min: string; readonly max: string }[];
};

export type ApiEnablement = {
  readonly groupVersion: string;
  readonly resources?: readonly { readonly name: string; readonly kind: string }[];
};

export type NodeSummary = { readonly totalNum?: number; readonly readyNum?: number };

export type ResourceSummary = {
  readonly allocatable?: ResourceAmounts;
  /** The requests of pods that are bound and not finished. */
  readonly allocated?: ResourceAmounts;
  /** The requests of pods that are not bound yet. */
  readonly allocating?: ResourceAmounts;
  readonly allocatableModelings?: readonly { readonly grade: Int64; readonly count: Int64 }[];
};

export type ClusterStatus = {
  readonly kubernetesVersion?: string;
  readonly conditions?: readonly Condition[];
  readonly apiEnablements?: readonly ApiEnablement[];
  readonly nodeSummary?: NodeSummary;
  readonly resourceSummary?: ResourceSummary;
};
