import { badRequest, isConflict, isNotFound } from "../api/errors.ts";
import { MAX_SERVED_NESTING, parseJson } from "../api/json.ts";
import type { Draft, KubeObject, ObjectRef } from "../api/object.ts";
import type { ApiRequest, ListOptions, PatchType, WatchEvent, WriteOptions } from "../api/request.ts";
import { expectType, type ResourceNames, type ResourceType } from "../api/resource-type.ts";
import type { DeleteOptions } from "../api/types/meta-v1.ts";
import { isList, isRecord, valueAt } from "../api/values.ts";
import type { RawRequest, RawResponse, Transport } from "./transport.ts";
import { ensureAccepted, readText } from "./wire.ts";

/** Without a namespace, a query covers all of them. */
export type Query = ListOptions & { readonly namespace?: string };
export type Page<T> = { readonly items: readonly T[]; readonly resourceVersion: string; readonly continue?: string };
export type Patch = { readonly type: PatchType; readonly body: unknown };
/** `subresource` names one that holds the whole object, such as `status`. */
export type UpdateOptions = WriteOptions & { readonly subresource?: string };

/** A subresource whose body is a kind of its own, such as `scale` or `eviction`. */
export type SubresourceCall<Body> = {
  readonly verb: "get" | "create" | "update" | "patch";
  readonly subresource: string;
  readonly body?: Draft<Body>;
  readonly patch?: Patch;
  readonly options?: WriteOptions;
};

const MODIFY_ATTEMPTS = 10;

/** Typed access to a Kubernetes API, as one identity. Every refusal is an ApiError. */
export class Client {
  readonly #transport: Transport;
  readonly #defaultNamespace: string | undefined;

  /** `defaultNamespace` is that of an object which names none. A list without one still covers them all. */
  constructor(transport: Transport, defaultNamespace?: string) {
    this.#transport = transport;
    this.#defaultNamespace = defaultNamespace;
  }

