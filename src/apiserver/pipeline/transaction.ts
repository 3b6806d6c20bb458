import { type Draft, isKubeObject, type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import { expectType, qualifiedName, type ResourceType } from "../../api/resource-type.ts";
import { findBuiltinSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import { formatTime } from "../../api/time.ts";
import type { Environment } from "../../environment/environment.ts";
import type { Change, Entry, Store } from "../../store/store.ts";
import type { Transaction } from "../context.ts";

/** Gathers the changes that go with one attempt at a write, each conditional on what was first read there. */
export class OpenTransaction implements Transaction {
  readonly #store: Store;
  readonly #environment: Environment;
  readonly #read = new Map<string, Entry | undefined>();
  readonly #changes = new Map<string, Change>();

  constructor(store: Store, environment: Environment) {
    this.#store = store;
    this.#environment = environment;
  }

  changes(): Change[] {
    return [...this.#changes.values()].filter(({ expected, object }) => expected !== undefined || object !== undefined);
  }

  peek<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): T | undefined {
    const { slot, expected } = this.#locate(type, ref);
    const object = this.#changes.has(slot) ? this.#changes.get(slot)?.object : expected?.object;
    return object && expectType(type, object);
  }

  put<T extends KubeObject>(type: ResourceType<T>, draft: Draft<T> & { readonly metadata: ObjectRef }): void {
    const { clock, random } = this.#environment;
    const { apiVersion, kind } = type;
    const { slot, ...target } = this.#locate(type, draft.metadata);
    const previous = target.expected?.object;
    const uid = previous?.metadata.uid ?? random.uuid();
    const creationTimestamp = previous?.metadata.creationTimestamp ?? formatTime(clock.nowMs());
    const complete = { ...draft, apiVersion, kind, metadata: { ...draft.metadata, uid, creationTimestamp } };
    const schema = findBuiltinSchema(apiVersion, kind);
    const object: unknown = schema ? conform(schema, complete, previous).value : complete;
    if (isKubeObject(object)) this.#changes.set(slot, { ...target, object });
  }

  remove(type: ResourceType<KubeObject>, ref: ObjectRef): void {
    const { slot, ...target } = this.#locate(type, ref);
    this.#changes.set(slot, { ...target, object: undefined });
  }

  #locate(type: ResourceType<KubeObject>, ref: ObjectRef): Omit<Change, "object"> & { readonly slot: string } {
    const collection = qualifiedName(type);
    const key = keyOfRef(ref);
    const slot = `${collection}/${key}`;
    if (!this.#read.has(slot)) this.#read.set(slot, this.#store.latest(collection, key));
    return { slot, collection, key, expected: this.#read.get(slot) };
  }
}
