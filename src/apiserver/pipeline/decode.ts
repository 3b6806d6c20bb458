import { ApiError, badRequest } from "../../api/errors.ts";
import { isKubeObject, type KubeObject, withMetadata } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { builtinSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import type { StructSchema } from "../../api/schema/schema.ts";
import { deepEqual, isRecord } from "../../api/values.ts";
import { schemaOf } from "../registry.ts";
import type { Nulls, Resource } from "../resource.ts";
import type { Call } from "./call.ts";

/** The kind of a request's body: the resource's own, or that of a subresource such as `scale`. */
export type BodyKind = Pick<Resource, "type" | "schema" | "custom" | "defaults">;

export type Decoded = { readonly object: KubeObject; readonly unknownFields: readonly string[] };

export function builtinBody(type: ResourceType<KubeObject>): BodyKind & { readonly schema: StructSchema } {
  return { type, schema: builtinSchema(type.apiVersion, type.kind) };
}

/** Gives a value the exact shape that its kind is served in, sharing with `known` whatever has not changed. */
export function reshape(body: BodyKind, value: unknown, known: KubeObject | undefined, nulls: Nulls = "keep"): Decoded {
  const shaped = body.custom ? body.custom.conform(value, known, nulls) : conform(schemaOf(body), value, known);
  if (!isKubeObject(shaped.value)) throw badRequest("its metadata is not an object");
  return { object: shaped.value, unknownFields: shaped.unknownFields };
}

/** Turns outside data into a defaulted object of the expected kind, or throws 400. */
export function decode(body: BodyKind, value: unknown, known: KubeObject | undefined, nulls: Nulls = "drop"): Decoded {
  const { object, unknownFields } = explained(body, () => reshape(body, withKind(body, value), known, nulls));
  return { object: body.defaults?.(object) ?? object, unknownFields };
}

function explained({ type }: BodyKind, read: () => Decoded): Decoded {
  try {
    return read();
  } catch (error) {
    if (error instanceof ApiError && error.code === 400) throw undecodable(type, error.message);
    throw error;
  }
}

function undecodable({ kind, version }: ResourceType<unknown>, why: string): ApiError {
  return badRequest(`${kind} in version "${version}" cannot be handled as a ${kind}: ${why}`);
}

/** A built-in kind's route supplies a missing kind or version. A custom resource must state both. */
function withKind({ type, custom }: BodyKind, value: unknown): unknown {
  if (!isRecord(value)) throw badRequest("the body is not an object");
  if (custom && !value.kind) throw badRequest("Object 'Kind' is missing");
  const apiVersion = custom ? value.apiVersion : value.apiVersion || type.apiVersion;
  const kind = value.kind || type.kind;
  if (apiVersion !== type.apiVersion) {
    throw badRequest(
      `the API version in the data (${apiVersion ?? ""}) does not match the expected API version (${type.apiVersion})`,
    );
  }
  // A custom resource's validation reports a wrong kind, as a cause.
  if (kind !== type.kind && !custom) throw badRequest(`the kind in the data is ${kind}`);
  const isComplete = value.apiVersion === apiVersion && value.kind === kind && value.metadata != null;
  return isComplete ? value : { ...value, apiVersion, kind, metadata: value.metadata ?? {} };
}

/** Unknown and repeated fields are ignored, warned of or refused, as `fieldValidation` says. */
export function checkFields(call: Call, body: BodyKind, unknownFields: readonly string[]): void {
  const { fieldValidation = "Warn" } = call.request.options;
  if (fieldValidation === "Ignore") return;
  const problems = [
    ...call.duplicateFields.map((path) => `duplicate field ${JSON.stringify(path)}`),
    ...unknownFields.map((path) => `unknown field ${JSON.stringify(path)}`),
  ];
  if (fieldValidation === "Strict" && problems.length > 0) {
    throw undecodable(body.type, `strict decoding error: ${problems.join(", ")}`);
  }
  for (const problem of problems) call.warn(problem);
}

function withoutRepeatedOwners({ warn }: Call, object: KubeObject): KubeObject {
  const { ownerReferences: owners = [] } = object.metadata;
  if (owners.length < 2) return object;
  const distinct = new Map(owners.map((owner) => [JSON.stringify(owner, Object.keys(owner).sort()), owner]));
  if (distinct.size === owners.length) return object;
  warn(".metadata.ownerReferences contains duplicate entries, which were removed");
  return withMetadata(object, { ownerReferences: [...distinct.values()] });
}

/** Holds an object to the namespace and name in the request's path. */
export function inPlace(call: Call, sent: KubeObject): KubeObject {
  const object = withoutRepeatedOwners(call, sent);
  const { namespace, name } = call.request;
  const { metadata } = object;
  if (name !== undefined && metadata.name !== name) {
    throw badRequest(`the name of the object (${metadata.name ?? ""}) does not match the name on the URL (${name})`);
  }
  if (namespace !== undefined && metadata.namespace && metadata.namespace !== namespace) {
    throw badRequest("the namespace of the provided object does not match the namespace sent on the request");
  }
  return metadata.namespace === namespace ? object : withMetadata(object, { namespace });
}

/** An empty list of managedFields asks for a reset, but decoding drops empty lists. One empty entry means the same. */
export function withResetKept({ custom }: BodyKind, value: unknown): unknown {
  if (custom || !isKubeObject(value) || !deepEqual(value.metadata.managedFields, [])) return value;
  return withMetadata(value, { managedFields: [{}] });
}

/** The object in a POST or a PUT. */
export function decodeRequest(call: Call, body: BodyKind, known: KubeObject | undefined): KubeObject {
  const { object, unknownFields } = decode(body, withResetKept(body, call.request.body), known);
  checkFields(call, body, unknownFields);
  return inPlace(call, object);
}
