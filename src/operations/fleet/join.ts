import { type Cluster, type ClusterSpec, Clusters } from "../../api/fleet/cluster.ts";
import { CLUSTER_NAMESPACE, IMPERSONATOR } from "../../api/fleet/names.ts";
import { isBeingDeleted, withMetadata } from "../../api/object.ts";
import { Namespaces, Secrets } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { Operation } from "../operation.ts";
import type { OperationOptions } from "../options.ts";
import { ensure, mintAccounts } from "./accounts.ts";
import { clusterIdOf, requireHub } from "./members.ts";

export type JoinOptions = OperationOptions &
  Pick<ClusterSpec, "provider" | "region" | "zones"> & {
    readonly name: string;
    /** Where the hub reaches the member. */
    readonly apiEndpoint: string;
    /** The PEM of the member's certificate authority. */
    readonly caBundle?: string;
    readonly insecureSkipVerify?: boolean;
    readonly labels?: Readonly<Record<string, string>>;
    readonly dryRun?: boolean;
  };

export type JoinResult = { readonly cluster: string; readonly apiEndpoint: string; readonly wasMember: boolean };

function credentialsOf(name: string): Required<Pick<ClusterSpec, "secretRef" | "impersonatorSecretRef">> {
  return {
    secretRef: { namespace: CLUSTER_NAMESPACE, name },
    impersonatorSecretRef: { namespace: CLUSTER_NAMESPACE, name: `${name}-impersonator` },
  };
}

/** Refuses a join that would take something of another cluster's. Returns this one's Cluster, if it has one. */
function findOwnEntry(clusters: readonly Cluster[], name: string, id: string | undefined): Cluster | undefined {
  const secretsOf = (cluster: string): string[] => Object.values(credentialsOf(cluster)).map((secret) => secret.name);
  for (const { metadata, spec } of clusters.filter((cluster) => cluster.metadata.name !== name)) {
    if (spec.id === id) throw new UserError(`This cluster has already joined the fleet as "${metadata.name}".`);
    if (secretsOf(metadata.name).some((secret) => secretsOf(name).includes(secret))) {
      throw new UserError(`"${name}" would share a Secret with the cluster "${metadata.name}". Choose another name.`);
    }
  }
  const own = clusters.find(({ metadata }) => metadata.name === name);
  if (own?.spec.id && own.spec.id !== id) {
    throw new UserError(`Another cluster has joined as "${name}". Unjoin it, or choose another name.`);
  }
  if (own && isBeingDeleted(own)) throw new UserError(`"${name}" is still leaving the fleet. Join when it has gone.`);
  return own;
}

/** A second join changes only what it states, so taints and labels that were added since are kept. */
function register(hub: Client, id: string | undefined, isKnown: boolean, options: JoinOptions): Promise<Cluster> {
  const { name, labels, apiEndpoint, provider, region, zones, dryRun } = options;
  const given = Object.entries({ id, provider, region, zones }).filter(([, value]) => value !== undefined);
  const spec: ClusterSpec = {
    syncMode: "Push",
    apiEndpoint,
    insecureSkipTLSVerification: options.insecureSkipVerify ?? false,
    ...credentialsOf(name),
    ...Object.fromEntries(given),
  };
  const cluster = { metadata: labels ? { name, labels } : { name }, spec };
  if (!isKnown) return hub.create(Clusters, cluster, { dryRun });
  return hub.patch(Clusters, { name }, { type: "merge", body: cluster }, { dryRun });
}

/** An owner left by an earlier Cluster of this name would have the Secret collected, so it is dropped. */
async function storeSecret(hub: Client, name: string, data: Record<string, string>): Promise<void> {
  const metadata = { namespace: CLUSTER_NAMESPACE, name };
  if ((await hub.find(Secrets, metadata)) === undefined) await hub.create(Secrets, { metadata, data });
  else await hub.modify(Secrets, metadata, (secret) => withMetadata({ ...secret, data }, { ownerReferences: [] }));
}

/**
 * Makes a cluster a member. The hub gets tokens for accounts of its own, never the credentials of `member`.
 * It is safe to run again, which finishes an interrupted join or records a new address.
 */
export async function joinCluster(hub: Client, member: Client, options: JoinOptions): Promise<JoinResult> {
  const { name, apiEndpoint, caBundle } = options;
  if (IMPERSONATOR === `karmada-${name}`) throw new UserError(`The name "${name}" is reserved. Choose another.`);
  await requireHub(hub);
  const [id, hubId, clusters] = await Promise.all([clusterIdOf(member), clusterIdOf(hub), hub.list(Clusters)]);
  if (id === hubId) throw new UserError("That is the hub itself. Pass the member's kubeconfig or context.");
  const wasMember = findOwnEntry(clusters.items, name, id) !== undefined;
  // The hub has its say before anything is made in the member.
  await register(hub, id, wasMember, { ...options, dryRun: true });
  const result = { cluster: name, apiEndpoint, wasMember };
  if (options.dryRun) return result;

  const tokens = await Operation.run(member, options, (operation) => mintAccounts(operation, name));
  const { secretRef, impersonatorSecretRef } = credentialsOf(name);
  const trust: Record<string, string> = caBundle ? { caBundle: Buffer.from(caBundle).toString("base64") } : {};
  await ensure(hub, Namespaces, { metadata: { name: CLUSTER_NAMESPACE }, spec: {} });
  await Promise.all([
    storeSecret(hub, secretRef.name, { token: tokens.controller, ...trust }),
    storeSecret(hub, impersonatorSecretRef.name, { token: tokens.impersonator }),
  ]);

  const { apiVersion, kind, metadata } = await register(hub, id, wasMember, options);
  const body = { metadata: { ownerReferences: [{ apiVersion, kind, name, uid: metadata.uid, controller: true }] } };
  await Promise.all([secretRef, impersonatorSecretRef].map((ref) => hub.patch(Secrets, ref, { type: "merge", body })));
  return result;
}
