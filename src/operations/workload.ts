import { formatLabels, formatSelector } from "../api/labels.ts";
import { controllerOf, type KubeObject } from "../api/object.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../api/types/apps-v1.ts";
import type { Scale } from "../api/types/autoscaling-v1.ts";
import { type Pod, ReplicationControllers } from "../api/types/core-v1.ts";
import { CONFIG_POD_LABEL, DeploymentConfigs } from "../api/types/openshift-apps-v1.ts";
import { isList, isRecord, own, valueAt } from "../api/values.ts";
import { nameWithHash } from "../rules/pod-template.ts";

/** What all the kinds that keep pods running have in common. */
export type Workload = {
  readonly wanted: number;
  /** How many pods its controller counts as ready. */
  readonly ready: number;
  /** How many pods its rollout has yet to bring up to date. Those that it has been told to leave alone do not count. */
  readonly outdated: number;
  /** Whether its status answers its present spec. */
  readonly isObserved: boolean;
  /** Missing for a custom kind that does not say which pods are its own. */
  readonly selector: string | undefined;
  /** Selectors may overlap, so a pod that matches may still be another's. */
  owns(pod: Pod): boolean;
};

export type ReportedCondition = Readonly<Record<"type" | "status" | "reason" | "message", string>>;

/** Undefined for any but the built-in kinds. */
export function workloadOf(object: KubeObject): Workload | undefined {
  const wanted = numberAt(object, "spec", "replicas") ?? 1;
  const updated = numberAt(object, "status", "updatedReplicas") ?? 0;
  const common = {
    wanted,
    ready: numberAt(object, "status", "readyReplicas") ?? 0,
    outdated: 0,
    isObserved: (numberAt(object, "status", "observedGeneration") ?? 0) >= (object.metadata.generation ?? 0),
    owns: (pod: Pod): boolean => controllerOf(pod)?.uid === object.metadata.uid,
  };
  const { name } = object.metadata;
  const behind = (target: number, reached: number): number => Math.max(target - reached, 0);

  if (ReplicationControllers.is(object)) return { ...common, selector: formatLabels(object.spec.selector) };
  if (ReplicaSets.is(object)) return { ...common, selector: formatSelector(object.spec.selector) };
  if (Deployments.is(object)) {
    const { paused, selector } = object.spec;
    const owns = (pod: Pod): boolean => isOfDeployment(pod, name);
    return { ...common, selector: formatSelector(selector), outdated: paused ? 0 : behind(wanted, updated), owns };
  }
  if (DeploymentConfigs.is(object)) {
    const outdated = object.spec.paused ? 0 : behind(wanted, updated);
    return { ...common, selector: formatLabels({ [CONFIG_POD_LABEL]: name }), outdated, owns: () => true };
  }
  if (StatefulSets.is(object)) {
    const { selector, updateStrategy } = object.spec;
    const leftAlone = updateStrategy?.type === "OnDelete" ? wanted : (updateStrategy?.rollingUpdate?.partition ?? 0);
    return { ...common, selector: formatSelector(selector), outdated: behind(wanted - leftAlone, updated) };
  }
  if (DaemonSets.is(object)) {
    const { desiredNumberScheduled = 0, numberReady = 0, updatedNumberScheduled = 0 } = object.status ?? {};
    const isManual = object.spec.updateStrategy?.type === "OnDelete";
    const outdated = isManual ? 0 : behind(desiredNumberScheduled, updatedNumberScheduled);
    const selector = formatSelector(object.spec.selector);
    return { ...common, wanted: desiredNumberScheduled, ready: numberReady, selector, outdated };
  }
  return undefined;
}

/** A custom kind, known only through its scale subresource and the usual names of status fields. */
export function scaledWorkloadOf(object: KubeObject, { spec, status }: Scale): Workload {
  const observed = numberAt(object, "status", "observedGeneration");
  const selector = status?.selector || undefined;
  return {
    wanted: spec.replicas ?? 0,
    // Not every kind counts its ready pods. With a selector, the pods themselves are looked at too.
    ready: numberAt(object, "status", "readyReplicas") ?? status?.replicas ?? 0,
    outdated: 0,
    isObserved: observed === undefined || observed >= (object.metadata.generation ?? 0),
    selector,
    owns: () => true,
  };
}

/** The conditions of an object of any kind. */
export function conditionsOf(object: KubeObject): ReportedCondition[] {
  const conditions = valueAt(object, ["status", "conditions"]);
  return (isList(conditions) ? conditions.filter(isRecord) : []).map(({ type, status, reason, message }) => ({
    type: String(type),
    status: String(status),
    reason: String(reason ?? ""),
    message: String(message ?? ""),
  }));
}

/** The conditions in which a controller says that it cannot do its job. */
export function failuresOf(object: KubeObject): ReportedCondition[] {
  return conditionsOf(object).filter(({ type, status }) =>
    type === "Progressing" ? status === "False" : ["ReplicaFailure", "Failed"].includes(type) && status === "True",
  );
}

/** Its ReplicaSets are named after it, cut short if need be, and then after the hash that their pods carry. */
function isOfDeployment(pod: Pod, name: string): boolean {
  const owner = controllerOf(pod);
  if (owner?.kind !== ReplicaSets.kind) return false;
  const hash = own(pod.metadata.labels, "pod-template-hash");
  const isAdopted = hash === undefined || !owner.name.endsWith(`-${hash}`);
  return isAdopted || owner.name === nameWithHash(name, hash);
}

function numberAt(object: KubeObject, ...path: string[]): number | undefined {
  const value = valueAt(object, path);
  return typeof value === "number" ? value : undefined;
}
