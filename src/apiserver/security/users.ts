import { dnsLabelProblems, dnsSubdomainProblems } from "../../api/names.ts";
import type { ObjectRef } from "../../api/object.ts";
import type { User } from "../identity.ts";

export const MASTERS = "system:masters";
export const AUTHENTICATED = "system:authenticated";
export const UNAUTHENTICATED = "system:unauthenticated";
export const ANONYMOUS: User = { name: "system:anonymous", groups: [UNAUTHENTICATED] };

/** The key in `User.extra` that tells one certificate or token of a user from another. */
export const CREDENTIAL_ID = "authentication.kubernetes.io/credential-id";

const NODE_PREFIX = "system:node:";

/** Adds the group that says whether the user is known, unless the user already has one of the two. */
export function withImpliedGroup(user: User): User {
  if (user.groups.includes(UNAUTHENTICATED)) return user;
  const group = user.name === ANONYMOUS.name ? UNAUTHENTICATED : AUTHENTICATED;
  return user.groups.includes(group) ? user : { ...user, groups: [...user.groups, group] };
}

/** Undefined unless the user is a node, which takes both the name and the group. */
export function nodeNameOf(user: User): string | undefined {
  const isNode = user.name.startsWith(NODE_PREFIX) && user.groups.includes("system:nodes");
  return isNode ? user.name.slice(NODE_PREFIX.length) : undefined;
}

export function serviceAccountOf(userName: string): Required<ObjectRef> | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(userName) ?? [];
  if (namespace === undefined || name === undefined) return undefined;
  const isWellFormed = dnsLabelProblems(namespace).length === 0 && dnsSubdomainProblems(name).length === 0;
  return isWellFormed ? { namespace, name } : undefined;
}
