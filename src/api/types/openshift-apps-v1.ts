/** OpenShift's `apps.openshift.io/v1`. It is not in Kubernetes' schema table, so these types are not generated. */
import { resourceType } from "../resource-type.ts";
import type { Int64, JsonRecord } from "../values.ts";
import type { DeploymentCondition } from "./apps-v1.ts";
import type { PodTemplateSpec, ResourceRequirements } from "./core-v1.ts";
import type { NamedMeta } from "./meta-v1.ts";

/** On every pod of a config, with the config's name. */
export const CONFIG_POD_LABEL = "deploymentconfig";

export type DeploymentConfig = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: NamedMeta;
  readonly spec: DeploymentConfigSpec;
  readonly status?: DeploymentConfigStatus;
};

export const DeploymentConfigs = resourceType<DeploymentConfig>({
  group: "apps.openshift.io",
  version: "v1",
  kind: "DeploymentConfig",
  plural: "deploymentconfigs",
  namespaced: true,
  shortNames: ["dc"],
  categories: ["all"],
});

export type DeploymentConfigSpec = {
  readonly replicas?: number;
  readonly selector?: Readonly<Record<string, string>>;
  readonly template?: PodTemplateSpec;
  readonly strategy?: ConfigStrategy;
  readonly triggers?: readonly { readonly type?: string; readonly imageChangeParams?: JsonRecord }[];
  readonly minReadySeconds?: number;
  readonly revisionHistoryLimit?: number;
  readonly paused?: boolean;
  readonly test?: boolean;
};

export type ConfigStrategy = {
  readonly type?: string;
  readonly rollingParams?: RollingParams;
  readonly recreateParams?: RecreateParams;
  readonly customParams?: JsonRecord;
  readonly activeDeadlineSeconds?: Int64;
  readonly resources?: ResourceRequirements;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
};

export type RecreateParams = {
  readonly timeoutSeconds?: Int64;
  readonly pre?: JsonRecord;
  readonly mid?: JsonRecord;
  readonly post?: JsonRecord;
};

export type RollingParams = RecreateParams & {
  readonly maxSurge?: number | string;
  readonly maxUnavailable?: number | string;
  readonly updatePeriodSeconds?: Int64;
  readonly intervalSeconds?: Int64;
};

export type DeploymentConfigStatus = {
  readonly latestVersion?: Int64;
  readonly observedGeneration?: Int64;
  readonly replicas?: number;
  readonly updatedReplicas?: number;
  readonly readyReplicas?: number;
  readonly availableReplicas?: number;
  readonly unavailableReplicas?: number;
  readonly details?: { readonly message?: string; readonly causes?: readonly { readonly type?: string }[] };
  readonly conditions?: readonly DeploymentCondition[];
};
