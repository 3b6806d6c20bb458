import { Encoded } from "../../api/encoded.ts";
import { notFound } from "../../api/errors.ts";
import { isKubeObject, type KubeObject, withMetadata } from "../../api/object.ts";
import { isRecord } from "../../api/values.ts";
import { trackUpdate } from "../managed-fields/track-update.ts";
import { schemaOf } from "../registry.ts";
import type { Handlers } from "../resource.ts";
import type { ActionSubresource } from "../subresource.ts";
import { admissionOf, mutated } from "./admit.ts";
import { type Call, nameIn, type Outcome } from "./call.ts";
import { type BodyKind, builtinBody, checkFields, decode, decodeRequest, inPlace, reshape } from "./decode.ts";
import { filterOf } from "./filter.ts";
import { writerOf } from "./rules.ts";

/** Admits a POSTed object, hands it to whoever acts on it, and answers with the result. */
async function submit(
  call: Call,
  body: BodyKind,
  sent: KubeObject,
  act: (object: KubeObject) => unknown,
): Promise<Outcome> {
  const name = sent.metadata.name ?? "";
  const admission = admissionOf(call, { operation: "CREATE", body, name, object: sent, previous: undefined });
  const object = await mutated(call, admission);
  await call.admission.validate({ ...admission, object });
  const result = await act(object);
  if (!isKubeObject(result) || result.kind !== body.type.kind) {
    const success = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", code: 201 };
    return { type: "other", code: 201, value: result ?? success };
  }
  const writer = { ...writerOf(call, body.type.apiVersion), ignored: [] };
  const managedFields = trackUpdate(schemaOf(body), undefined, sent, writer);
  return { type: "other", code: 201, value: reshape(body, withMetadata(result, { managedFields }), undefined).object };
}

/** A POST to a subresource such as `binding`. */
export function performAction(call: Call, action: ActionSubresource): Promise<Outcome> {
  const body = { ...builtinBody(action.body), defaults: action.defaults };
  const sent = call.request.body;
  const isOlder = isRecord(sent) && action.olderVersions?.includes(String(sent.apiVersion));
  const { object, unknownFields } = decode(
    body,
    isOlder ? { ...sent, apiVersion: body.type.apiVersion } : sent,
    undefined,
  );
  checkFields(call, body, unknownFields);
  const named = object.metadata.name || !action.mayOmitName ? object : withMetadata(object, { name: nameIn(call) });
  return submit(call, body, inPlace(call, named), (admitted) => action.perform(admitted, call));
}

/** Serves a kind that is answered rather than stored, such as a review or a metric. */
export async function handle(call: Call, handlers: Handlers<KubeObject>): Promise<Outcome> {
  const { resource, request } = call;
  if (request.verb === "create") {
    return submit(call, resource, decodeRequest(call, resource, undefined), (object) =>
      handlers.create?.(object, call),
    );
  }
  const { matches } = filterOf(call);
  const items = ((await handlers.list?.(call)) ?? [])
    .filter(({ metadata }) => request.namespace === undefined || metadata.namespace === request.namespace)
    .filter((object) => matches?.(object) ?? true)
    .map((object) => new Encoded(object));
  if (request.verb === "list") return { type: "list", items, metadata: {} };
  const [encoded] = items;
  if (encoded === undefined) throw notFound(resource.type, nameIn(call));
  return { type: "object", code: 200, encoded };
}
