import type { ObjectRef } from "../object.ts";
import type { ResourceType } from "../resource-type.ts";
import { type Binding, ClusterResourceBindings, ResourceBindings, type TemplateRef } from "./work.ts";

export const CORDON_TAINT = "cluster.karmada.io/unschedulable";
/** A NoExecute taint that goes with a cordon, and is lifted with it. */
export const DRAIN_TAINT = "flotilla.dev/drained";
export const NOT_READY_TAINT = "cluster.karmada.io/not-ready";
export const UNREACHABLE_TAINT = "cluster.karmada.io/unreachable";

/** Holds a member's credentials on the hub, and the hub's accounts in a member. */
export const CLUSTER_NAMESPACE = "karmada-cluster";
/** The account that the cluster proxy uses in a member, and its role. */
export const IMPERSONATOR = "karmada-impersonator";

export const MANAGED_LABEL = "karmada.io/managed";
export const POLICY_ID = "propagationpolicy.karmada.io/permanent-id";
export const CLUSTER_POLICY_ID = "clusterpropagationpolicy.karmada.io/permanent-id";
export const BINDING_ID = "resourcebinding.karmada.io/permanent-id";
export const CLUSTER_BINDING_ID = "clusterresourcebinding.karmada.io/permanent-id";
export const WORK_ID = "work.karmada.io/permanent-id";
/** On a copy: the generation of the template that it was made from. */
export const TEMPLATE_GENERATION = "resourcetemplate.karmada.io/generation";

/** Written on a policy, and copied from there to its bindings. */
export const REPLICA_BOUNDS = "flotilla.dev/replica-bounds";
export const FAILBACK = "flotilla.dev/failback";
export const FAILBACK_AFTER = "flotilla.dev/failback-after-seconds";

export const DEFAULT_SCHEDULER = "default-scheduler";

const EXECUTION_PREFIX = "karmada-es-";

/** The namespace on the hub that holds a member's Works. */
export function executionNamespace(cluster: string): string {
  return EXECUTION_PREFIX + cluster;
}

export function clusterOfNamespace(namespace: string | undefined): string | undefined {
  return namespace?.startsWith(EXECUTION_PREFIX) ? namespace.slice(EXECUTION_PREFIX.length) : undefined;
}

export function bindingRefOf({ kind, namespace, name }: Omit<TemplateRef, "apiVersion">): ObjectRef {
  return { namespace: namespace || undefined, name: `${name}-${kind}`.toLowerCase().replaceAll(":", ".") };
}

export function bindingTypeIn(namespace: string | undefined): ResourceType<Binding> {
  return namespace ? ResourceBindings : ClusterResourceBindings;
}
