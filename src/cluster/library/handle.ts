import { fileURLToPath } from "node:url";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { administrator } from "../../apiserver/identity.ts";
import { Client } from "../../client/client.ts";
import { applyManifests, checkManifests } from "../../operations/apply.ts";
import { type Manifest, manifestsOf, parseManifests, readManifests } from "../../operations/manifests.ts";
import type { LaunchedCluster } from "../launch.ts";
import { bindClock, settle } from "./time.ts";
import { libraryTransport } from "./transport.ts";
import { type WaitForOptions, waitUntil } from "./wait-for.ts";

/** YAML or JSON text, the path of a file or directory (any text of one line that does not start with `{`), or objects. */
export type Manifests = string | URL | object | readonly object[];

/** What a cluster, a hub and a fleet's member all offer. A reference without a namespace means `default`. */
export type ApiHandle = {
  readonly kubeconfigPath: string;
  /** An administrator's client, which calls straight into the server. */
  readonly client: Client;
  /** Applies server-side, namespaces and definitions first, and resolves with the objects as stored. */
  apply(manifests: Manifests): Promise<KubeObject[]>;
  /** Resolves with the object once it exists and the condition holds. A time-out says what it last saw. */
  waitFor<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    condition?: (object: T) => unknown,
    options?: WaitForOptions,
  ): Promise<T>;
  waitForDeletion(type: ResourceType<KubeObject>, ref: ObjectRef, options?: WaitForOptions): Promise<void>;
};

async function manifestsIn(input: Manifests): Promise<Manifest[]> {
  if (input instanceof URL) return readManifests(fileURLToPath(input));
  if (typeof input === "string")
    return /\n|^\s*\{|^$/.test(input) ? parseManifests(input, "the text") : readManifests(input);
  const objects: readonly unknown[] = Array.isArray(input) ? input : [input];
  return objects.flatMap((object, index) => manifestsOf(object, `object ${index + 1}`));
}

function placed({ namespaced }: ResourceType<unknown>, { namespace = "default", name }: ObjectRef): ObjectRef {
  return namespaced ? { namespace, name } : { name };
}

export function apiHandleOf(cluster: LaunchedCluster): ApiHandle {
  const transport = cluster.server.transportFor(administrator("admin"), "flotilla");
  const client = new Client(libraryTransport(transport, cluster.signal), "default");
  bindClock(client, cluster.clock);
  return {
    kubeconfigPath: cluster.kubeconfigPath,
    client,
    async apply(input) {
      const manifests = await manifestsIn(input);
      await checkManifests(client, manifests);
      const applied = await applyManifests(client, manifests);
      await settle(cluster.clock);
      return applied;
    },
    async waitFor<T extends KubeObject>(
      type: ResourceType<T>,
      ref: ObjectRef,
      condition?: (object: T) => unknown,
      options?: WaitForOptions,
    ) {
      const isDone = (object: T | undefined): unknown => object && (condition === undefined || condition(object));
      const goal = condition ? `to satisfy ${condition}` : "to exist";
      const object = await waitUntil(cluster, client, { ...options, type, ref: placed(type, ref), isDone, goal });
      if (object === undefined) throw new TypeError("a wait for an object ended without one");
      return object;
    },
    async waitForDeletion(type, ref, options) {
      const isDone = (object: KubeObject | undefined): boolean => object === undefined;
      await waitUntil(cluster, client, { ...options, type, ref: placed(type, ref), isDone, goal: "to be gone" });
    },
  };
}
