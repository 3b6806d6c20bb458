import type { Access, Decision } from "../identity.ts";
import { decideForNode } from "./nodes/authorizer.ts";
import type { NodeRelations } from "./nodes/relations.ts";
import type { Policy } from "./rbac/policy.ts";
import { MASTERS, nodeNameOf } from "./users.ts";

const ALLOWED: Decision = { allowed: true };

/** Nothing is allowed unless one of three says so: the administrators' group, the rules for nodes, or a role. */
export function authorize(access: Access, policy: Policy, relations: NodeRelations): Decision {
  if (access.user.groups.includes(MASTERS)) return ALLOWED;
  const node = nodeNameOf(access.user);
  if (node === undefined) return policy.decide(access);
  const asNode = decideForNode(node, access, relations);
  if (asNode.allowed) return asNode;
  const byRole = policy.decide(access);
  if (byRole.allowed) return byRole;
  return { allowed: false, reason: [asNode.reason, byRole.reason].filter(Boolean).join("\n") || undefined };
}
