import { type KubeObject, keyOf, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { Nodes, type Pod, Pods, Services } from "../../api/types/core-v1.ts";
import { onAbort } from "../../environment/lifetime.ts";
import type { Index } from "../../reconcile/indexes.ts";
import type { ChangeListener } from "../../reconcile/informer.ts";
import type { Informers } from "../../reconcile/informers.ts";
import type { NodeName } from "../../rules/node-name.ts";
import type { ClusterSource, Followed } from "./cluster-source.ts";

/**
 * Serves the agents in the API server's process from its shared informers. Each change goes to the one agent that it
 * concerns, so its cost does not grow with the number of nodes.
 */
export class SharedSources {
  readonly #informers: Informers;
  readonly #podsByNode: Index<Pod>;
  readonly #signal: AbortSignal;
  readonly #podListeners = new Map<string, ChangeListener<Pod>>();
  /** By resource, then by key. */
  readonly #followers = new Map<string, Map<string, Set<() => void>>>();

  constructor(informers: Informers, podsByNode: Index<Pod>, signal: AbortSignal) {
    this.#informers = informers;
    this.#podsByNode = podsByNode;
    this.#signal = signal;
    informers.of(Pods).onChange((current, previous) => {
      this.#podListeners.get((current ?? previous)?.spec.nodeName ?? "")?.(current, previous);
    }, signal);
  }

  forNode(name: NodeName): ClusterSource {
    return {
      watchPods: async (listener, signal) => {
        await this.#informers.of(Pods).synced;
        this.#podListeners.set(name, listener);
        onAbort(signal, () => this.#podListeners.delete(name));
        for (const pod of this.#podsByNode.get(name)) listener(pod, undefined);
      },
      watchNode: (listener, signal) => {
        const followed = this.#follow(Nodes, { name }, () => listener(this.#informers.of(Nodes).get(name)));
        onAbort(signal, followed.release);
      },
      follow: (type, ref, onChange) => this.#follow(type, ref, onChange),
      services: async () => {
        const informer = this.#informers.of(Services);
        await informer.synced;
        return informer;
      },
    };
  }

  #follow<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef, onChange: () => void): Followed<T> {
    const informer = this.#informers.of(type);
    const byKey = this.#followersOf(type);
    const key = keyOfRef(ref);
    const followers = byKey.get(key) ?? new Set();
    byKey.set(key, followers.add(onChange));
    return {
      current: () => informer.synced.then(() => informer.get(key)),
      release: () => {
        if (followers.delete(onChange) && followers.size === 0) byKey.delete(key);
      },
    };
  }

  #followersOf<T extends KubeObject>(type: ResourceType<T>): Map<string, Set<() => void>> {
    const existing = this.#followers.get(type.plural);
    if (existing) return existing;
    const byKey = new Map<string, Set<() => void>>();
    this.#followers.set(type.plural, byKey);
    this.#informers.of(type).onChange((current, previous) => {
      const object = current ?? previous;
      for (const notify of (object && byKey.get(keyOf(object))) ?? []) notify();
    }, this.#signal);
    return byKey;
  }
}
