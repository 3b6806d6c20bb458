import { containsIp, isLoopback, joinHostPort, parseCidr, parseIp } from "../api/ip.ts";
import { formatTime } from "../api/time.ts";
import { ConfigMaps, Nodes, Secrets } from "../api/types/core-v1.ts";
import { EndpointSlices } from "../api/types/discovery-v1.ts";
import { ClusterRoleBindings, ClusterRoles, RoleBindings, Roles, type Subject } from "../api/types/rbac-v1.ts";
import type { Client } from "../client/client.ts";
import {
  certificatesIn,
  formatJoinToken,
  type JoinToken,
  newJoinToken,
  PUBLISHED_CA,
  PUBLISHED_CA_KEY,
} from "../pki/join-token.ts";
import { BOOTSTRAP_TOKEN_NAMESPACE, BOOTSTRAP_TOKEN_TYPE } from "../pki/token-secrets.ts";

export type TokenRequest = {
  /** The authority of the API server's certificate. The default is the one that pods are given. */
  readonly caCertificate?: string;
  /** Without it, the token never expires. */
  readonly expiresAtMs?: number;
  readonly description?: string;
  readonly dryRun?: boolean;
};

export type CreatedToken = {
  readonly token: string;
  /** Deleting this Secret in kube-system revokes the token. */
  readonly secretName: string;
  readonly expires?: string;
  /** Where other machines reach the API. Absent if it listens only within its own. */
  readonly server?: string;
};

type WriteMode = { readonly dryRun?: boolean };

const CSR_ROLES = "system:certificates.k8s.io:certificatesigningrequests";
/** Kubernetes' standard roles, none of which is bound until a cluster is opened to nodes. */
const BINDINGS = [
  { name: "flotilla:request-certificates", role: "system:node-bootstrapper", group: "system:bootstrappers" },
  { name: "flotilla:approve-new-nodes", role: `${CSR_ROLES}:nodeclient`, group: "system:bootstrappers" },
  { name: "flotilla:approve-renewals", role: `${CSR_ROLES}:selfnodeclient`, group: "system:nodes" },
  // The agent is its own Service proxy and name server, and routes to the other nodes.
  { name: "flotilla:node-network", role: "system:node-proxier", group: "system:nodes" },
];

function groupNamed(name: string): Subject {
  return { apiGroup: Roles.group, kind: "Group", name };
}

async function admitNodes(client: Client, caCertificate: string, mode: WriteMode): Promise<void> {
  const how = { ...mode, fieldManager: "flotilla", force: true };
  const data = { [PUBLISHED_CA_KEY]: certificatesIn(caCertificate) };
  const rules = [{ apiGroups: [""], resources: ["configmaps"], resourceNames: [PUBLISHED_CA.name], verbs: ["get"] }];
  const toAnyone = {
    roleRef: { apiGroup: Roles.group, kind: Roles.kind, name: PUBLISHED_CA.name },
    subjects: [groupNamed("system:unauthenticated")],
  };
  await client.apply(Roles, { metadata: PUBLISHED_CA, rules }, how);
  await Promise.all([
    client.apply(ConfigMaps, { metadata: PUBLISHED_CA, data }, how),
    client.apply(RoleBindings, { metadata: PUBLISHED_CA, ...toAnyone }, how),
    ...BINDINGS.map(({ name, role, group }) => {
      const roleRef = { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: role };
      return client.apply(ClusterRoleBindings, { metadata: { name }, roleRef, subjects: [groupNamed(group)] }, how);
    }),
  ]);
}

async function authorityOfPods(client: Client): Promise<string> {
  const { data } = await client.get(ConfigMaps, { namespace: BOOTSTRAP_TOKEN_NAMESPACE, name: "kube-root-ca.crt" });
  return data?.["ca.crt"] ?? "";
}

/** The address behind the `kubernetes` Service, unless that is loopback or a pod bridge. */
async function publicServer(client: Client): Promise<string | undefined> {
  const slice = await client.find(EndpointSlices, { namespace: "default", name: "kubernetes" });
  const [address = ""] = slice?.endpoints?.[0]?.addresses ?? [];
  const [ip, port] = [parseIp(address), slice?.ports?.[0]?.port];
  if (ip === undefined || port === undefined || isLoopback(ip)) return undefined;
  const podRanges = (await client.list(Nodes)).items.flatMap(({ spec }) => parseCidr(spec.podCIDR ?? "") ?? []);
  return podRanges.some((range) => containsIp(range, ip)) ? undefined : `https://${joinHostPort(address, port)}`;
}

function secretFields({ id, secret }: JoinToken, expiration?: string, description?: string): Record<string, string> {
  return {
    "token-id": id,
    "token-secret": secret,
    "usage-bootstrap-authentication": "true",
    ...(expiration ? { expiration } : {}),
    ...(description ? { description } : {}),
  };
}

/** Makes a token with which any number of machines can join until it expires. */
export async function createJoinToken(client: Client, request: TokenRequest): Promise<CreatedToken> {
  const mode = { dryRun: request.dryRun };
  const caCertificate = request.caCertificate ?? (await authorityOfPods(client));
  const token = newJoinToken(caCertificate);
  const expires = request.expiresAtMs === undefined ? undefined : formatTime(request.expiresAtMs);
  const metadata = { namespace: BOOTSTRAP_TOKEN_NAMESPACE, name: `bootstrap-token-${token.id}` };
  const stringData = secretFields(token, expires, request.description);
  const [server] = await Promise.all([publicServer(client), admitNodes(client, caCertificate, mode)]);
  await client.create(Secrets, { metadata, type: BOOTSTRAP_TOKEN_TYPE, stringData }, mode);
  return { token: formatJoinToken(token), secretName: metadata.name, expires, server };
}
