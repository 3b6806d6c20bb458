import type { KubeObject } from "../../api/object.ts";
import { qualifiedName, type ResourceType } from "../../api/resource-type.ts";
import { discover, preferredVersions } from "../../client/discovery.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import { Informer } from "../../reconcile/informer.ts";
import type { Census } from "./plan.ts";

type Listener = (resource: string, current: KubeObject | undefined, previous: KubeObject | undefined) => void;
type Watched = { readonly informer: Informer<KubeObject>; readonly lifetime: AbortController };

const SYNC_TIMEOUT_MS = 30_000;

/** Caches of the resources that quotas name. Any resource can be named, so each is watched only while one does. */
export class MeasuredResources {
  readonly #context: ComponentContext;
  readonly #listener: Listener;
  readonly #watched = new Map<string, Watched>();

  constructor(context: ComponentContext, listener: Listener) {
    this.#context = context;
    this.#listener = listener;
  }

  /** Leaves out the resources that are not being watched. */
  census(resources: readonly string[], namespace: string | undefined): Map<string, Census> {
    const counted = new Map<string, Census>();
    for (const resource of resources) {
      const informer = this.#watched.get(resource)?.informer;
      if (informer?.hasSynced) counted.set(resource, { type: informer.type, objects: informer.inNamespace(namespace) });
    }
    return counted;
  }

  /** Starts to watch those of these resources that the server has, and waits for their first lists. */
  async watch(resources: readonly string[]): Promise<void> {
    const served = preferredVersions((await discover(this.#context.client)).resources);
    const informers = served
      .filter(
        ({ type, verbs }) => type.namespaced && verbs.includes("watch") && resources.includes(qualifiedName(type)),
      )
      .map(({ type }) => this.#informerFor(type));
    await Promise.all(informers.map((informer) => informer.until(() => informer.hasSynced, SYNC_TIMEOUT_MS)));
  }

  keepOnly(isNeeded: (resource: string) => boolean): void {
    for (const [resource, { lifetime }] of this.#watched) {
      if (isNeeded(resource)) continue;
      lifetime.abort();
      this.#watched.delete(resource);
    }
  }

  #informerFor(type: ResourceType<KubeObject>): Informer<KubeObject> {
    const resource = qualifiedName(type);
    const existing = this.#watched.get(resource);
    if (existing) return existing.informer;
    const lifetime = childLifetime(this.#context.signal);
    const informer = new Informer(type, { ...this.#context, signal: lifetime.signal });
    informer.onChange((current, previous) => this.#listener(resource, current, previous));
    this.#watched.set(resource, { informer, lifetime });
    return informer;
  }
}
