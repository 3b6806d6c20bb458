import { isNotFound } from "../../api/errors.ts";
import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { Pods } from "../../api/types/core-v1.ts";
import type { Client, Page } from "../../client/client.ts";
import { type DiscoveredResource, discover, preferredVersions } from "../../client/discovery.ts";
import { messageOf } from "../../environment/errors.ts";

export type Remainder = Page<KubeObject> & { readonly type: ResourceType<KubeObject> };

/** What one attempt to empty a namespace left behind. */
export type Sweep = {
  readonly remaining: readonly Remainder[];
  readonly discoveryFailures: readonly string[];
  readonly deletionFailures: readonly string[];
};

const IN_BACKGROUND = { propagationPolicy: "Background" };

export function isClean({ remaining, discoveryFailures, deletionFailures }: Sweep): boolean {
  return remaining.length + discoveryFailures.length + deletionFailures.length === 0;
}

/** Deletes all that a namespace holds. Pods go first, so that none outlives the policies that confine it. */
export async function sweep(client: Client, namespace: string): Promise<Sweep> {
  const discovery = await discover(client);
  const resources = preferredVersions(discovery.resources).filter(
    ({ type, verbs }) => type.namespaced && verbs.includes("list") && verbs.includes("delete"),
  );
  const pods = resources.filter(({ type }) => type.group === Pods.group && type.plural === Pods.plural);
  const remaining: Remainder[] = [];
  const deletionFailures: string[] = [];

  async function sweepOne(resource: DiscoveredResource): Promise<void> {
    try {
      const left = await empty(client, resource, namespace);
      if (left.items.length > 0) remaining.push({ ...left, type: resource.type });
    } catch (error) {
      // A resource that has gone since discovery holds nothing.
      if (!isNotFound(error)) deletionFailures.push(messageOf(error));
    }
  }

  // The last round catches an object that was admitted just before the namespace began to terminate.
  for (const round of [pods, resources, resources]) {
    await Promise.all(round.map(sweepOne));
    if (remaining.length + deletionFailures.length > 0) break;
  }
  const discoveryFailures = [...discovery.failures].map(([apiVersion, why]) => `${apiVersion}: ${why}`);
  return { remaining, discoveryFailures, deletionFailures };
}

/** Resolves with the objects that are still there. */
async function empty(
  client: Client,
  { type, verbs }: DiscoveredResource,
  namespace: string,
): Promise<Page<KubeObject>> {
  const found = await client.list(type, { namespace });
  if (found.items.every(isBeingDeleted)) return found;
  if (verbs.includes("deletecollection")) {
    await client.deleteAll(type, { namespace }, IN_BACKGROUND);
  } else {
    for (const { metadata } of found.items) {
      await client.delete(type, metadata, IN_BACKGROUND).catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
    }
  }
  return client.list(type, { namespace });
}
