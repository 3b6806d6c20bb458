import { isNotFound } from "../api/errors.ts";
import type { Client } from "../client/client.ts";
import { discoverVersion } from "../client/discovery.ts";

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
