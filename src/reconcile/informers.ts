import type { KubeObject } from "../api/object.ts";
import type { ResourceNames, ResourceType } from "../api/resource-type.ts";
import { Informer, type InformerOptions } from "./informer.ts";

/** The part of an informer that does not depend on its kind. */
export type AnyInformer = Pick<Informer<KubeObject>, "type" | "synced" | "revision" | "get" | "until">;

function nameOf({ group, version, plural }: ResourceNames): string {
  return `${group}/${version}/${plural}`;
}

function informs<T extends KubeObject>(candidate: unknown, type: ResourceType<T>): candidate is Informer<T> {
  return candidate instanceof Informer && candidate.type.kind === type.kind;
}

/** One informer per resource, shared by the components of a process. */
export class Informers {
  readonly #options: Omit<InformerOptions, "query">;
  readonly #informers = new Map<string, AnyInformer>();

  constructor(options: Omit<InformerOptions, "query">) {
    this.#options = options;
  }

  /** Starts the informer if this is its first use. For a resource that may go away, make an Informer of your own. */
  of<T extends KubeObject>(type: ResourceType<T>): Informer<T> {
    const existing = this.started(type);
    if (informs(existing, type)) return existing;
    const informer = new Informer(type, this.#options);
    this.#informers.set(nameOf(type), informer);
    return informer;
  }

  started(type: ResourceNames): AnyInformer | undefined {
    return this.#informers.get(nameOf(type));
  }

  /** The informer that has been started for a kind, if there is one. */
  ofKind({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): AnyInformer | undefined {
    return [...this.#informers.values()].find(({ type }) => type.kind === kind && type.apiVersion === apiVersion);
  }

  /** Waits for every informer started so far. */
  async synced(): Promise<void> {
    await Promise.all([...this.#informers.values()].map((informer) => informer.synced));
  }
}