  async get<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): Promise<T> {
    return expectType(type, await this.#transport.call({ verb: "get", ...this.#address(type, ref), options: {} }));
  }

  /** Like `get`, but a missing object is undefined. */
  async find<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): Promise<T | undefined> {
    try {
      return await this.get(type, ref);
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  async list<T extends KubeObject>(type: ResourceType<T>, { namespace, ...options }: Query = {}): Promise<Page<T>> {
    const list = await this.#transport.call({ verb: "list", ...scope(type, namespace), options });
    const items = valueAt(list, ["items"]);
    const next = valueAt(list, ["metadata", "continue"]);
    return {
      items: isList(items) ? items.map((item) => asListed(type, item)) : [],
      resourceVersion: String(valueAt(list, ["metadata", "resourceVersion"]) ?? ""),
      continue: typeof next === "string" && next !== "" ? next : undefined,
    };
  }

  /** Resolves when the server ends the watch or the signal aborts. An Informer resumes by itself. */
  watch<T extends KubeObject>(
    type: ResourceType<T>,
    { namespace, ...options }: Query,
    onEvent: (event: WatchEvent<T>) => void,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<void> {
    const deliver = (event: WatchEvent<unknown>): void =>
      onEvent(event.type === "BOOKMARK" ? event : { type: event.type, object: expectType(type, event.object) });
    return this.#transport.watch({ verb: "watch", ...scope(type, namespace), options }, deliver, signal);
  }

  async create<T extends KubeObject>(type: ResourceType<T>, draft: Draft<T>, options: WriteOptions = {}): Promise<T> {
    const target = scope(type, draft.metadata.namespace ?? this.#defaultNamespace);
    const body = withKind(type, draft);
    return expectType(type, await this.#transport.call({ verb: "create", ...target, body, options }));
  }

  /** Conflicts unless the object's resourceVersion is still current. */
  async update<T extends KubeObject>(type: ResourceType<T>, object: T, how: UpdateOptions = {}): Promise<T> {
    const { subresource, ...options } = how;
    const target = { ...this.#address(type, object.metadata), subresource };
    return expectType(type, await this.#transport.call({ verb: "update", ...target, body: object, options }));
  }

  /** Reads, changes and writes an object, starting again if another writer came first. */
  async modify<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    change: (current: T) => T,
    how: UpdateOptions = {},
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const current = await this.get(type, ref);
      const changed = change(current);
      try {
        return changed === current ? current : await this.update(type, changed, how);
      } catch (error) {
        if (!isConflict(error) || attempt === MODIFY_ATTEMPTS) throw error;
      }
    }
  }

  async patch<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    patch: Patch,
    { subresource, ...options }: UpdateOptions = {},
  ): Promise<T> {
    const change = { subresource, body: patch.body, patchType: patch.type, options };
    return expectType(type, await this.#transport.call({ verb: "patch", ...this.#address(type, ref), ...change }));
  }

  /** Server-side apply. The configuration holds only the fields that its manager cares about. */
  apply<T extends KubeObject>(
    type: ResourceType<T>,
    configuration: { readonly metadata: ObjectRef; readonly [field: string]: unknown },
    how: UpdateOptions & { readonly fieldManager: string },
  ): Promise<T> {
    return this.patch(type, configuration.metadata, { type: "apply", body: withKind(type, configuration) }, how);
  }

  async delete(type: ResourceNames, ref: ObjectRef, options: DeleteOptions = {}): Promise<void> {
    await this.#transport.call({ verb: "delete", ...this.#address(type, ref), body: options, options: {} });
  }

  async deleteAll(type: ResourceNames, { namespace, ...options }: Query, body: DeleteOptions = {}): Promise<void> {
    await this.#transport.call({ verb: "deletecollection", ...scope(type, namespace), body, options });
  }

  /** Resolves with the subresource's object, or with undefined if it answers with a bare Status. */
  async subresource<Body extends KubeObject>(
    parent: ResourceNames,
    ref: ObjectRef,
    bodyType: ResourceType<Body>,
    { verb, subresource, body, patch, options = {} }: SubresourceCall<Body>,
  ): Promise<Body | undefined> {
    const content = { body: body ? withKind(bodyType, body) : patch?.body, patchType: patch?.type };
    const answer = await this.#transport.call({
      verb,
      ...this.#address(parent, ref),
      subresource,
      ...content,
      options,
    });
    return bodyType.is(answer) ? answer : undefined;
  }

  /** Any path, with the answer as a stream, whatever its status. */
  raw(request: RawRequest): Promise<RawResponse> {
    return this.#transport.raw(request);
  }

  async getText(path: string, signal?: AbortSignal): Promise<string> {
    return readText(await ensureAccepted(await this.raw({ method: "GET", path, signal })));
  }

  async getJson(path: string, signal?: AbortSignal): Promise<unknown> {
    return parseJson(await this.getText(path, signal), MAX_SERVED_NESTING);
  }

  #address(resource: ResourceNames, ref: ObjectRef): Pick<ApiRequest, "resource" | "namespace" | "name"> {
    // Without a name the path would be the collection's, and a delete would empty it.
    if (!ref.name) throw badRequest(`the name of the ${resource.kind} may not be empty`);
    return { ...scope(resource, ref.namespace ?? this.#defaultNamespace), name: ref.name };
  }
}

function scope(resource: ResourceNames, namespace: string | undefined): Pick<ApiRequest, "resource" | "namespace"> {
  return { resource, namespace: resource.namespaced ? namespace : undefined };
}

function withKind({ apiVersion, kind }: ResourceType<unknown>, fields: object): object {
  return { ...fields, apiVersion, kind };
}

/** The items of a built-in list do not repeat their kind. */
function asListed<T>(type: ResourceType<T>, item: unknown): T {
  return type.is(item) ? item : expectType(type, isRecord(item) ? withKind(type, item) : item);
}
