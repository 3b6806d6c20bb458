/** The roles and bindings that every cluster starts with, and their repair on each later start. */
import { type Draft, type KubeObject, type ObjectRef, withMetadata } from "../../../api/object.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import type { ObjectMeta } from "../../../api/types/meta-v1.ts";
import {
  type ClusterRole,
  ClusterRoleBindings,
  ClusterRoles,
  type PolicyRule,
  type RoleBinding,
  RoleBindings,
  Roles,
} from "../../../api/types/rbac-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import type { ServerContext, Transaction } from "../../context.ts";
import { KUBELET_CLIENT_BINDING } from "./additions.ts";
import generated from "./generated/standard-roles.json" with { type: "json" };
import { rulesFor, uncovered } from "./rules.ts";

type Wanted<T> = Draft<T> & { readonly metadata: ObjectRef };

/** Labels as the compiler sees them in the JSON file, where each role lacks the keys of the others. */
type ExtractedLabels = Readonly<Record<string, string | undefined>>;

/** Set to "false" on a standard role or binding, this keeps it as its editor left it. */
const AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate";
const STANDARD_LABELS = { "kubernetes.io/bootstrapping": "rbac-defaults" };
const STANDARD_ANNOTATIONS = { [AUTOUPDATE]: "true" };
/** etcd takes at most 128 operations in a transaction. */
const OBJECTS_PER_COMMIT = 50;

export function standardRules(clusterRoleName: string): readonly PolicyRule[] {
  return generated.clusterRoles.find(({ metadata }) => metadata.name === clusterRoleName)?.rules ?? [];
}

/**
 * Adds whatever is missing, and leaves what an administrator has added. It writes straight to the store: that is
 * several times quicker, and no webhook, whose pod cannot be running yet, gets to refuse it.
 */
export async function ensureStandardRoles(server: ServerContext): Promise<void> {
  const steps = [
    ...generated.clusterRoles.map((role) => ensure(ClusterRoles, clusterRoleOf(role), repairedRole)),
    ...generated.roles.map((role) => ensure(Roles, marked(role), repairedRole)),
    ...generated.clusterRoleBindings.map((binding) => ensure(ClusterRoleBindings, marked(binding), repairedBinding)),
    ...generated.roleBindings.map((binding) => ensure(RoleBindings, marked(binding), repairedBinding)),
    ensure(ClusterRoleBindings, marked(KUBELET_CLIENT_BINDING), repairedBinding),
  ];
  const commits: Promise<void>[] = [];
  for (let start = 0; start < steps.length; start += OBJECTS_PER_COMMIT) {
    const batch = steps.slice(start, start + OBJECTS_PER_COMMIT);
    commits.push(
      server.transact((transaction) => {
        for (const step of batch) step(transaction);
      }),
    );
  }
  await Promise.all(commits);
}

/** `repair` returns the same object if nothing is missing, and then nothing is written. */
function ensure<T extends KubeObject>(
  type: ResourceType<T>,
  wanted: Wanted<T>,
  repair: (current: T, wanted: Wanted<T>) => T,
): (transaction: Transaction) => void {
  return (transaction) => {
    const current = transaction.peek(type, wanted.metadata);
    if (current === undefined) return transaction.put(type, wanted);
    if (current.metadata.annotations?.[AUTOUPDATE] === "false") return;
    const repaired = withMarks(repair(current, wanted), wanted.metadata);
    if (repaired !== current) transaction.put(type, repaired);
  };
}

function clusterRoleOf(extracted: (typeof generated.clusterRoles)[number]): Wanted<ClusterRole> {
  const clusterRoleSelectors = extracted.aggregationRule?.clusterRoleSelectors.map(({ matchLabels }) => ({
    matchLabels: labelsOf(matchLabels),
  }));
  return { ...marked(extracted), aggregationRule: clusterRoleSelectors && { clusterRoleSelectors } };
}

function marked<T extends { readonly metadata: ObjectRef & { readonly labels?: ExtractedLabels } }>(
  extracted: T,
): Omit<T, "metadata"> & { readonly metadata: ObjectMeta & ObjectRef } {
  const { name, namespace } = extracted.metadata;
  const labels = { ...STANDARD_LABELS, ...labelsOf(extracted.metadata.labels) };
  return { ...extracted, metadata: { name, namespace, labels, annotations: STANDARD_ANNOTATIONS } };
}

function labelsOf(extracted: ExtractedLabels = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(extracted).map(([key, value = ""]) => [key, value]));
}

function repairedRole(role: ClusterRole, wanted: Wanted<ClusterRole>): ClusterRole {
  return withSelectors(withRules(role, wanted), wanted);
}

function withRules(role: ClusterRole, wanted: Wanted<ClusterRole>): ClusterRole {
  if (deepEqual(role.rules, wanted.rules)) return role;
  const missing = rulesFor(uncovered(role.rules ?? [], wanted.rules ?? []));
  return missing.length > 0 ? { ...role, rules: [...(role.rules ?? []), ...missing] } : role;
}

function withSelectors(role: ClusterRole, { aggregationRule }: Wanted<ClusterRole>): ClusterRole {
  if (aggregationRule === undefined) return role.aggregationRule ? { ...role, aggregationRule } : role;
  const present = role.aggregationRule?.clusterRoleSelectors;
  const clusterRoleSelectors = including(present, aggregationRule.clusterRoleSelectors);
  return clusterRoleSelectors === present ? role : { ...role, aggregationRule: { clusterRoleSelectors } };
}

function repairedBinding(binding: RoleBinding, wanted: Wanted<RoleBinding>): RoleBinding {
  // Subjects that were given another role must not inherit the standard one.
  if (!deepEqual(binding.roleRef, wanted.roleRef))
    return { ...binding, roleRef: wanted.roleRef, subjects: wanted.subjects };
  const subjects = including(binding.subjects, wanted.subjects);
  return subjects === binding.subjects ? binding : { ...binding, subjects };
}

function withMarks<T extends KubeObject>(object: T, wanted: ObjectMeta): T {
  const { metadata } = object;
  const labels = { ...wanted.labels, ...metadata.labels };
  const annotations = { ...wanted.annotations, ...metadata.annotations };
  const isMarked = deepEqual(labels, metadata.labels) && deepEqual(annotations, metadata.annotations);
  return isMarked ? object : withMetadata(object, { labels, annotations });
}

/** The same list if it already has them all. */
function including<T>(present: readonly T[] | undefined, wanted: readonly T[] = []): readonly T[] | undefined {
  const missing = wanted.filter((item) => !present?.some((other) => deepEqual(item, other)));
  return missing.length > 0 ? [...(present ?? []), ...missing] : present;
}
