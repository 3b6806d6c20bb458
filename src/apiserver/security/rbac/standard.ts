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
import type { ServerContext } from "../../context.ts";
import { ensureObject } from "../ensure.ts";
import generated from "./generated/standard-roles.json" with { type: "json" };
import { rulesFor, uncovered } from "./rules.ts";

type Wanted<T> = Draft<T> & { readonly metadata: ObjectRef };

/** Labels as the compiler sees them in the JSON file, where each role lacks the keys of the others. */
type ExtractedLabels = Readonly<Record<string, string | undefined>>;

/** Set to "false" on a standard role or binding, this keeps it as its editor left it. */
const AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate";
const STANDARD_LABELS = { "kubernetes.io/bootstrapping": "rbac-defaults" };
const STANDARD_ANNOTATIONS = { [AUTOUPDATE]: "true" };

export function standardRules(clusterRoleName: string): readonly PolicyRule[] {
  return generated.clusterRoles.find(({ metadata }) => metadata.name === clusterRoleName)?.rules ?? [];
}

/** Adds whatever is missing. What an administrator has added stays. */
export async function ensureStandardRoles(server: ServerContext): Promise<void> {
  await Promise.all([
    ...generated.clusterRoles.map((role) => ensureRole(server, ClusterRoles, clusterRoleOf(role))),
    ...generated.roles.map((role) => ensureRole(server, Roles, marked(role))),
    ...generated.clusterRoleBindings.map((binding) => ensureBinding(server, ClusterRoleBindings, marked(binding))),
    ...generated.roleBindings.map((binding) => ensureBinding(server, RoleBindings, marked(binding))),
  ]);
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

function ensureRole(
  server: ServerContext,
  type: ResourceType<ClusterRole>,
  wanted: Wanted<ClusterRole>,
): Promise<void> {
  return ensureObject(server, type, wanted, (current) =>
    isProtected(current) ? current : withSelectors(withRules(withMarks(current, wanted.metadata), wanted), wanted),
  );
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

async function ensureBinding(
  server: ServerContext,
  type: ResourceType<RoleBinding>,
  wanted: Wanted<RoleBinding>,
): Promise<void> {
  const found = server.reader.get(type, wanted.metadata);
  // A binding cannot be pointed at another role, only replaced.
  if (found && !isProtected(found) && !deepEqual(found.roleRef, wanted.roleRef)) {
    await server.client.delete(type, found.metadata, { preconditions: { uid: found.metadata.uid } });
  }
  await ensureObject(server, type, wanted, (current) => {
    if (isProtected(current)) return current;
    const subjects = including(current.subjects, wanted.subjects);
    return withMarks(subjects === current.subjects ? current : { ...current, subjects }, wanted.metadata);
  });
}

function isProtected({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[AUTOUPDATE] === "false";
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
