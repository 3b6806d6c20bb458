/** The hub's accounts in a member. They have the names that karmadactl gives them, so either tool can undo a join. */
import { isAlreadyExists, isNotFound } from "../../api/errors.ts";
import { CLUSTER_NAMESPACE, IMPERSONATOR } from "../../api/fleet/names.ts";
import { type Draft, type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { ResourceNames, ResourceType } from "../../api/resource-type.ts";
import { Namespaces, Secrets, ServiceAccounts } from "../../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles } from "../../api/types/rbac-v1.ts";
import type { Client } from "../../client/client.ts";
import type { Operation } from "../operation.ts";

/** In base64, as Secrets hold them. */
export type Tokens = { readonly controller: string; readonly impersonator: string };

const ACCOUNT_PREFIX = "karmada-";
const TOKEN_TIMEOUT_MS = 60_000;

function roleOf(account: string): ObjectRef {
  return { name: `karmada-controller-manager:${account}` };
}

function located(name: string): ObjectRef {
  return { namespace: CLUSTER_NAMESPACE, name };
}

export async function ensure<T extends KubeObject>(
  client: Client,
  type: ResourceType<T>,
  draft: Draft<T>,
): Promise<void> {
  try {
    await client.create(type, draft);
  } catch (error) {
    if (!isAlreadyExists(error)) throw error;
  }
}

async function ensureAccount(member: Client, name: string): Promise<void> {
  await ensure(member, ServiceAccounts, { metadata: located(name) });
  const annotations = { "kubernetes.io/service-account.name": name };
  await ensure(member, Secrets, {
    metadata: { ...located(name), annotations },
    type: "kubernetes.io/service-account-token",
  });
}

/** The hub may be asked to propagate any kind, roles included. */
async function grantEverything(member: Client, account: string): Promise<void> {
  const metadata = roleOf(account);
  const rules = [
    { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    { nonResourceURLs: ["*"], verbs: ["get"] },
  ];
  await ensure(member, ClusterRoles, { metadata, rules });
  await ensure(member, ClusterRoleBindings, {
    metadata,
    roleRef: { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: metadata.name },
    subjects: [{ kind: ServiceAccounts.kind, ...located(account) }],
  });
}

/** Makes whichever of the accounts are missing, and waits for the member to issue their tokens. */
export async function mintAccounts(operation: Operation, cluster: string): Promise<Tokens> {
  const member = operation.client;
  const account = ACCOUNT_PREFIX + cluster;
  await ensure(member, Namespaces, { metadata: { name: CLUSTER_NAMESPACE }, spec: {} });
  await Promise.all([
    ensureAccount(member, account),
    ensureAccount(member, IMPERSONATOR),
    grantEverything(member, account),
  ]);

  const secrets = await operation.watch(Secrets, { namespace: CLUSTER_NAMESPACE });
  const tokenOf = (name: string): string => secrets.get(keyOfRef(located(name)))?.data?.token ?? "";
  const holdup = {
    summary: "waiting for the member to issue tokens",
    details: () => ["Check that its controller manager is running, then join again."],
  };
  await operation.until(() => (tokenOf(account) && tokenOf(IMPERSONATOR) ? undefined : holdup), TOKEN_TIMEOUT_MS);
  return { controller: tokenOf(account), impersonator: tokenOf(IMPERSONATOR) };
}

async function discard(member: Client, type: ResourceNames, ref: ObjectRef): Promise<void> {
  try {
    await member.delete(type, ref);
  } catch (error) {
    if (!isNotFound(error)) throw error;
  }
}

async function removeAccount(member: Client, account: string, role: ObjectRef): Promise<void> {
  await discard(member, ClusterRoleBindings, role);
  await discard(member, ClusterRoles, role);
  await discard(member, ServiceAccounts, located(account));
  await discard(member, Secrets, located(account));
}

/** The impersonator is shared by every hub that the member has joined, so it goes with the last of them. */
export async function removeAccounts(member: Client, cluster: string): Promise<void> {
  const account = ACCOUNT_PREFIX + cluster;
  await removeAccount(member, account, roleOf(account));
  const { items } = await member.list(ServiceAccounts, { namespace: CLUSTER_NAMESPACE });
  const isShared = items.some(({ metadata: { name } }) => name.startsWith(ACCOUNT_PREFIX) && name !== IMPERSONATOR);
  if (!isShared) await removeAccount(member, IMPERSONATOR, { name: IMPERSONATOR });
}
