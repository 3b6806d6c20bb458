import { ApiError } from "../../src/api/errors.ts";
import { ClusterRoleBindings, ClusterRoles, RoleBindings, Roles } from "../../src/api/types/rbac-v1.ts";

export function userNamed(name, ...groups) {
  return { name, groups: [...groups, "system:authenticated"] };
}

/** Gives a user these rules, in one namespace or (without one) everywhere, through a role of the user's name. */
export async function grant(client, name, rules, namespace) {
  const [roles, bindings] = namespace ? [Roles, RoleBindings] : [ClusterRoles, ClusterRoleBindings];
  const metadata = { name, namespace };
  await client.create(roles, { metadata, rules });
  await client.create(bindings, { metadata, roleRef: { kind: roles.kind, name }, subjects: [{ kind: "User", name }] });
}

/** "allowed", or the code and message of the refusal. */
export async function outcomeOf(request) {
  try {
    await request;
    return "allowed";
  } catch (error) {
    if (error instanceof ApiError) return `${error.code} ${error.message}`;
    throw error;
  }
}

export function podOn(nodeName, name, spec = {}, metadata = {}) {
  const containers = [{ name: "main", image: "127.0.0.1:5000/pause:1" }];
  return { metadata: { namespace: "default", name, ...metadata }, spec: { nodeName, containers, ...spec } };
}
