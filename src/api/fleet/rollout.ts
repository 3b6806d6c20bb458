import type { KubeObject } from "../object.ts";
import { type ResourceType, resourceType } from "../resource-type.ts";
import type { NamedMeta } from "../types/meta-v1.ts";
import type { ClusterAffinity, ResourceSelector } from "./policy.ts";
import type { TemplateRef } from "./work.ts";

const GROUP = { group: "fleet.flotilla.dev", version: "v1alpha1" };

/** The order in which changes to some templates reach the members. */
export type RolloutPolicy = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: RolloutPolicySpec;
};

export const RolloutPolicies: ResourceType<RolloutPolicy> = resourceType({
  ...GROUP,
  kind: "RolloutPolicy",
  plural: "rolloutpolicies",
  namespaced: true,
});

export const DEFAULT_PROGRESS_DEADLINE_SECONDS = 600;

export type RolloutPolicySpec = {
  readonly resourceSelectors: readonly ResourceSelector[];
  readonly stages: readonly Stage[];
  /** How long each cluster has to become healthy at the new revision. */
  readonly progressDeadlineSeconds?: number;
  readonly onFailure?: "Rollback" | "Pause";
};

export type Stage = {
  readonly name: string;
  /** A cluster belongs to the first stage that matches it. Absent means all that remain. */
  readonly clusters?: ClusterAffinity;
  readonly settleSeconds?: number;
  /** How many of its clusters may be updating at once. Absent means all. */
  readonly maxConcurrent?: number;
  /** Whether it waits for a person before it starts. */
  readonly approval?: boolean;
};

/** Where one template's latest change has got to. The hub makes it, with the name of the template's binding. */
export type StagedRollout = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: StagedRolloutSpec;
  readonly status?: RolloutStatus;
};

export const StagedRollouts: ResourceType<StagedRollout> = resourceType({
  ...GROUP,
  kind: "StagedRollout",
  plural: "stagedrollouts",
  namespaced: true,
});

/** People answer by number, so that an answer can never apply to a later question than the one they saw. */
export type StagedRolloutSpec = {
  readonly resource: TemplateRef & { readonly uid?: string };
  /** Set to `status.halt` to go on. */
  readonly approvedHalt?: number;
  /** Set to `status.change` to roll back. */
  readonly abortedChange?: number;
};

export type RolloutPhase = "Progressing" | "AwaitingApproval" | "Paused" | "RollingBack" | "RolledBack" | "Complete";

export type RolloutStatus = {
  readonly policy: string;
  readonly phase: RolloutPhase;
  /** One sentence on what is happening. */
  readonly message?: string;
  /** Why the change was paused or rolled back. */
  readonly failure?: string;
  /** Counts the template's changes. */
  readonly change: number;
  /** Counts the times that it has stopped for a person. */
  readonly halt: number;
  /** The stage that is under way, waiting to start, or where the change failed. */
  readonly stage?: string;
  readonly revision: string;
  readonly lastGoodRevision: string;
  /** In the order of their stages. */
  readonly clusters?: readonly ClusterProgress[];
  /** Each revision that a cluster runs or may return to. */
  readonly revisions?: readonly Revision[];
};

/** `Waiting` is for its turn. The others describe the cluster at the revision that it has been given. */
export type ClusterState = "Waiting" | "Updating" | "Settling" | "Healthy" | "Failed";

export type ClusterProgress = {
  readonly name: string;
  readonly stage: string;
  /** The revision that it is to run. */
  readonly revision: string;
  readonly state: ClusterState;
  readonly message?: string;
  /** When it was given the change. */
  readonly startedAt?: string;
  /** When it lost the health that it had settled at. Absent once it has settled again. */
  readonly relapsedAt?: string;
  /** Since when it has been healthy, or not. */
  readonly since?: string;
  /** How many replicas it had when it was last wholly healthy. Scaling up from there does not count against it. */
  readonly provenReplicas?: number;
};

export type Revision = {
  readonly name: string;
  /** Set if the manifest was read back from this cluster's Work, and so has its overrides in it already. */
  readonly cluster?: string;
  readonly manifest: KubeObject;
};

/** Whether the change may still go further, and so can be aborted. */
export function isUnderWay(phase: RolloutPhase | undefined): boolean {
  return phase === "Progressing" || isHalted(phase);
}

/** Whether the change went wrong, or was aborted, and has not been approved or replaced since. */
export function hasFailed(status: RolloutStatus | undefined): boolean {
  return status?.failure !== undefined;
}

/** Whether it waits to be approved. */
export function isHalted(phase: RolloutPhase | undefined): boolean {
  return phase === "AwaitingApproval" || phase === "Paused";
}
