import { clusterOfNamespace, executionNamespace } from "../../api/fleet/names.ts";
import type { TemplateRef, Work } from "../../api/fleet/work.ts";
import { isKubeObject, type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { findCondition } from "../../rules/conditions.ts";
import { annotationOf, digestOf, groupKindOf } from "../fields.ts";
import { bindingKeyOf } from "../marks.ts";

/** Holds a Work until its copy has left the member. */
export const WORK_FINALIZER = "karmada.io/execution-controller";
/** On a Work: the replicas that the member was given, before any override. */
export const ASSIGNED_REPLICAS = "flotilla.dev/assigned-replicas";

/** Leaves room for the hash in a name of at most 253 characters. */
const LONGEST_NAME_PREFIX = 240;

export function workNameOf(ref: TemplateRef): string {
  const plain = ref.name.toLowerCase().replace(/[^a-z0-9.-]/g, ".");
  const prefix = plain.slice(0, LONGEST_NAME_PREFIX).replace(/^[.-]+|[.-]+$/g, "") || "work";
  return `${prefix}-${digestOf([groupKindOf(ref), keyOfRef(ref)]).slice(0, 10)}`;
}

export function workRef(cluster: string, name: string): ObjectRef {
  return { namespace: executionNamespace(cluster), name };
}

export function clusterOf(work: Work): string {
  return clusterOfNamespace(work.metadata.namespace) ?? "";
}

export function manifestsOf(work: Work | undefined): KubeObject[] {
  return work?.spec.workload?.manifests?.filter(isKubeObject) ?? [];
}

export function assignedReplicasOf(work: Work | undefined): number {
  return Number(annotationOf(work, ASSIGNED_REPLICAS) ?? 0);
}

/** Whether the member has this very manifest, so that the Work's status describes it and not an earlier one. */
export function isAppliedAsItStands(work: Work): boolean {
  const applied = findCondition(work.status?.conditions, "Applied");
  return applied?.status === "True" && applied.observedGeneration === work.metadata.generation;
}

export const byBinding: Indexer<Work> = (work) => {
  const key = bindingKeyOf(work);
  return key === undefined ? [] : [key];
};

export function bindingKeysOf(current: Work | undefined, previous: Work | undefined): readonly string[] {
  const work = current ?? previous;
  return work ? byBinding(work) : [];
}
