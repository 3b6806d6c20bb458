/** The one place where a template becomes one member's manifest, and that manifest a Work. */
import type { Cluster } from "../../api/fleet/cluster.ts";
import { MANAGED_LABEL, TEMPLATE_GENERATION, WORK_ID } from "../../api/fleet/names.ts";
import type { ConflictResolution, OverridePolicy } from "../../api/fleet/policy.ts";
import { type Work, type WorkSpec, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, type ObjectRef } from "../../api/object.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, create, update } from "../../reconcile/actions.ts";
import { annotationOf, derivedId, type Marks, withKeys, withMarks, withValueAt } from "../fields.ts";
import {
  AWAITING_EDIT,
  CONFLICT_RESOLUTION,
  MANAGED_ANNOTATIONS,
  MANAGED_LABELS,
  TEMPLATE_UID,
  WORK_NAME,
  WORK_NAMESPACE,
} from "../marks.ts";
import { applyOverrides } from "../overrides/apply.ts";
import { contentOf } from "../templates/content.ts";
import { isJob, isReplicated } from "../templates/workloads.ts";
import { WORK_FINALIZER } from "./work.ts";

/** One member's part of a workload. */
export type Share = { readonly replicas: number; readonly completions?: number };

export type Rendering = {
  /** The revision of the template that this member is to run. */
  readonly template: KubeObject;
  readonly cluster: Cluster;
  readonly work: ObjectRef;
  /** Absent when the member gets the template whole. */
  readonly share?: Share;
  readonly overrides: readonly OverridePolicy[];
  readonly conflictResolution?: ConflictResolution;
  /** Those that name the binding, if there is one. */
  readonly marks?: Marks;
};

export function withShare(manifest: KubeObject, share: Share | undefined): KubeObject {
  if (share && isReplicated(manifest)) return withValueAt(manifest, ["spec", "replicas"], share.replicas);
  if (!share || !isJob(manifest)) return manifest;
  const parallel = withValueAt(manifest, ["spec", "parallelism"], share.replicas);
  return share.completions === undefined ? parallel : withValueAt(parallel, ["spec", "completions"], share.completions);
}

function workId({ namespace, name }: ObjectRef): string {
  return derivedId(`${namespace}/${name}`);
}

function conflictResolutionOf({ template, conflictResolution = "Abort" }: Rendering): string {
  const asked = annotationOf(template, CONFLICT_RESOLUTION);
  return asked === "abort" || asked === "overwrite" ? asked : conflictResolution.toLowerCase();
}

/** Lists the keys that the hub owns, so that one dropped from the template can be told from one that a member added. */
function withOwnedKeys(manifest: KubeObject): KubeObject {
  const { labels = {}, annotations = {} } = manifest.metadata;
  const ownedAnnotations = new Set([...Object.keys(annotations), MANAGED_LABELS, MANAGED_ANNOTATIONS]);
  return withMarks(manifest, {
    annotations: {
      [MANAGED_LABELS]: Object.keys(labels).sort().join(","),
      [MANAGED_ANNOTATIONS]: [...ownedAnnotations].sort().join(","),
    },
  });
}

/** Throws if an override cannot be applied. */
export function renderManifest(rendering: Rendering): KubeObject {
  const { template, cluster, work, share, overrides, marks } = rendering;
  const { uid, generation } = template.metadata;
  const overridden = applyOverrides(withShare(contentOf(template), share), cluster, overrides);
  const marked = withMarks(overridden, {
    labels: { ...marks?.labels, [MANAGED_LABEL]: "true", [WORK_ID]: workId(work) },
    annotations: {
      ...marks?.annotations,
      [AWAITING_EDIT]: undefined,
      [WORK_NAMESPACE]: work.namespace,
      [WORK_NAME]: work.name,
      [CONFLICT_RESOLUTION]: conflictResolutionOf(rendering),
      [TEMPLATE_UID]: uid || undefined,
      [TEMPLATE_GENERATION]: generation?.toString(),
    },
  });
  return withOwnedKeys(marked);
}

/** Makes a Work say this. One that is being deleted must be gone first. */
export function planWork(ref: ObjectRef, existing: Work | undefined, spec: WorkSpec, marks: Marks = {}): Action[] {
  if (existing === undefined) {
    const labels = withKeys({ [WORK_ID]: workId(ref) }, marks.labels);
    const annotations = withKeys(undefined, marks.annotations);
    return [create(Works, { metadata: { ...ref, labels, annotations, finalizers: [WORK_FINALIZER] }, spec })];
  }
  const wanted = { ...withMarks(existing, marks), spec };
  return isBeingDeleted(existing) || deepEqual(wanted, existing) ? [] : [update(Works, wanted)];
}
