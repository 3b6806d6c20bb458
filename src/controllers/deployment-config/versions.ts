import { controllerReference, type Draft } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import type { ReplicationController } from "../../api/types/core-v1.ts";
import { CONFIG_POD_LABEL, type DeploymentConfig } from "../../api/types/openshift-apps-v1.ts";
import { own } from "../../api/values.ts";
import { templateHash, withLabels } from "../../rules/pod-template.ts";
import { type RolloutBounds, rolloutBounds } from "../../rules/rollout.ts";
import { sortedBy } from "../workloads/order.ts";

/** One version of a config. Its annotations say which, and how its rollout went. */
export type Version = ReplicationController;
export type Phase = "Running" | "Complete" | "Failed";

export const CONFIG_NAME = "openshift.io/deployment-config.name";
const NUMBER = "openshift.io/deployment-config.latest-version";
export const PHASE = "openshift.io/deployment.phase";
export const STATUS_REASON = "openshift.io/deployment.status-reason";
export const CANCELLED = "openshift.io/deployment.cancelled";
/** Of the config's template. The controller's own may have been changed by admission. */
const TEMPLATE_HASH = "flotilla.dev/template-hash";
/** The most pods that it has had available, and when it got there: a pod that comes and goes is no progress. */
export const MOST_AVAILABLE = "flotilla.dev/most-available";
export const PROGRESSED_AT = "flotilla.dev/progressed-at";

export type Versions = {
  readonly config: DeploymentConfig;
  /** Oldest first. */
  readonly all: readonly Version[];
  readonly latestNumber: number;
  /** Missing until it has been created. */
  readonly latest: Version | undefined;
  /** The one that should have the replicas: the newest that has not failed. */
  readonly active: Version | undefined;
};

export function versionsOf(config: DeploymentConfig, controllers: readonly Version[]): Versions {
  const all = sortedBy(controllers, (version) => [numberOf(version)]);
  // A config that was made again finds its old controllers, and counts on from them.
  const latestNumber = Math.max(Number(config.status?.latestVersion ?? 0), ...all.map(numberOf));
  const latest = all.find((version) => numberOf(version) === latestNumber);
  return { config, all, latestNumber, latest, active: all.findLast((version) => phaseOf(version) !== "Failed") };
}

export function noteOf({ metadata }: Version, annotation: string): string | undefined {
  return own(metadata.annotations, annotation);
}

function numberOf(version: Version): number {
  return Number(noteOf(version, NUMBER)) || 0;
}

export function phaseOf(version: Version): Phase {
  const phase = noteOf(version, PHASE);
  return phase === "Complete" || phase === "Failed" ? phase : "Running";
}

export function isRecreate({ spec }: DeploymentConfig): boolean {
  return spec.strategy?.type === "Recreate";
}

export function boundsOf(config: DeploymentConfig): RolloutBounds {
  if (isRecreate(config)) return { maxSurge: 0, maxUnavailable: 0 };
  return rolloutBounds(config.spec.replicas ?? 1, config.spec.strategy?.rollingParams ?? {});
}

/** Whether the ConfigChange trigger calls for a new version now. */
export function isTriggered({ config, latest, latestNumber }: Versions): boolean {
  const { paused, triggers, template } = config.spec;
  if (paused || template === undefined || !triggers?.some(({ type }) => type === "ConfigChange")) return false;
  return latest ? noteOf(latest, TEMPLATE_HASH) !== templateHash(template) : latestNumber === 0;
}

export function latestName({ config, latestNumber }: Versions): string {
  return `${config.metadata.name}-${latestNumber}`;
}

/** It starts empty: the rollout gives it replicas. */
export function draftLatest(versions: Versions, nowMs: number): Draft<Version> {
  const { metadata, spec } = versions.config;
  const name = latestName(versions);
  const podLabels = { deployment: name, [CONFIG_POD_LABEL]: metadata.name };
  const identity = { [CONFIG_NAME]: metadata.name, [NUMBER]: String(versions.latestNumber) };
  const progress = { [PHASE]: "Running", [PROGRESSED_AT]: formatTime(nowMs) };
  const podAnnotations = { ...spec.template?.metadata?.annotations, ...identity, "openshift.io/deployment.name": name };
  const template = spec.template && {
    ...spec.template,
    metadata: { ...spec.template.metadata, annotations: podAnnotations },
  };
  return {
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: { ...metadata.labels, [CONFIG_NAME]: metadata.name },
      annotations: { ...identity, ...progress, [TEMPLATE_HASH]: spec.template ? templateHash(spec.template) : "" },
      ownerReferences: [controllerReference(versions.config)],
    },
    spec: {
      replicas: 0,
      minReadySeconds: spec.minReadySeconds,
      selector: { ...spec.selector, ...podLabels },
      template: template && withLabels(template, podLabels),
    },
  };
}
