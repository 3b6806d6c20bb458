import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";

export const ORPHAN_FINALIZER = "orphan";
export const FOREGROUND_FINALIZER = "foregroundDeletion";

export type Item = { readonly type: ResourceType<KubeObject>; readonly object: KubeObject };

export function ownersOf(object: KubeObject | undefined): readonly OwnerReference[] {
  return object?.metadata.ownerReferences ?? [];
}

/** Whether the object is deleted but for this finalizer. */
export function isHeldBy(finalizer: string, object: KubeObject | undefined): boolean {
  return object !== undefined && isBeingDeleted(object) && object.metadata.finalizers?.includes(finalizer) === true;
}

/** Ownership never crosses from one namespace to another, or from a namespace to the whole cluster. */
export function mayOwn(owner: KubeObject, dependant: KubeObject): boolean {
  return !owner.metadata.namespace || owner.metadata.namespace === dependant.metadata.namespace;
}

/** Every watched object by uid, and who names whom as an owner. */
export class OwnerGraph {
  readonly #items = new Map<string, Item>();
  readonly #dependants = new Map<string, Set<string>>();

  get(uid: string): Item | undefined {
    return this.#items.get(uid);
  }

  /** The owner itself may be gone, or never have existed. */
  *dependantsOf(ownerUid: string): Generator<Item> {
    for (const uid of this.#dependants.get(ownerUid) ?? []) {
      const item = this.#items.get(uid);
      if (item) yield item;
    }
  }

  hasDependants(ownerUid: string): boolean {
    return this.#dependants.has(ownerUid);
  }

  set(item: Item): void {
    const { uid } = item.object.metadata;
    const before = ownersOf(this.#items.get(uid)?.object);
    const after = ownersOf(item.object);
    this.#items.set(uid, item);
    if (before === after) return;
    this.#unlink(
      uid,
      before.filter((owner) => !after.some((kept) => kept.uid === owner.uid)),
    );
    for (const owner of after) this.#dependants.set(owner.uid, (this.#dependants.get(owner.uid) ?? new Set()).add(uid));
  }

  delete(uid: string): void {
    this.#unlink(uid, ownersOf(this.#items.get(uid)?.object));
    this.#items.delete(uid);
  }

  #unlink(uid: string, owners: readonly OwnerReference[]): void {
    for (const owner of owners) {
      const siblings = this.#dependants.get(owner.uid);
      siblings?.delete(uid);
      if (siblings?.size === 0) this.#dependants.delete(owner.uid);
    }
  }
}
