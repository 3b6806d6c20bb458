import { isNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { Client } from "../client/client.ts";
import { discoverVersion } from "../client/discovery.ts";
import type { KindRef } from "./templates/reference.ts";

export function kindKey({ apiVersion, kind }: KindRef): string {
  return `${apiVersion} ${kind}`;
}

/** Asks a server how it serves a kind. Undefined if it does not, or if the kind cannot be watched. */
export async function findKind(client: Client, ref: KindRef): Promise<ResourceType<KubeObject> | undefined> {
  try {
    const resources = await discoverVersion(client, ref.apiVersion);
    return resources.find(({ type, verbs }) => type.kind === ref.kind && verbs.includes("watch"))?.type;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}
