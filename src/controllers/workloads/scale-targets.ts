import { isConflict, isNotFound } from "../../api/errors.ts";
import { type ResourceNames, splitApiVersion } from "../../api/resource-type.ts";
import { type Scale, Scales } from "../../api/types/autoscaling-v1.ts";
import type { Client } from "../../client/client.ts";
import { discover, discoverVersion } from "../../client/discovery.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";

export type TargetRef = { readonly apiVersion?: string; readonly kind: string; readonly name: string };

const KINDS_REMEMBERED = 256;
const WRITE_ATTEMPTS = 5;

/** Reads and writes the scale subresource of any kind, custom ones included. */
export class ScaleTargets {
  readonly #client: Client;
  readonly #resources = new BoundedMap<string, ResourceNames>(KINDS_REMEMBERED);

  constructor(client: Client) {
    this.#client = client;
  }

  async read(namespace: string | undefined, target: TargetRef): Promise<Scale> {
    const call = { verb: "get", subresource: "scale" } as const;
    try {
      const resource = await this.resourceOf(target);
      const scale = await this.#client.subresource(resource, { namespace, name: target.name }, Scales, call);
      if (scale === undefined) throw new Error(`${target.kind} "${target.name}" did not answer with a Scale`);
      return scale;
    } catch (error) {
      // The kind itself may have been removed, or have moved to another version.
      if (isNotFound(error)) this.#resources.delete(kindKey(target));
      throw error;
    }
  }

  /** Conflicts if someone else has changed the count since `seen` was read. Other changes to the target do not matter. */
  async write(target: TargetRef, seen: Scale, replicas: number): Promise<void> {
    const resource = await this.resourceOf(target);
    let scale = seen;
    for (let attempt = 1; ; attempt++) {
      try {
        const call = { verb: "update", subresource: "scale", body: { ...scale, spec: { replicas } } } as const;
        await this.#client.subresource(resource, scale.metadata, Scales, call);
        return;
      } catch (error) {
        if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
        scale = await this.read(seen.metadata.namespace, target);
        if (scale.spec.replicas !== seen.spec.replicas) throw error;
      }
    }
  }

  async resourceOf(target: TargetRef): Promise<ResourceNames> {
    const resource = this.#resources.get(kindKey(target)) ?? (await this.#discover(target));
    this.#resources.set(kindKey(target), resource);
    return resource;
  }

  /** Old manifests name versions that are no longer served. Any version of the same group will do. */
  async #discover({ apiVersion = "", kind }: TargetRef): Promise<ResourceNames> {
    const { group } = splitApiVersion(apiVersion);
    const served = await discoverVersion(this.#client, apiVersion || "v1").catch(async (error: unknown) => {
      if (!isNotFound(error)) throw error;
      return (await discover(this.#client)).resources;
    });
    const found = served.find(({ type }) => type.group === group && type.kind === kind);
    if (found === undefined) throw new Error(`no matches for kind "${kind}" in group "${group}"`);
    return found.type;
  }
}

function kindKey({ apiVersion, kind }: TargetRef): string {
  return `${apiVersion} ${kind}`;
}
