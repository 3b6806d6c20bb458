import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { Namespaces } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { isHub } from "../hub.ts";
import { someOf } from "../wording.ts";

const NAMES_SHOWN = 10;

export async function requireHub(client: Client): Promise<void> {
  if (await isHub(client)) return;
  throw new UserError("This cluster is not the hub of a fleet. Pass the hub's --kubeconfig or --context.");
}

export async function requireCluster(hub: Client, name: string): Promise<Cluster> {
  const cluster = await hub.find(Clusters, { name });
  if (cluster) return cluster;
  await requireHub(hub);
  const names = (await hub.list(Clusters)).items.map(({ metadata }) => metadata.name);
  throw new UserError(`Cluster "${name}" not found. The fleet has: ${someOf(names, NAMES_SHOWN) || "no clusters"}.`);
}

/** What tells one cluster from another, whatever it is called and wherever it listens. */
export async function clusterIdOf(client: Client): Promise<string | undefined> {
  return (await client.get(Namespaces, { name: "kube-system" })).metadata.uid;
}
