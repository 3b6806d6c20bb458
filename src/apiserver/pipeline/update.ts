import { Encoded } from "../../api/encoded.ts";
import { conflict, invalidObject, notFound } from "../../api/errors.ts";
import { invalid } from "../../api/field-errors.ts";
import { type KubeObject, withMetadata } from "../../api/object.ts";
import { withObject } from "../admission.ts";
import { ignoreTimeOnlyChange, trackUpdate } from "../managed-fields/track-update.ts";
import { schemaOf } from "../registry.ts";
import { admissionOf, mutated } from "./admit.ts";
import { requireAccess } from "./authorize.ts";
import { type Call, keyIn, nameIn, type Outcome, writeContextOf } from "./call.ts";
import { insert, trackedCreate } from "./create.ts";
import { decodeRequest, inPlace, reshape } from "./decode.ts";
import { checkPreconditions, isFreeToGo } from "./delete.ts";
import { rulesOf, validate, writerOf } from "./rules.ts";
import type { Found } from "./storage.ts";
import type { OpenTransaction } from "./transaction.ts";

export function update(call: Call): Promise<Outcome> {
  const { resource, request, storage } = call;
  return storage.retrying(async () => {
    const found = await storage.findLatest(resource, keyIn(call));
    const object = decodeRequest(call, resource, found?.served.object);
    if (found) {
      checkPreconditions(call, found.served.object, { uid: object.metadata.uid || undefined });
      return replace(call, found, trackedUpdate(call, found, object));
    }
    if (!resource.createsOnUpdate || request.subresource) throw notFound(resource.type, nameIn(call));
    return insertInstead(call, trackedCreate(call, object));
  });
}

/** A PUT or an apply may create the object, but only for a caller who could have created it directly. */
export function insertInstead(call: Call, object: KubeObject): Promise<Outcome> {
  const { uid } = object.metadata;
  if (uid) throw conflict(call.resource.type, nameIn(call), `uid mismatch: no object has the uid ${uid}`);
  requireAccess(call.server, call.user, { ...call.request, verb: "create" });
  return insert(call, withMetadata(object, { resourceVersion: undefined }));
}

/** Moves the fields that changed to the caller. */
export function trackedUpdate(call: Call, { served }: Found, object: KubeObject): KubeObject {
  const managedFields = trackUpdate(schemaOf(call.resource), served.object, object, writerOf(call));
  return managedFields === object.metadata.managedFields ? object : withMetadata(object, { managedFields });
}

/** Optimistic concurrency: a write that names a resourceVersion succeeds only on that one. */
export function checkResourceVersion({ resource }: Call, given: string | undefined, previous: KubeObject): void {
  const { name, resourceVersion } = previous.metadata;
  if (given === resourceVersion) return;
  const subject = { group: resource.type.group, kind: resource.type.plural };
  const field = "metadata.resourceVersion";
  if (!given || given === "0") {
    if (!resource.requiresResourceVersion) return;
    throw invalidObject(subject, name, [invalid(field, 0, "must be specified for an update")]);
  }
  if (!/^\d+$/.test(given)) throw invalidObject(subject, name, [invalid(field, given, "must be a whole number")]);
  const advice = "the object has been modified; please apply your changes to the latest version and try again";
  throw conflict(resource.type, name, advice);
}

/** One attempt at replacing an object with what a PUT, a patch or an apply made of it. */
export async function replace(call: Call, found: Found, proposed: KubeObject): Promise<Outcome> {
  const previous = found.served.object;
  checkResourceVersion(call, proposed.metadata.resourceVersion, previous);
  const name = nameIn(call);
  const admission = admissionOf(call, { operation: "UPDATE", body: call.resource, name, object: proposed, previous });

  const admitted = inPlace(call, await mutated(call, admission));
  const transaction = call.storage.begin();
  const object = successorOf(call, previous, admitted, transaction);
  const final = withObject(admission, object);
  await call.admission.validate(final);

  const lastly = (): void => call.admission.commit(final, transaction);
  return { type: "object", code: 200, encoded: await save(call, found, object, { transaction, lastly }) };
}

/** The valid object that takes the place of the previous one. */
export function successorOf(
  call: Call,
  previous: KubeObject,
  next: KubeObject,
  transaction: OpenTransaction,
): KubeObject {
  const { resource } = call;
  const rules = rulesOf(call);
  const confined = withServerMetadata(confinedToRoute(call, next, previous), previous);
  const prepared = rules.prepare?.(confined, previous, writeContextOf(call, transaction)) ?? confined;
  const shaped = reshape(resource, prepared, previous).object;
  const { generation = 0 } = previous.metadata;
  const isNewGeneration = rules !== resource.status && resource.isNewGeneration?.(shaped, previous);
  const object = isNewGeneration ? withMetadata(shaped, { generation: generation + 1 }) : shaped;
  validate(call, object, previous);
  return ignoreTimeOnlyChange(previous, object);
}

/** Stores the update, or deletes the object if it was waiting only for the finalizer that this update removed. */
export async function save(
  call: Call,
  found: Found,
  object: KubeObject,
  { transaction, lastly }: { readonly transaction: OpenTransaction; readonly lastly?: () => void },
): Promise<Encoded> {
  const { resource, storage } = call;
  const commit = { found, transaction, lastly, dryRun: call.request.options.dryRun };
  const wasMarked = found.served.object.metadata.deletionTimestamp !== undefined;
  if (!wasMarked || !isFreeToGo(resource, object)) return storage.put(resource, object, commit);
  resource.deletion?.release?.(object, writeContextOf(call, transaction));
  await storage.remove(resource, found, commit);
  return new Encoded(object);
}

/** Status is written through `/status`, and nothing else but metadata is. */
function confinedToRoute(call: Call, next: KubeObject, previous: KubeObject): KubeObject {
  const { resource } = call;
  const rules = rulesOf(call);
  if (rules === resource.status) return { ...previous, metadata: next.metadata, status: next.status };
  const keepsStatus = rules === resource && resource.status && next.status !== previous.status;
  return keepsStatus ? { ...next, status: previous.status } : next;
}

/** A client may leave these out. If it gives another uid, or a deletion time of its own, validation objects. */
function withServerMetadata(next: KubeObject, { metadata: kept }: KubeObject): KubeObject {
  if (next.metadata === kept) return next;
  return withMetadata(next, {
    uid: next.metadata.uid || kept.uid,
    resourceVersion: kept.resourceVersion,
    generation: kept.generation,
    creationTimestamp: kept.creationTimestamp,
    deletionTimestamp: kept.deletionTimestamp ?? next.metadata.deletionTimestamp,
    deletionGracePeriodSeconds: next.metadata.deletionGracePeriodSeconds ?? kept.deletionGracePeriodSeconds,
    selfLink: undefined,
  });
}
