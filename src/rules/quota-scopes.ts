/** Which objects a ResourceQuota applies to. */
import { matchesRequirements } from "../api/labels.ts";
import type { KubeObject } from "../api/object.ts";
import {
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type ResourceQuota,
  type ScopedResourceSelectorRequirement as Scope,
} from "../api/types/core-v1.ts";
import { qosClassOf } from "./pod-resources.ts";

function matchesClass({ operator, values }: Scope, name: string | undefined): boolean {
  return matchesRequirements([{ key: "class", operator, values }], name ? { class: name } : undefined);
}

function reachesOtherNamespaces({ spec: { affinity } }: Pod): boolean {
  const terms = [affinity?.podAffinity, affinity?.podAntiAffinity].flatMap((rules) => [
    ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
  ]);
  return terms.some(({ namespaces, namespaceSelector }) => namespaces !== undefined || namespaceSelector !== undefined);
}

function podMatches(scope: Scope, pod: Pod): boolean {
  switch (scope.scopeName) {
    case "Terminating":
      return pod.spec.activeDeadlineSeconds !== undefined;
    case "NotTerminating":
      return pod.spec.activeDeadlineSeconds === undefined;
    case "BestEffort":
      return qosClassOf(pod) === "BestEffort";
    case "NotBestEffort":
      return qosClassOf(pod) !== "BestEffort";
    case "PriorityClass":
      return matchesClass(scope, pod.spec.priorityClassName);
    case "CrossNamespacePodAffinity":
      return reachesOtherNamespaces(pod);
    default:
      return false;
  }
}

/** While its volume is being modified, a claim counts for the class that it is leaving and the one it is entering. */
function claimMatches(scope: Scope, { spec, status }: PersistentVolumeClaim): boolean {
  if (scope.scopeName !== "VolumeAttributesClass") return false;
  const names = [
    spec.volumeAttributesClassName,
    status?.currentVolumeAttributesClassName,
    status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
  ].filter(Boolean);
  return names.length === 0 ? matchesClass(scope, undefined) : names.some((name) => matchesClass(scope, name));
}

export function isInScope({ spec: { scopes = [], scopeSelector } }: ResourceQuota, object: KubeObject): boolean {
  const matches = (scope: Scope): boolean => {
    if (Pods.is(object)) return podMatches(scope, object);
    return PersistentVolumeClaims.is(object) && claimMatches(scope, object);
  };
  const selected = scopeSelector?.matchExpressions ?? [];
  return scopes.every((scopeName) => matches({ scopeName, operator: "Exists" })) && selected.every(matches);
}
