import type { KubeObject } from "../api/object.ts";
import type { Verb } from "../api/request.ts";
import { apiVersionOf, qualifiedName, type ResourceNames } from "../api/resource-type.ts";
import { builtinSchema } from "../api/schema/builtin.ts";
import type { StructSchema } from "../api/schema/schema.ts";
import type { APIResource } from "../api/types/meta-v1.ts";
import { withCache } from "../environment/bounded-map.ts";
import type { HttpRequest, HttpResponse } from "./http/message.ts";
import type { User } from "./identity.ts";
import type { Resource } from "./resource.ts";
import type { Subresource } from "./subresource.ts";

/** A group version that another server answers for, as an APIService arranges. */
export type Delegate = {
  readonly group: string;
  readonly version: string;
  /** Its discovery document, or undefined while it cannot be reached. */
  readonly resources: readonly APIResource[] | undefined;
  /** Gets every authorized request below `/apis/GROUP/VERSION`, and that version's OpenAPI document. */
  handle(request: HttpRequest, user: User): Promise<HttpResponse>;
};

type Address = Pick<ResourceNames, "group" | "version" | "plural">;

const ALL_VERBS: readonly Verb[] = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

function addressOf({ group, version, plural }: Address): string {
  return `${group}/${version}/${plural}`;
}

const schemaOfType = withCache(256, ({ apiVersion, kind }: Resource["type"]) => builtinSchema(apiVersion, kind));

export function schemaOf({ schema, type }: Resource): StructSchema {
  return schema ?? schemaOfType(type);
}

/** The store's name for a resource's objects, such as `deployments.apps`. */
export function collectionOf({ storedAs, type }: Resource): string {
  return qualifiedName(storedAs ?? type);
}

export function verbsOf({ verbs, handlers }: Resource): readonly Verb[] {
  if (handlers === undefined) return verbs ?? ALL_VERBS;
  const reads: readonly Verb[] = handlers.list ? ["get", "list"] : [];
  return handlers.create ? ["create", ...reads] : reads;
}

/** What the server serves right now. Definitions of custom resources come and go. */
export class Registry {
  readonly #resources = new Map<string, Resource>();
  readonly #delegates = new Map<string, Delegate>();
  readonly #listeners = new Set<() => void>();
  #version = 0;

  /** Rises with every change, so that documents built from the registry can be cached. */
  get version(): number {
    return this.#version;
  }

  find(address: Address): Resource | undefined {
    return this.#resources.get(addressOf(address));
  }

  /** In the order of their first registration, which is the order of groups in discovery. */
  all(): Resource[] {
    return [...this.#resources.values()];
  }

  /** Replaces any definition at the same address, which ends the watches on it. */
  add(resource: Resource): void {
    this.#resources.set(addressOf(resource.type), resource);
    this.#changed();
  }

  remove(address: Address): void {
    if (this.#resources.delete(addressOf(address))) this.#changed();
  }

  addSubresource(of: Address, name: string, subresource: Subresource<KubeObject>): void {
    const resource = this.find(of);
    if (resource) this.add({ ...resource, subresources: { ...resource.subresources, [name]: subresource } });
  }

  delegateFor(group: string, version: string): Delegate | undefined {
    return this.#delegates.size === 0 ? undefined : this.#delegates.get(apiVersionOf(group, version));
  }

  delegates(): Delegate[] {
    return [...this.#delegates.values()];
  }

  /** A delegate takes precedence over resources of its group version. */
  addDelegate(delegate: Delegate): void {
    this.#delegates.set(apiVersionOf(delegate.group, delegate.version), delegate);
    this.#changed();
  }

  removeDelegate(group: string, version: string): void {
    if (this.#delegates.delete(apiVersionOf(group, version))) this.#changed();
  }

  /** Returns a function that stops the listening. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #changed(): void {
    this.#version++;
    for (const listener of this.#listeners) listener();
  }
}
