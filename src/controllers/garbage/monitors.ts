import type { KubeObject } from "../../api/object.ts";
import { qualifiedName, type ResourceType, splitApiVersion } from "../../api/resource-type.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import { type DiscoveredResource, discover, preferredVersions } from "../../client/discovery.ts";
import { sleep } from "../../environment/clock.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import { Informer } from "../../reconcile/informer.ts";

type AnyType = ResourceType<KubeObject>;
type Monitor = { readonly informer: Informer<KubeObject>; readonly lifetime: AbortController };

export type MonitorListener = {
  onChange(type: AnyType, current: KubeObject | undefined, previous: KubeObject | undefined): void;
  /** The object's resource is no longer watched. That does not show that the object is gone. */
  onLost(object: KubeObject): void;
};

/** Events are numerous, own nothing and expire by themselves. */
const IGNORED = ["events", "events.events.k8s.io"];
/** One resource that cannot be listed holds up the others for no longer than this. */
const LONGEST_SYNC_MS = 10_000;

function isCollectable({ type, verbs }: DiscoveredResource): boolean {
  return ["list", "watch", "delete"].every((verb) => verbs.includes(verb)) && !IGNORED.includes(qualifiedName(type));
}

function pathOf({ apiVersion, plural }: AnyType): string {
  return `${apiVersion}/${plural}`;
}

/** One watch for each resource that discovery lists. */
export class Monitors {
  readonly #context: ComponentContext;
  readonly #listener: MonitorListener;
  readonly #monitors = new Map<string, Monitor>();
  #typesByKind = new Map<string, AnyType>();

  constructor(context: ComponentContext, listener: MonitorListener) {
    this.#context = context;
    this.#listener = listener;
  }

  /** Any served version will do, since an object is the same in all of them. */
  typeOf({ apiVersion, kind }: OwnerReference): AnyType | undefined {
    return this.#typesByKind.get(`${splitApiVersion(apiVersion).group}/${kind}`);
  }

  /** Starts and stops watches to match discovery. Resolves with the group versions that did not answer. */
  async refresh(): Promise<string[]> {
    const { resources, failures } = await discover(this.#context.client);
    const served = preferredVersions(resources);
    this.#typesByKind = new Map(served.map(({ type }) => [`${type.group}/${type.kind}`, type]));
    const wanted = new Map(served.filter(isCollectable).map(({ type }) => [pathOf(type), type]));
    for (const [path, { informer, lifetime }] of this.#monitors) {
      if (wanted.has(path) || failures.has(informer.type.apiVersion)) continue;
      lifetime.abort();
      this.#monitors.delete(path);
      for (const object of informer.list()) this.#listener.onLost(object);
    }
    const added = [...wanted.values()].filter((type) => !this.#monitors.has(pathOf(type)));
    await this.#untilSynced(added.map((type) => this.#start(type)));
    return [...failures.keys()];
  }

  #start(type: AnyType): Informer<KubeObject> {
    const { informers, signal } = this.#context;
    const lifetime = childLifetime(signal);
    const informer = informers.started(type)
      ? informers.of(type)
      : new Informer(type, { ...this.#context, signal: lifetime.signal });
    informer.onChange((current, previous) => this.#listener.onChange(type, current, previous), lifetime.signal);
    this.#monitors.set(pathOf(type), { informer, lifetime });
    return informer;
  }

  async #untilSynced(informers: readonly Informer<KubeObject>[]): Promise<void> {
    const { clock, signal } = this.#context;
    const wait = childLifetime(signal);
    await Promise.race([
      Promise.all(informers.map(({ synced }) => synced)),
      sleep(clock, LONGEST_SYNC_MS, wait.signal),
    ]);
    wait.abort();
  }
}
