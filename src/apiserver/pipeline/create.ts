import { ApiError, alreadyExists } from "../../api/errors.ts";
import { isBeingDeleted, type KubeObject, keyOf, keyOfRef, withMetadata } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import type { NamedMeta } from "../../api/types/meta-v1.ts";
import { randomSuffix } from "../../environment/random.ts";
import { withObject } from "../admission.ts";
import { withFields } from "../kinds/validation/defaulting.ts";
import { trackUpdate } from "../managed-fields/track-update.ts";
import { collectionOf, schemaOf } from "../registry.ts";
import { admissionOf, mutated } from "./admit.ts";
import { type Call, type Outcome, writeContextOf } from "./call.ts";
import { decodeRequest, inPlace, reshape } from "./decode.ts";
import { validate, writerOf } from "./rules.ts";

/** A generated name must fit a DNS label: 58 characters and a suffix of 5. */
const LONGEST_GENERATED_PREFIX = 58;
const NAME_ATTEMPTS = 8;
const NOT_DELETED = { deletionTimestamp: undefined, deletionGracePeriodSeconds: undefined };

export function create(call: Call): Promise<Outcome> {
  const object = trackedCreate(call, decodeRequest(call, call.resource, undefined));
  return call.storage.retrying(() => insert(call, object));
}

/** Records that the caller owns all that the new object holds. */
export function trackedCreate(call: Call, sent: KubeObject): KubeObject {
  const { deletionTimestamp, deletionGracePeriodSeconds } = sent.metadata;
  const claimsDeletion = deletionTimestamp !== undefined || deletionGracePeriodSeconds !== undefined;
  const object = claimsDeletion ? withMetadata(sent, NOT_DELETED) : sent;
  const managedFields = trackUpdate(schemaOf(call.resource), undefined, object, writerOf(call));
  return withMetadata(object, { managedFields });
}

/** One attempt at storing a new object, which a POST, a PUT or an apply has decoded. */
export async function insert(call: Call, proposed: KubeObject): Promise<Outcome> {
  const { resource, storage } = call;
  const transaction = storage.begin();
  const name = proposed.metadata.name ?? "";
  const admission = admissionOf(call, {
    operation: "CREATE",
    body: resource,
    name,
    object: proposed,
    previous: undefined,
  });

  const admitted = inPlace(call, await mutated(call, admission));
  const fresh = withIdentity(call, admitted);
  const prepared = resource.prepare?.(fresh, undefined, writeContextOf(call, transaction)) ?? fresh;
  const { object } = reshape(resource, prepared, undefined);
  validate(call, object.metadata.name ? object : withMetadata(object, { name: "" }), undefined);
  const final = withObject(admission, object, object.metadata.name);
  await call.admission.validate(final);

  const lastly = (): void => {
    refuseIfTaken(call, object);
    call.admission.commit(final, transaction);
  };
  const { dryRun } = call.request.options;
  return {
    type: "object",
    code: 201,
    encoded: await storage.put(resource, object, { found: undefined, transaction, dryRun, lastly }),
  };
}

/** Sets what is the server's to set, whatever the client sent. */
function withIdentity(call: Call, object: KubeObject): KubeObject {
  const { resource, server } = call;
  const metadata = withFields<NamedMeta>(object.metadata, {
    name: object.metadata.name || generateName(call, object),
    uid: server.random.uuid(),
    creationTimestamp: formatTime(server.clock.nowMs()),
    generation: resource.isNewGeneration ? 1 : object.metadata.generation,
    deletionTimestamp: undefined,
    deletionGracePeriodSeconds: undefined,
    selfLink: undefined,
  });
  return resource.status && !resource.status.keptOnCreate
    ? { ...object, metadata, status: undefined }
    : { ...object, metadata };
}

function generateName({ resource, server, storage }: Call, { metadata }: KubeObject): string {
  const prefix = metadata.generateName?.slice(0, LONGEST_GENERATED_PREFIX);
  if (!prefix) return "";
  for (let attempt = 1; ; attempt++) {
    const name = prefix + randomSuffix(server.random);
    const taken = storage.store.latest(collectionOf(resource), keyOfRef({ namespace: metadata.namespace, name }));
    if (taken === undefined || attempt === NAME_ATTEMPTS) return name;
  }
}

function refuseIfTaken({ resource, request, storage }: Call, object: KubeObject): void {
  if (object.metadata.resourceVersion && !request.options.dryRun) {
    throw new ApiError(500, "", "resourceVersion should not be set on objects to be created");
  }
  const existing = storage.store.latest(collectionOf(resource), keyOf(object));
  if (existing === undefined) return;
  // A PUT or an apply that lost the race to create the object goes round again, as an update.
  if (request.verb !== "create") return;
  const error = alreadyExists(resource.type, object.metadata.name);
  if (!isBeingDeleted(existing.object)) throw error;
  throw new ApiError(error.code, error.reason, `object is being deleted: ${error.message}`, error.details);
}
