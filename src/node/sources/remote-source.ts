import { type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { type Node, Nodes, type Pod, Pods, type Service, Services } from "../../api/types/core-v1.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { type ChangeListener, Informer, type InformerOptions } from "../../reconcile/informer.ts";
import type { NodeName } from "../../rules/node-name.ts";
import type { ClusterSource, Followed } from "./cluster-source.ts";

type Watched = {
  readonly informer: Pick<Informer<KubeObject>, "get" | "hasSynced" | "until">;
  readonly lifetime: AbortController;
  readonly followers: Set<() => void>;
};

const SYNC_TIMEOUT_MS = 5000;

/** Serves an agent on another machine. A node may read only what its pods use, so each object has a watch of its own. */
export class RemoteSource implements ClusterSource {
  readonly #name: NodeName;
  readonly #options: Omit<InformerOptions, "query">;
  readonly #watched = new Map<string, Watched>();
  #services: Informer<Service> | undefined;

  constructor(name: NodeName, options: Omit<InformerOptions, "query">) {
    this.#name = name;
    this.#options = options;
  }

  watchPods(listener: ChangeListener<Pod>, signal: AbortSignal): Promise<void> {
    const query = { fieldSelector: `spec.nodeName=${this.#name}` };
    const informer = new Informer(Pods, { ...this.#options, signal, query });
    informer.onChange(listener);
    return informer.synced;
  }

  watchNode(listener: (node: Node | undefined) => void, signal: AbortSignal): void {
    const query = { fieldSelector: `metadata.name=${this.#name}` };
    new Informer(Nodes, { ...this.#options, signal, query }).onChange(listener);
  }

  follow<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef, onChange: () => void): Followed<T> {
    const key = `${type.plural}/${keyOfRef(ref)}`;
    const watched = this.#watched.get(key) ?? this.#watch(type, ref);
    const { informer, lifetime, followers } = watched;
    this.#watched.set(key, watched);
    followers.add(onChange);
    return {
      current: async () => {
        await untilSynced(informer, `${type.kind} "${ref.name}"`);
        const object = informer.get(keyOfRef(ref));
        return type.is(object) ? object : undefined;
      },
      release: () => {
        if (!followers.delete(onChange) || followers.size > 0) return;
        lifetime.abort();
        this.#watched.delete(key);
      },
    };
  }

  #watch<T extends KubeObject>(type: ResourceType<T>, { namespace, name }: ObjectRef): Watched {
    const lifetime = childLifetime(this.#options.signal);
    const query = { namespace, fieldSelector: `metadata.name=${name}` };
    const informer = new Informer(type, { ...this.#options, signal: lifetime.signal, query });
    const followers = new Set<() => void>();
    informer.onChange(() => {
      for (const notify of followers) notify();
    });
    return { informer, lifetime, followers };
  }

  async services(mustBeComplete: boolean): Promise<Informer<Service>> {
    this.#services ??= new Informer(Services, this.#options);
    if (mustBeComplete) await untilSynced(this.#services, "Services");
    return this.#services;
  }
}

async function untilSynced(informer: Pick<Watched["informer"], "hasSynced" | "until">, what: string): Promise<void> {
  const hasSynced = await informer.until(() => informer.hasSynced, SYNC_TIMEOUT_MS);
  if (!hasSynced) throw new Error(`timed out reading ${what} from the API server`);
}
