/** The annotations of the features that make changes safe, and how they are read. See docs/safe-changes.md. */
import { parseJson } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import {
  type DaemonSet,
  DaemonSets,
  type Deployment,
  Deployments,
  type StatefulSet,
  StatefulSets,
} from "../api/types/apps-v1.ts";
import type { PodTemplateSpec } from "../api/types/core-v1.ts";
import { isRecord, type JsonRecord, own } from "../api/values.ts";

export const AUTO_ROLLBACK = "flotilla.dev/auto-rollback";
/** The field manager of a rollback. */
export const ROLLBACK_MANAGER = "flotilla-auto-rollback";
/** Any new value gives the templates that were rolled back one more try. */
export const RETRY_ROLLOUT = "flotilla.dev/retry-rollout";
/** For the kinds that have no `spec.progressDeadlineSeconds`. */
export const PROGRESS_DEADLINE = "flotilla.dev/progress-deadline-seconds";
export const RESTART_ON_CONFIG_CHANGE = "flotilla.dev/restart-on-config-change";
/** On a workload: what the data of each of its ConfigMaps and Secrets was when last seen. */
export const CONFIG_FINGERPRINTS = "flotilla.dev/config-fingerprints";
/** On a pod template. Changing it is what rolls the pods. */
export const CONFIG_CHANGED = "flotilla.dev/config-changed";
/** On a node, from the start of a drain to its end. */
export const DRAIN_ID = "flotilla.dev/drain-id";
/** On a workload, for as long as drains have added replicas to it. */
export const DRAIN_SURGE = "flotilla.dev/drain-surge";
/** On an autoscaler, for as long as drains have raised its limits. */
export const DRAIN_LIMITS = "flotilla.dev/drain-limits";

export type Guardable = Deployment | StatefulSet | DaemonSet;

export function isGuardable(value: unknown): value is Guardable {
  return Deployments.is(value) || StatefulSets.is(value) || DaemonSets.is(value);
}

export function hasOptedIn(object: KubeObject, annotation: string): boolean {
  return own(object.metadata.annotations, annotation) === "true";
}

/** An annotation that holds a JSON object. Anyone may have edited it, so one that does not counts as empty. */
export function recordIn(object: KubeObject, annotation: string): JsonRecord {
  try {
    const value = parseJson(own(object.metadata.annotations, annotation) ?? "{}");
    return isRecord(value) ? value : {};
  } catch {
    return {};
  }
}

export function configStampOf(template: PodTemplateSpec): string | undefined {
  return own(template.metadata?.annotations, CONFIG_CHANGED);
}

export function withConfigStamp(template: PodTemplateSpec, stamp: string): PodTemplateSpec {
  const annotations = { ...template.metadata?.annotations, [CONFIG_CHANGED]: stamp };
  return { ...template, metadata: { ...template.metadata, annotations } };
}
