import type { Encoded } from "../../api/encoded.ts";
import { conflict, isNotFound, notFound } from "../../api/errors.ts";
import { isBeingDeleted, type KubeObject, withMetadata } from "../../api/object.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import type { DeleteOptions, Preconditions } from "../../api/types/meta-v1.ts";
import type { WriteContext } from "../context.ts";
import type { Resource } from "../resource.ts";
import { admissionOf } from "./admit.ts";
import { type Call, keyIn, nameIn, type Outcome } from "./call.ts";
import { reshape } from "./decode.ts";
import { deleteOptionsIn } from "./options.ts";
import { list } from "./read.ts";
import type { Found } from "./storage.ts";

/** The finalizers through which the garbage collector learns what to do with an object's dependents. */
const POLICY_FINALIZERS = new Map([
  ["Orphan", "orphan"],
  ["Foreground", "foregroundDeletion"],
]);
const COLLECTION_WAVE = 64;

export function checkPreconditions({ resource }: Call, { metadata }: KubeObject, wanted: Preconditions = {}): void {
  const pairs = [
    ["UID", wanted.uid, metadata.uid],
    ["ResourceVersion", wanted.resourceVersion, metadata.resourceVersion],
  ];
  for (const [field, expected, actual] of pairs) {
    if (expected === undefined || expected === actual) continue;
    const why = `Precondition failed: ${field} in precondition: ${expected}, ${field} in object meta: ${actual}`;
    throw conflict(resource.type, metadata.name, why);
  }
}

/** Whether nothing keeps an object any longer: no finalizer, and no grace period. */
export function isFreeToGo(resource: Resource, object: KubeObject): boolean {
  const { finalizers = [], deletionGracePeriodSeconds } = object.metadata;
  return finalizers.length === 0 && !deletionGracePeriodSeconds && !resource.deletion?.isHeld?.(object);
}

function requestedPolicy({ orphanDependents, propagationPolicy }: DeleteOptions): string | undefined {
  if (orphanDependents === undefined) return propagationPolicy;
  return orphanDependents ? "Orphan" : "Background";
}

/** The request's policy outranks a finalizer that is already there, which outranks the kind's default. */
function withPolicyFinalizer(resource: Resource, object: KubeObject, options: DeleteOptions): KubeObject {
  const { finalizers = [] } = object.metadata;
  const policyFinalizers = [...POLICY_FINALIZERS.values()];
  const existing = finalizers.filter((finalizer) => policyFinalizers.includes(finalizer));
  const policy = requestedPolicy(options) ?? (existing.length > 0 ? undefined : resource.deletion?.defaultPolicy);
  if (policy === undefined) return object;
  const wanted = POLICY_FINALIZERS.get(policy);
  if (existing.join() === (wanted ?? "")) return object;
  const others = finalizers.filter((finalizer) => !existing.includes(finalizer));
  return withMetadata(object, { finalizers: wanted ? [...others, wanted] : others });
}

/** A later delete can only bring the deadline forward: 30 s from 12:00:00, cut to 10 s, ends at 12:00:10. */
function withShorterGrace(object: KubeObject, seconds: number | undefined, nowMs: number): KubeObject {
  const current = Number(object.metadata.deletionGracePeriodSeconds ?? 0);
  if (seconds === undefined || seconds >= current) return object;
  const deadlineMs = (parseTimeMs(object.metadata.deletionTimestamp) ?? nowMs) - (current - seconds) * 1000;
  // A grace period that has already run out stays above 0, so that the node still confirms the deletion.
  const deletionGracePeriodSeconds = deadlineMs < nowMs ? Math.min(seconds, 1) : seconds;
  return withMetadata(object, {
    deletionTimestamp: formatTime(Math.max(deadlineMs, nowMs)),
    deletionGracePeriodSeconds,
  });
}

