/** Nobody may hand out a permission that they do not hold, unless they have the `escalate` or `bind` verb. */
import { forbidden, notFound } from "../../../api/errors.ts";
import { type KubeObject, withMetadata } from "../../../api/object.ts";
import {
  type ClusterRole,
  ClusterRoles,
  type PolicyRule,
  type RoleBinding,
  Roles,
} from "../../../api/types/rbac-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import type { RequestContext } from "../../context.ts";
import { listProblems, quotedList } from "../refusals.ts";
import type { Policy } from "./policy.ts";
import { type Permission, permissionCount, rulesFor, uncovered } from "./rules.ts";

const EVERYTHING: readonly PolicyRule[] = [
  { verbs: ["*"], apiGroups: ["*"], resources: ["*"] },
  { verbs: ["*"], nonResourceURLs: ["*"] },
];

/** Permissions are checked one by one, and a short rule with long lists can stand for billions. */
const MAX_CHECKED_PERMISSIONS = 100_000;
const MAX_REPORTED_PERMISSIONS = 1000;

export function ensureMayWriteRole(
  policy: Policy,
  role: ClusterRole,
  previous: ClusterRole | undefined,
  context: RequestContext,
): void {
  const { server, user, request } = context;
  const { group, plural: resource } = request.resource;
  const { namespace, name } = request;
  if (server.authorize({ user, verb: "escalate", group, resource, namespace, name }).allowed) return;
  if (isCleanUp(role, previous)) return;
  ensureHeld(policy, role, role.rules ?? [], context);
  // A selector can gather any rule that anyone ever labels.
  if ((role.aggregationRule || previous?.aggregationRule) && shortfall(policy, EVERYTHING, context)) {
    throw forbidden(ClusterRoles, role.metadata.name, "must have cluster-admin privileges to use the aggregationRule");
  }
}

export function ensureMayBind(
  policy: Policy,
  binding: RoleBinding,
  previous: RoleBinding | undefined,
  context: RequestContext,
): void {
  const { server, user, request } = context;
  const { roleRef } = binding;
  const { group, plural: resource } = roleRef.kind === Roles.kind ? Roles : ClusterRoles;
  const { namespace } = request;
  if (server.authorize({ user, verb: "bind", group, resource, namespace, name: roleRef.name }).allowed) return;
  if (isCleanUp(binding, previous)) return;
  const rules = policy.rulesOfRole(roleRef, namespace);
  if (rules === undefined) throw notFound(request.resource, roleRef.name);
  ensureHeld(policy, binding, rules, context);
}

/** The garbage collector edits owners and finalizers of roles that it could never grant. */
function isCleanUp(object: KubeObject, previous: KubeObject | undefined): boolean {
  if (previous === undefined) return false;
  const { ownerReferences, finalizers, managedFields, resourceVersion } = previous.metadata;
  return deepEqual(withMetadata(object, { ownerReferences, finalizers, managedFields, resourceVersion }), previous);
}

function ensureHeld(policy: Policy, object: KubeObject, rules: readonly PolicyRule[], context: RequestContext): void {
  const why = shortfall(policy, rules, context);
  if (why) throw forbidden(context.request.resource, object.metadata.name, why);
}

/** Says which of the rules the user does not hold, if any. */
function shortfall(
  policy: Policy,
  rules: readonly PolicyRule[],
  { user, request }: RequestContext,
): string | undefined {
  if (permissionCount(rules) > MAX_CHECKED_PERMISSIONS) {
    return `granting more than ${MAX_CHECKED_PERMISSIONS} permissions at once takes the escalate or bind verb`;
  }
  const held = policy.rulesHeldBy(user, request.namespace);
  const missing: Permission[] = [];
  for (const permission of uncovered(held.rules, rules)) {
    if (missing.push(permission) === MAX_REPORTED_PERMISSIONS) break;
  }
  if (missing.length === 0) return undefined;
  const who = `user ${JSON.stringify(user.name)} (groups=${quotedList(user.groups)})`;
  const lines = rulesFor(missing).map(describeRule).sort().join("\n");
  const problems = listProblems(held.problems);
  const ending = problems ? `; resolution errors: [${problems}]` : "";
  return `${who} is attempting to grant RBAC permissions not currently held:\n${lines}${ending}`;
}

function describeRule(rule: PolicyRule): string {
  const fields = Object.entries({
    APIGroups: rule.apiGroups,
    Resources: rule.resources,
    NonResourceURLs: rule.nonResourceURLs,
    ResourceNames: rule.resourceNames,
    Verbs: rule.verbs,
  });
  return `{${fields.flatMap(([label, values]) => (values ? [`${label}:${quotedList(values)}`] : [])).join(", ")}}`;
}
