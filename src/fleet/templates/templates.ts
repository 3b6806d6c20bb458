import type { TemplateRef } from "../../api/fleet/work.ts";
import { type KubeObject, keyOfRef } from "../../api/object.ts";
import { qualifiedName, type ResourceType } from "../../api/resource-type.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import { type ChangeListener, Informer } from "../../reconcile/informer.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { findKind, kindKey } from "../kinds.ts";
import { isTemplateKind, type KindRef, templateOfKey } from "./reference.ts";

type Watch = { readonly informer: Informer<KubeObject>; readonly lifetime: AbortController };

/** The hub's objects of every kind that a policy or a binding has named, custom kinds included. */
export class Templates {
  readonly #context: ComponentContext;
  readonly #wanted = new Set<string>();
  readonly #watches = new Map<string, Watch>();
  readonly #listeners: ChangeListener<KubeObject>[] = [];
  readonly #lookups: WorkQueue;

  constructor(context: ComponentContext) {
    this.#context = context;
    this.#lookups = new WorkQueue({ ...context, workers: 4 });
    context.informers.of(CustomResourceDefinitions).onChange((current, previous) => {
      const kind = (current ?? previous)?.spec.names.kind;
      for (const key of this.#wanted) if (templateOfKey(key).kind === kind) this.#lookups.add(key);
    }, context.signal);
  }

  /** Every object of a kind is reported as new when that kind is first watched. Call this before `run`. */
  onChange(listener: ChangeListener<KubeObject>): void {
    this.#listeners.push(listener);
  }

  /** Starts to watch the kind, now or as soon as the hub serves it. */
  watch(kind: KindRef): void {
    const key = kindKey(kind);
    if (this.#wanted.has(key) || !isTemplateKind(kind)) return;
    this.#wanted.add(key);
    this.#lookups.add(key);
  }

  /** Undefined also while the kind is not cached yet, so this never proves that a template is gone. */
  get(ref: TemplateRef): KubeObject | undefined {
    return this.#informerOf(ref)?.get(keyOfRef(ref));
  }

  typeOf(kind: KindRef): ResourceType<KubeObject> | undefined {
    return this.#informerOf(kind)?.type;
  }

  /** Without a namespace, all of the kind. */
  list(kind: KindRef, namespace: string | undefined): KubeObject[] {
    const informer = this.#informerOf(kind);
    return (namespace ? informer?.inNamespace(namespace) : informer?.list()) ?? [];
  }

  run(): Promise<void> {
    return this.#lookups.run(async (key) => {
      try {
        const type = await findKind(this.#context.client, templateOfKey(key));
        this.#follow(key, type);
        // An aggregated API can appear without a definition to announce it.
        if (type) this.#lookups.succeeded(key);
        else this.#lookups.retry(key);
      } catch (error) {
        this.#context.log.debug("cannot look up a kind", { kind: key, error: messageOf(error) });
        this.#lookups.retry(key);
      }
    });
  }

  #informerOf(kind: KindRef): Informer<KubeObject> | undefined {
    this.watch(kind);
    return this.#watches.get(kindKey(kind))?.informer;
  }

  #follow(key: string, type: ResourceType<KubeObject> | undefined): void {
    const existing = this.#watches.get(key);
    if (type && existing && qualifiedName(existing.informer.type) === qualifiedName(type)) return;
    existing?.lifetime.abort();
    this.#watches.delete(key);
    if (type === undefined) return;

    const { informers, signal } = this.#context;
    const lifetime = childLifetime(signal);
    const mayGoAway = informers.of(CustomResourceDefinitions).get(qualifiedName(type)) !== undefined;
    const informer = mayGoAway ? new Informer(type, { ...this.#context, signal: lifetime.signal }) : informers.of(type);
    this.#watches.set(key, { informer, lifetime });
    for (const listener of this.#listeners) informer.onChange(listener, lifetime.signal);
  }
}
