import { isAlreadyExists, isConflict, isNotFound } from "../../api/errors.ts";
import { MANAGED_LABEL } from "../../api/fleet/names.ts";
import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { type ChangeListener, Informer, type InformerOptions } from "../../reconcile/informer.ts";
import { annotationOf, withMarks } from "../fields.ts";
import { findKind, kindKey } from "../kinds.ts";
import { CONFLICT_RESOLUTION, isManaged, NO_MARKS } from "../marks.ts";
import { withoutBookkeeping } from "../templates/content.ts";
import { type KindRef, referenceTo, templateKey } from "../templates/reference.ts";
import { retained } from "./retain.ts";

export type Copy = { readonly type: ResourceType<KubeObject>; readonly object: KubeObject };

type Watch = { readonly informer: Informer<KubeObject>; readonly lifetime: AbortController };
/** What the member made of a manifest. Its defaults and webhooks may differ from the hub's, and that is not drift. */
type Accepted = { readonly manifest: KubeObject; readonly result: KubeObject };

const SYNC_TIMEOUT_MS = 10_000;
const REMOVALS_REMEMBERED = 4096;

function isNewer(object: KubeObject, than: KubeObject): boolean {
  return Number(object.metadata.resourceVersion) > Number(than.metadata.resourceVersion);
}

/** The hub's copies in one member. Only managed objects are cached, and only of the kinds that have been sent there. */
export class Copies {
  readonly #options: InformerOptions;
  readonly #client: Client;
  readonly #onChange: ChangeListener<KubeObject>;
  readonly #watches = new Map<string, Watch>();
  readonly #lookups = new Map<string, Promise<ResourceType<KubeObject> | undefined>>();
  /** One entry for each copy that has been written, until it is removed. */
  readonly #accepted = new Map<string, Accepted>();
  /** The copies that were removed lately. A late watch still shows them, healthy, to a Work that brings them back. */
  readonly #removed = new BoundedMap<string, true>(REMOVALS_REMEMBERED);

  constructor(options: InformerOptions, onChange: ChangeListener<KubeObject>) {
    this.#options = options;
    this.#client = options.client;
    this.#onChange = onChange;
  }

  /** The copy as it is now, without changing it. */
  async find(manifest: KubeObject): Promise<Copy | undefined> {
    await this.#informerFor(manifest);
    return this.cached(manifest);
  }

  cached(manifest: KubeObject): Copy | undefined {
    const informer = this.#watches.get(kindKey(manifest))?.informer;
    const object = informer?.get(keyOf(manifest));
    return informer && object && { type: informer.type, object };
  }

  /** Whether the member had accepted this manifest, and its copy has been changed or deleted since. */
  hasDrifted(manifest: KubeObject): boolean {
    const accepted = this.#accepted.get(templateKey(referenceTo(manifest)));
    const informer = this.#watches.get(kindKey(manifest))?.informer;
    if (!accepted || !informer || !deepEqual(accepted.manifest, manifest)) return false;
    const cached = this.#latest(informer, accepted);
    return cached === undefined || !isSettled(manifest, cached, accepted);
  }

  /** Creates or corrects the copy. */
  async apply(manifest: KubeObject): Promise<Copy> {
    const informer = await this.#informerFor(manifest);
    if (!informer) throw new Error(`the member does not serve ${manifest.apiVersion} ${manifest.kind}`);
    const { type } = informer;
    const key = templateKey(referenceTo(manifest));
    const accepted = this.#accepted.get(key);
    const cached = accepted ? this.#latest(informer, accepted) : await this.#unwritten(informer, manifest);
    if (cached && isBeingDeleted(cached)) throw new Error("its earlier copy is still being deleted");
    if (cached && isSettled(manifest, cached, accepted)) return { type, object: cached };
    const object = await this.#write(type, manifest, cached);
    this.#accepted.set(key, { manifest, result: object });
    return { type, object };
  }

