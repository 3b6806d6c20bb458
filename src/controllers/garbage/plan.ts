import type { KubeObject } from "../../api/object.ts";
import type { ObjectMeta, OwnerReference } from "../../api/types/meta-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, patch, recheck, remove, together, warning } from "../../reconcile/actions.ts";
import {
  FOREGROUND_FINALIZER,
  type Item,
  isHeldBy,
  mayOwn,
  ORPHAN_FINALIZER,
  type OwnerGraph,
  ownersOf,
} from "./graph.ts";

/**
 * What the API says of an owner. One that is `waiting` is being deleted in the foreground. A reference is
 * `unresolved` if its kind is not served, and `invalid` if a cluster-wide object names a namespaced kind.
 */
export type OwnerState = "present" | "waiting" | "absent" | "unresolved" | "invalid";
export type Owner = { readonly reference: OwnerReference; readonly state: OwnerState };

/** No watch may ever report on an owner that the caches do not hold. */
const UNWATCHED_OWNER_RECHECK_MS = 60_000;

/** Whether the caches show every owner alive and staying. If so, the API need not be asked. */
export function isSafelyOwned(object: KubeObject, graph: OwnerGraph): boolean {
  return ownersOf(object).every(({ uid, name, kind }) => {
    const owner = graph.get(uid)?.object;
    const isSame = owner?.metadata.name === name && owner.kind === kind;
    return isSame && mayOwn(owner, object) && !isHeldBy(FOREGROUND_FINALIZER, owner);
  });
}

/** Deletes an object that has no owner left, or else drops its references to those that have gone. */
export function planCollection(item: Item, owners: readonly Owner[], graph: OwnerGraph, nowMs: number): Action[] {
  const { type, object } = item;
  const warnings = owners
    .filter((owner) => crossesNamespaces(object, owner, graph))
    .map((owner) => warn(object, owner));
  const staying = owners.filter(({ state }) => state !== "absent" && state !== "waiting");
  if (staying.length === 0) {
    // If someone has just adopted or orphaned it, this must conflict.
    const preconditions = { resourceVersion: object.metadata.resourceVersion };
    return [...warnings, remove(type, object, { preconditions, propagationPolicy: policyFor(object, owners, graph) })];
  }
  if (staying.length < owners.length) {
    return [...warnings, setMetadata(item, { ownerReferences: staying.map(({ reference }) => reference) })];
  }
  return staying.every(({ state }) => state === "invalid") ? warnings : [recheck(nowMs + UNWATCHED_OWNER_RECHECK_MS)];
}

function policyFor({ metadata }: KubeObject, owners: readonly Owner[], graph: OwnerGraph): string {
  if (owners.some(({ state }) => state === "waiting") && graph.hasDependants(metadata.uid)) return "Foreground";
  if (metadata.finalizers?.includes(ORPHAN_FINALIZER)) return "Orphan";
  return metadata.finalizers?.includes(FOREGROUND_FINALIZER) ? "Foreground" : "Background";
}

function crossesNamespaces(object: KubeObject, { reference, state }: Owner, graph: OwnerGraph): boolean {
  const owner = graph.get(reference.uid)?.object;
  return state === "invalid" || (owner !== undefined && !mayOwn(owner, object));
}

function warn(object: KubeObject, { reference: { apiVersion, kind, name, uid } }: Owner): Action {
  const namespace = object.metadata.namespace ?? "";
  const owner = `[${apiVersion}/${kind}, namespace: ${namespace}, name: ${name}, uid: ${uid}]`;
  return warning(object, "OwnerRefInvalidNamespace", `ownerRef ${owner} does not exist in namespace "${namespace}"`);
}

/** Lets go of an object that is being deleted, once its dependants have been orphaned or are gone. */
export function planFinalization(item: Item, graph: OwnerGraph): Action[] {
  const { object } = item;
  const { uid, finalizers = [] } = object.metadata;
  const release = (finalizer: string): Action =>
    setMetadata(item, { finalizers: finalizers.filter((each) => each !== finalizer) });
  const disown = (dependant: Item): Action =>
    setMetadata(dependant, { ownerReferences: ownersOf(dependant.object).filter((owner) => owner.uid !== uid) });

  if (isHeldBy(ORPHAN_FINALIZER, object)) {
    return [together([...graph.dependantsOf(uid)].map(disown)), release(ORPHAN_FINALIZER)];
  }
  return isHeldBy(FOREGROUND_FINALIZER, object) && !isBlocked(object, graph) ? [release(FOREGROUND_FINALIZER)] : [];
}

function* blockersOf(owner: KubeObject, graph: OwnerGraph): Generator<KubeObject> {
  const { uid } = owner.metadata;
  for (const { object } of graph.dependantsOf(uid)) {
    const blocks = ownersOf(object).some((reference) => reference.uid === uid && reference.blockOwnerDeletion);
    if (blocks && mayOwn(owner, object)) yield object;
  }
}

/** A dependant blocks its owner, unless all it does is wait, round a cycle, for that very owner. */
function isBlocked(owner: KubeObject, graph: OwnerGraph): boolean {
  for (const blocker of blockersOf(owner, graph)) {
    if (!isDeadlockedWith(owner, blocker, graph)) return true;
  }
  return false;
}

function isDeadlockedWith(owner: KubeObject, blocker: KubeObject, graph: OwnerGraph): boolean {
  // A Set's iterator also visits what is added on the way.
  const awaited = new Set([blocker]);
  for (const object of awaited) {
    if (!isHeldBy(FOREGROUND_FINALIZER, object)) return false;
    for (const next of blockersOf(object, graph)) awaited.add(next);
  }
  return awaited.has(owner);
}

/** A merge patch replaces a list whole, so it carries the version that the new list was made from. */
function setMetadata({ type, object: { metadata } }: Item, changes: ObjectMeta): Action {
  const lists = Object.entries(changes).map(([field, list]) => [field, deepEqual(list, []) ? null : list]);
  const body = { metadata: { resourceVersion: metadata.resourceVersion, ...Object.fromEntries(lists) } };
  return patch(type, metadata, { type: "merge", body });
}
