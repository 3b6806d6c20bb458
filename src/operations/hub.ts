import { isNotFound } from "../api/errors.ts";
import { Clusters } from "../api/fleet/cluster.ts";
import { resourcePath } from "../api/request.ts";
import { Client } from "../client/client.ts";
import { discoverVersion } from "../client/discovery.ts";
import { wireTransport } from "../client/wire.ts";

/** Whether this is the hub of a fleet, ours or Karmada's: a server that keeps member clusters and runs no pods. */
export async function isHub(client: Client): Promise<boolean> {
  try {
    const resources = await discoverVersion(client, "cluster.karmada.io/v1alpha1");
    return resources.some(({ type }) => type.kind === "Cluster");
  } catch (error) {
    if (isNotFound(error)) return false;
    throw error;
  }
}

/** Reaches a member through the hub's cluster proxy, as the same user. */
export function memberClient(hub: Client, name: string): Client {
  const proxy = resourcePath({ resource: Clusters, name, subresource: "proxy" });
  return new Client(wireTransport((request) => hub.raw({ ...request, path: proxy + request.path })));
}
