/** The labels and annotations that tie a copy to its Work, binding, template and policy. */
import {
  BINDING_ID,
  CLUSTER_BINDING_ID,
  CLUSTER_POLICY_ID,
  MANAGED_LABEL,
  POLICY_ID,
  TEMPLATE_GENERATION,
  WORK_ID,
} from "../api/fleet/names.ts";
import type { PropagationPolicy } from "../api/fleet/policy.ts";
import type { Binding } from "../api/fleet/work.ts";
import { type KubeObject, keyOfRef } from "../api/object.ts";
import { annotationOf, labelOf, type Marks, removing } from "./fields.ts";

const POLICY_NAMESPACE = "propagationpolicy.karmada.io/namespace";
const POLICY_NAME = "propagationpolicy.karmada.io/name";
const CLUSTER_POLICY_NAME = "clusterpropagationpolicy.karmada.io/name";
const BINDING_NAMESPACE = "resourcebinding.karmada.io/namespace";
const BINDING_NAME = "resourcebinding.karmada.io/name";
const CLUSTER_BINDING_NAME = "clusterresourcebinding.karmada.io/name";

export const WORK_NAMESPACE = "work.karmada.io/namespace";
export const WORK_NAME = "work.karmada.io/name";
export const CONFLICT_RESOLUTION = "work.karmada.io/conflict-resolution";
export const TEMPLATE_UID = "resourcetemplate.karmada.io/uid";
/** On a Deployment: each member keeps its own count, as set by its autoscaler. */
export const RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas";
export const MANAGED_LABELS = "resourcetemplate.karmada.io/managed-labels";
export const MANAGED_ANNOTATIONS = "resourcetemplate.karmada.io/managed-annotations";

/** On a binding: the digest of the template's content that is cleared to go to members. */
export const TEMPLATE_DIGEST = "flotilla.dev/template-digest";
/** On a template that a Lazy policy has claimed: the digest that an edit must change before anything is propagated. */
export const AWAITING_EDIT = "flotilla.dev/awaiting-edit";

const CLAIM_LABELS = [POLICY_ID, CLUSTER_POLICY_ID];
const CLAIM_ANNOTATIONS = [POLICY_NAMESPACE, POLICY_NAME, CLUSTER_POLICY_NAME];

export const NO_CLAIM: Marks = {
  labels: removing(CLAIM_LABELS),
  annotations: removing([...CLAIM_ANNOTATIONS, AWAITING_EDIT]),
};

/** Everything that the hub adds to a copy. */
export const NO_MARKS: Marks = {
  labels: removing([...CLAIM_LABELS, MANAGED_LABEL, BINDING_ID, CLUSTER_BINDING_ID, WORK_ID]),
  annotations: removing([
    ...CLAIM_ANNOTATIONS,
    ...[BINDING_NAMESPACE, BINDING_NAME, CLUSTER_BINDING_NAME, WORK_NAMESPACE, WORK_NAME, CONFLICT_RESOLUTION],
    ...[TEMPLATE_UID, TEMPLATE_GENERATION, MANAGED_LABELS, MANAGED_ANNOTATIONS],
  ]),
};

/** Replaces any other claim. */
export function claimMarks(policy: PropagationPolicy | undefined): Marks {
  if (policy === undefined) return NO_CLAIM;
  const { namespace, name, uid } = policy.metadata;
  const idLabel = namespace ? POLICY_ID : CLUSTER_POLICY_ID;
  const names = namespace ? { [POLICY_NAMESPACE]: namespace, [POLICY_NAME]: name } : { [CLUSTER_POLICY_NAME]: name };
  return {
    labels: { ...NO_CLAIM.labels, [idLabel]: labelOf(policy, idLabel) ?? uid },
    annotations: { ...NO_CLAIM.annotations, ...names },
  };
}

/** The key of the policy that a template or a binding says has claimed it. */
export function claimantKeyOf(object: KubeObject | undefined): string | undefined {
  const name = annotationOf(object, POLICY_NAME);
  if (name === undefined) return annotationOf(object, CLUSTER_POLICY_NAME);
  return keyOfRef({ namespace: annotationOf(object, POLICY_NAMESPACE), name });
}

export function bindingIdLabel(namespace: string | undefined): string {
  return namespace ? BINDING_ID : CLUSTER_BINDING_ID;
}

/** What a Work and its copy carry to name their binding. */
export function bindingMarks(binding: Binding): Marks {
  const { namespace, name, uid } = binding.metadata;
  const idLabel = bindingIdLabel(namespace);
  const names = namespace ? { [BINDING_NAMESPACE]: namespace, [BINDING_NAME]: name } : { [CLUSTER_BINDING_NAME]: name };
  return { labels: { [idLabel]: labelOf(binding, idLabel) ?? uid }, annotations: names };
}

export function bindingKeyOf(work: KubeObject | undefined): string | undefined {
  const name = annotationOf(work, BINDING_NAME);
  if (name === undefined) return annotationOf(work, CLUSTER_BINDING_NAME);
  return keyOfRef({ namespace: annotationOf(work, BINDING_NAMESPACE), name });
}

export function isManaged(copy: KubeObject): boolean {
  return labelOf(copy, MANAGED_LABEL) === "true";
}
