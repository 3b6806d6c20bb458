import { isBeingDeleted, type KubeObject, keyOf } from "../api/object.ts";
import type { Client } from "../client/client.ts";
import type { Action } from "./actions.ts";
import type { ComponentContext } from "./component.ts";
import { findOut, PATIENCE_MS } from "./doubt.ts";
import type { AnyInformer } from "./informers.ts";

export type WriteAction = Extract<Action, { resource: unknown }>;

/** Where the result of a write would be: under its name or, if the server chose that, among those with its labels. */
type Whereabouts = { readonly namespace?: string; readonly name?: string; readonly labelSelector?: string };

/** The writes of one plan, kept until the shared caches show them. */
export class OwnWrites {
  readonly #context: ComponentContext;
  readonly #done: { readonly action: WriteAction; readonly written: KubeObject }[] = [];
  /** A wave of like creations is looked for once. */
  readonly #doubtful = new Map<string, WriteAction>();

  constructor(context: ComponentContext) {
    this.#context = context;
  }

  done(action: WriteAction, written: KubeObject): void {
    this.#done.push({ action, written });
  }

  /** The write failed in a way that leaves open whether it happened. */
  doubtful(action: WriteAction): void {
    this.#doubtful.set(JSON.stringify([action.type, action.resource.kind, whereaboutsOf(action)]), action);
  }

  /** Resolves when the caches have caught up, or patience has run out. */
  async untilShown(): Promise<void> {
    const { informers } = this.#context;
    for (const action of this.#doubtful.values()) {
      if (informers.started(action.resource) && !(await this.#investigate(action))) break;
    }
    for (const { action, written } of this.#done) {
      const informer = informers.started(action.resource);
      if (informer === undefined) continue;
      const isShown = (): boolean => shows(informer, action, written);
      if (!isShown() && !(await informer.until(isShown, PATIENCE_MS))) return;
    }
  }

  /** Whatever the API holds now, the cache must show. Returns false if the API would not say. */
  async #investigate(action: WriteAction): Promise<boolean> {
    const found = await findOut(() => lookFor(action, this.#context.client), this.#context);
    if (found === undefined) return false;
    if (action.type !== "delete") {
      for (const object of found) this.done(action, object);
    } else if (found.every((live) => isGoneOrGoing(action.object, live))) {
      this.done(action, action.object);
    }
    return true;
  }
}

function whereaboutsOf(action: WriteAction): Whereabouts {
  if (action.type === "patch") return { namespace: action.target.namespace, name: action.target.name };
  const { namespace, name, labels = {} } = action.object.metadata;
  if (name) return { namespace, name };
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  return { namespace, labelSelector: pairs.join(",") };
}

async function lookFor(action: WriteAction, client: Client): Promise<readonly KubeObject[]> {
  const { namespace, name, labelSelector } = whereaboutsOf(action);
  if (name === undefined) return (await client.list(action.resource, { namespace, labelSelector })).items;
  const object = await client.find(action.resource, { namespace, name });
  return object ? [object] : [];
}

function isGoneOrGoing({ metadata }: KubeObject, namesake: KubeObject | undefined): boolean {
  return namesake?.metadata.uid !== metadata.uid || isBeingDeleted(namesake);
}

function shows(informer: AnyInformer, action: WriteAction, written: KubeObject): boolean {
  if (action.type === "delete") return isGoneOrGoing(written, informer.get(keyOf(written)));
  return informer.revision >= Number(written.metadata.resourceVersion);
}
