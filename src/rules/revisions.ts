/** How workloads keep their past templates: Deployments in ReplicaSets, the other kinds in ControllerRevisions. */
import { type ControllerRevision, type ReplicaSet, ReplicaSets } from "../api/types/apps-v1.ts";
import { isRecord, own, valueAt } from "../api/values.ts";

export const REVISION = "deployment.kubernetes.io/revision";
/** A Deployment adds this to the template of each of its ReplicaSets. */
export const HASH_LABEL = "pod-template-hash";
/** On a pod of a StatefulSet or a DaemonSet, it says which revision the pod was made from. */
export const REVISION_LABEL = "controller-revision-hash";

export type Revision = ReplicaSet | ControllerRevision;

export function revisionNumberOf(revision: Revision): number {
  return Number(ReplicaSets.is(revision) ? own(revision.metadata.annotations, REVISION) : revision.revision) || 0;
}

/** The pod template as it stood in the workload, without what was added to store it. */
export function templateOfRevision(revision: Revision): unknown {
  if (ReplicaSets.is(revision)) {
    const { metadata, spec } = revision.spec.template ?? {};
    const { [HASH_LABEL]: _hash, ...labels } = metadata?.labels ?? {};
    return { metadata: { ...metadata, labels }, spec };
  }
  const stored = valueAt(revision.data, ["spec", "template"]);
  return isRecord(stored) ? { metadata: stored.metadata, spec: stored.spec } : undefined;
}
