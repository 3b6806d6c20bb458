import { matchesSelector, type Selector } from "../../api/labels.ts";
import {
  controllerOf,
  controllerReference,
  isBeingDeleted,
  type KubeObject,
  keyOf,
  keyOfRef,
} from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, consult, patch, together } from "../../reconcile/actions.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import { byController, orphansIn } from "../../reconcile/indexes.ts";
import type { Informer } from "../../reconcile/informer.ts";

/** What one owner controls, and the orphans in its namespace that it might adopt. */
export type Dependants<T> = { readonly owned: readonly T[]; readonly orphans: readonly T[] };

export type Claim<T> = {
  readonly ownerType: ResourceType<KubeObject>;
  readonly owner: KubeObject;
  readonly type: ResourceType<T>;
  readonly selects: (dependant: T) => boolean;
  /** A finalizer that goes on with adoption. */
  readonly finalizer?: string;
};

export function selectedBy(selector: Selector | undefined): (object: KubeObject) => boolean {
  return (object) => matchesSelector(selector, object.metadata.labels);
}

/** Wakes an owner when a dependant changes or an orphan that it selects appears. Returns how to look them up. */
export function watchDependants<Owner extends KubeObject, T extends KubeObject>(
  on: Triggers,
  type: ResourceType<T>,
  owners: Informer<Owner>,
  selectorOf: (owner: Owner) => Selector | undefined,
): (owner: Owner) => Dependants<T> {
  const dependants = on.owned(type, owners.type).index(byController);
  on.related(type, (current, previous) => {
    if (current === undefined || !isFreshOrphan(current, previous)) return [];
    const { namespace, labels } = current.metadata;
    return owners
      .inNamespace(namespace)
      .filter((owner) => matchesSelector(selectorOf(owner), labels))
      .map(keyOf);
  });
  return ({ metadata }) => ({
    owned: dependants.get(metadata.uid),
    orphans: dependants.get(orphansIn(metadata.namespace)),
  });
}

function isFreshOrphan(current: KubeObject, previous: KubeObject | undefined): boolean {
  if (controllerOf(current) !== undefined) return false;
  if (previous === undefined || controllerOf(previous) !== undefined) return true;
  return !deepEqual(current.metadata.labels, previous.metadata.labels);
}

/**
 * Adopts the orphans that the owner selects and releases what it no longer does. A plan that gets any action from
 * here should do nothing else: each one wakes the owner again, with its dependants in order.
 */
export function settleOwnership<T extends KubeObject>(claim: Claim<T>, { owned, orphans }: Dependants<T>): Action[] {
  if (isBeingDeleted(claim.owner)) return [];
  const strays = owned.filter((dependant) => !claim.selects(dependant));
  const foundlings = orphans.filter((orphan) => !isBeingDeleted(orphan) && claim.selects(orphan));
  const releases = strays.map((stray) => release(claim, stray));
  return foundlings.length === 0 ? releases : [...releases, adoptAll(claim, foundlings)];
}

function release<T extends KubeObject>({ owner, type }: Claim<T>, { metadata }: T): Action {
  const ownerReferences = [{ $patch: "delete", uid: owner.metadata.uid }];
  return patch(type, metadata, { type: "strategic", body: { metadata: { uid: metadata.uid, ownerReferences } } });
}

/** The orphans may be those of this very owner, deleted a moment ago. Taking them back would get them collected. */
function adoptAll<T extends KubeObject>({ ownerType, owner, type, finalizer }: Claim<T>, orphans: T[]): Action {
  const adopted = { ownerReferences: [controllerReference(owner)], ...(finalizer && { finalizers: [finalizer] }) };
  return consult(async (client) => {
    const live = await client.find(ownerType, owner.metadata);
    if (live?.metadata.uid !== owner.metadata.uid || isBeingDeleted(live)) return [];
    const adoptions = orphans.map(({ metadata }) =>
      patch(type, metadata, { type: "strategic", body: { metadata: { uid: metadata.uid, ...adopted } } }),
    );
    return [together(adoptions)];
  });
}

/** The key of the object's controller, if that is of this kind. Otherwise it is empty, which is the key of nothing. */
export function controllerKeyOf(object: KubeObject | undefined, ownerType: ResourceType<KubeObject>): string {
  const owner = object && controllerOf(object);
  return owner?.kind === ownerType.kind ? keyOfRef({ namespace: object?.metadata.namespace, name: owner.name }) : "";
}