  /** Deletes the copy, or leaves it to the member without the hub's marks. Anything unmanaged is left alone. */
  async remove(manifest: KubeObject, how: "delete" | "preserve"): Promise<void> {
    const key = templateKey(referenceTo(manifest));
    this.#accepted.delete(key);
    this.#removed.set(key, true);
    const type = await this.#typeOf(manifest);
    // The cache may not show a copy that was made a moment ago.
    const copy = type && (await this.#client.find(type, manifest.metadata));
    if (!type || !copy || !isManaged(copy)) return;
    const { uid } = copy.metadata;
    try {
      if (how === "preserve") await this.#client.modify(type, copy.metadata, (each) => withMarks(each, NO_MARKS));
      else await this.#client.delete(type, copy.metadata, { propagationPolicy: "Background", preconditions: { uid } });
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }

  /** Stops watching the kinds that the member no longer serves. */
  forgetKinds(isServed: (kind: KindRef) => boolean): void {
    for (const [key, { informer, lifetime }] of this.#watches) {
      if (isServed(informer.type)) continue;
      lifetime.abort();
      this.#watches.delete(key);
      this.#lookups.delete(key);
    }
  }

  /** The cache, unless it has yet to show our own last write. */
  #latest(informer: Informer<KubeObject>, { result }: Accepted): KubeObject | undefined {
    const cached = informer.get(keyOf(result));
    if (cached) return isNewer(result, cached) ? result : cached;
    return informer.revision < Number(result.metadata.resourceVersion) ? result : undefined;
  }

  /** A copy that this process has not written, or not since it removed it. */
  async #unwritten(informer: Informer<KubeObject>, manifest: KubeObject): Promise<KubeObject | undefined> {
    const cached = informer.get(keyOf(manifest));
    if (cached === undefined || !this.#removed.get(templateKey(referenceTo(manifest)))) return cached;
    const current = await this.#client.find(informer.type, manifest.metadata);
    return current && isManaged(current) ? current : undefined;
  }

  async #write(type: ResourceType<KubeObject>, manifest: KubeObject, cached?: KubeObject): Promise<KubeObject> {
    if (cached === undefined) {
      try {
        return await this.#client.create(type, manifest);
      } catch (error) {
        if (!isAlreadyExists(error)) throw error;
      }
    }
    const mayAdopt = annotationOf(manifest, CONFLICT_RESOLUTION) === "overwrite";
    if (cached) {
      try {
        return await this.#client.update(type, retained(manifest, cached));
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
    }
    return this.#client.modify(type, manifest.metadata, (current) => {
      if (mayAdopt || isManaged(current)) return retained(manifest, current);
      throw new Error("it already exists there and is not managed by the hub; set conflictResolution: Overwrite");
    });
  }

  async #typeOf(kind: KindRef): Promise<ResourceType<KubeObject> | undefined> {
    const key = kindKey(kind);
    const lookup = this.#lookups.get(key) ?? findKind(this.#client, kind);
    this.#lookups.set(key, lookup);
    let type: ResourceType<KubeObject> | undefined;
    try {
      type = await lookup;
      return type;
    } finally {
      if (type === undefined) this.#lookups.delete(key);
    }
  }

  async #informerFor(kind: KindRef): Promise<Informer<KubeObject> | undefined> {
    const type = await this.#typeOf(kind);
    if (type === undefined) return undefined;
    const { informer } = this.#watches.get(kindKey(kind)) ?? this.#watch(type);
    if (await informer.until(() => informer.hasSynced, SYNC_TIMEOUT_MS)) return informer;
    throw new Error(`cannot list ${type.plural} in the member`);
  }

  #watch(type: ResourceType<KubeObject>): Watch {
    const lifetime = childLifetime(this.#options.signal);
    const query = { labelSelector: `${MANAGED_LABEL}=true` };
    const watch = { informer: new Informer(type, { ...this.#options, query, signal: lifetime.signal }), lifetime };
    watch.informer.onChange(this.#onChange);
    this.#watches.set(kindKey(type), watch);
    return watch;
  }
}

function isSettled(manifest: KubeObject, copy: KubeObject, accepted: Accepted | undefined): boolean {
  if (deepEqual(retained(manifest, copy), copy)) return true;
  if (accepted === undefined || !deepEqual(accepted.manifest, manifest)) return false;
  return deepEqual(withoutBookkeeping(accepted.result), withoutBookkeeping(copy));
}
