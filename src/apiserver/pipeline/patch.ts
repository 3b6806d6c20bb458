import { ApiError, badRequest, invalidObject, notFound } from "../../api/errors.ts";
import { invalid } from "../../api/field-errors.ts";
import type { KubeObject } from "../../api/object.ts";
import { applyJsonPatch } from "../../api/patch/json-patch.ts";
import { applyMergePatch } from "../../api/patch/merge-patch.ts";
import { applyStrategicMergePatch } from "../../api/patch/strategic-merge.ts";
import { checkPartial } from "../../api/schema/partial.ts";
import { isRecord, type JsonRecord, valueAt } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { applyConfiguration } from "../managed-fields/apply.ts";
import { schemaOf } from "../registry.ts";
import { type Call, keyIn, nameIn, type Outcome } from "./call.ts";
import { type BodyKind, checkFields, decode, inPlace, withResetKept } from "./decode.ts";
import { writerOf } from "./rules.ts";
import { insertInstead, replace, trackedUpdate } from "./update.ts";

export function patch(call: Call): Promise<Outcome> {
  const { resource, request, storage } = call;
  const configuration = request.patchType === "apply" ? configurationIn(call, resource) : undefined;
  return storage.retrying(async () => {
    const found = await storage.findLatest(resource, keyIn(call));
    if (configuration && (found || request.subresource === undefined)) {
      const object = applied(call, found?.served.object, configuration);
      return found ? replace(call, found, object) : insertInstead(call, object);
    }
    if (found === undefined) throw notFound(resource.type, nameIn(call));
    return replace(call, found, trackedUpdate(call, found, patched(call, resource, found.served.object)));
  });
}

function applied(call: Call, live: KubeObject | undefined, configuration: JsonRecord): KubeObject {
  const { resource, request } = call;
  const merged = applyConfiguration(
    schemaOf(resource),
    live,
    configuration,
    writerOf(call),
    request.options.force ?? false,
  );
  // Unlike other writes, an apply does not drop a custom resource's nulls. A merge also leaves a null where it has
  // emptied a map or a list, which Kubernetes goes on to refuse; nobody asked for that one, so it may go.
  const nulls = resource.custom && holdsNull({ ...configuration, metadata: undefined }) ? "keep" : "drop";
  return inPlace(call, decode(resource, merged, live, nulls).object);
}

function holdsNull(value: unknown): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(holdsNull));
}

function patchedDocument({ request }: Call, body: BodyKind, current: KubeObject): unknown {
  if (request.patchType === "json") return applyJsonPatch(current, request.body);
  if (request.patchType === "merge") return applyMergePatch(current, request.body);
  return applyStrategicMergePatch(schemaOf(body), current, request.body);
}

/** The result of a JSON, merge or strategic-merge patch. A result that cannot be decoded is the patch's fault. */
export function patched(call: Call, body: BodyKind, current: KubeObject): KubeObject {
  const document = patchedDocument(call, body, current);
  let object: KubeObject;
  try {
    const decoded = decode(body, withResetKept(body, document), current);
    checkFields(call, body, decoded.unknownFields);
    object = decoded.object;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw invalidObject({ group: "", kind: "" }, "", [invalid("patch", "", error.message)]);
  }
  return inPlace(call, object);
}

/** The body of an apply. It may hold no unknown field, since nobody could own one. */
export function configurationIn(call: Call, body: BodyKind): JsonRecord {
  const given = call.request.body;
  const { apiVersion, kind } = body.type;
  if (!isRecord(given)) throw badRequest("error decoding YAML: the body is not an object");
  if (given.apiVersion !== apiVersion || given.kind !== kind) {
    const found = `${given.apiVersion ?? ""}, Kind=${given.kind ?? ""}`;
    throw badRequest(`invalid object type: ${found}; expected ${apiVersion}, Kind=${kind}`);
  }
  if (valueAt(given, ["metadata", "managedFields"]) != null) throw badRequest("metadata.managedFields must be nil");
  checkFields(call, body, []);
  try {
    const { value, unknownFields } = checkPartial(schemaOf(body), given);
    if (unknownFields.length === 0 && isRecord(value)) return value;
    throw new Error(unknownFields.map((path) => `.${path}: field not declared in schema`).join("\n"));
  } catch (error) {
    const subject = `${keyIn(call)}; ${apiVersion}, Kind=${kind}`;
    throw new ApiError(500, "", `failed to create typed patch object (${subject}): ${messageOf(error)}`);
  }
}