/** The object as the delete leaves it, if it does not go at once. */
function marked(resource: Resource, object: KubeObject, options: DeleteOptions, context: WriteContext): KubeObject {
  const nowMs = context.server.clock.nowMs();
  const { deletion } = resource;
  if (isBeingDeleted(object)) {
    const seconds = options.gracePeriodSeconds === undefined ? undefined : Number(options.gracePeriodSeconds);
    return withShorterGrace(withPolicyFinalizer(resource, object, options), seconds, nowMs);
  }
  const seconds = deletion?.gracePeriodSeconds?.(object, options) ?? 0;
  const { generation } = object.metadata;
  const stamped = withMetadata(withPolicyFinalizer(resource, object, options), {
    deletionTimestamp: formatTime(nowMs + seconds * 1000),
    deletionGracePeriodSeconds: seconds,
    generation: generation ? generation + 1 : undefined,
  });
  return deletion?.begin?.(stamped, context) ?? stamped;
}

/** `admittedName` is the name that admission is told. */
export function remove(call: Call, admittedName: string = nameIn(call)): Promise<Outcome> {
  const { resource, storage } = call;
  const options = deleteOptionsIn(call.request);
  const dryRun = call.request.options.dryRun || options.dryRun !== undefined;
  const name = nameIn(call);

  return storage.retrying(async () => {
    const found = await storage.findLatest(resource, keyIn(call));
    if (found === undefined) throw notFound(resource.type, name);
    const previous = found.served.object;
    checkPreconditions(call, previous, options.preconditions);
    const asked = { ...call, request: { ...call.request, options: { ...call.request.options, dryRun } } };
    const subject = { body: resource, name: admittedName, object: undefined, previous, deleteOptions: options };
    const admission = admissionOf(asked, { operation: "DELETE", ...subject });
    await call.admission.mutate(admission);
    await call.admission.validate(admission);

    const transaction = storage.begin();
    const context = { ...asked, transaction };
    const { object } = reshape(resource, marked(resource, previous, options, context), previous);
    if (!isFreeToGo(resource, object)) {
      const encoded = await storage.put(resource, object, { found, transaction, dryRun });
      return { type: "object", code: options.orphanDependents === false ? 202 : 200, encoded };
    }
    const last = resource.deletion?.gracePeriodSeconds ? await announceEnd(asked, found, object) : found;
    resource.deletion?.release?.(object, context);
    return deleted(resource, await storage.remove(resource, last, { transaction, dryRun }));
  });
}

/** Watchers of a kind with grace periods see every object marked before they see it go. */
async function announceEnd({ resource, request, storage }: Call, found: Found, object: KubeObject): Promise<Found> {
  const { dryRun } = request.options;
  const served = await storage.put(resource, object, { found, dryRun });
  if (dryRun) return { entry: found.entry, served };
  const latest = await storage.findLatest(resource, found.entry.key);
  if (latest?.entry.object.metadata.uid !== object.metadata.uid) throw notFound(resource.type, object.metadata.name);
  return latest;
}

function deleted({ type, deletion }: Resource, encoded: Encoded): Outcome {
  if (deletion?.returnsObject) return { type: "object", code: 200, encoded };
  const { name, uid } = encoded.object.metadata;
  const details = { name, group: type.group || undefined, kind: type.plural, uid };
  const value = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details };
  return { type: "other", code: 200, value };
}

/** Deletes each object that a list would return, as if one by one, and answers with that list. */
export async function removeCollection(call: Call): Promise<Outcome> {
  deleteOptionsIn(call.request);
  const listed = await list(call);
  for (let start = 0; start < listed.items.length; start += COLLECTION_WAVE) {
    const wave = listed.items.slice(start, start + COLLECTION_WAVE).map(async ({ object: { metadata } }) => {
      const request = { ...call.request, namespace: metadata.namespace, name: metadata.name };
      await remove({ ...call, request }, "").catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
    });
    await Promise.all(wave);
  }
  return listed;
}
