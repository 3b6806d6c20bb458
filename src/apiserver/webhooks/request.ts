/** A request as webhooks and policies see it: in the version that their rules name. */
import { isKubeObject } from "../../api/object.ts";
import type { JsonRecord } from "../../api/values.ts";
import type { Admission } from "../admission.ts";
import type { Resource } from "../resource.ts";
import { isAboutNamespace } from "./matching.ts";

export type View = {
  readonly admission: Admission;
  readonly resource: Resource;
  readonly object: JsonRecord | undefined;
  readonly oldObject: JsonRecord | undefined;
};

export async function viewOf(admission: Admission, resource: Resource): Promise<View> {
  const object = await converted(admission.object, admission.resource, resource);
  const oldObject = await converted(admission.previous, admission.resource, resource);
  return { admission, resource, object, oldObject };
}

/** Goes by way of the stored version. A body of another kind, such as a Scale, is the same in every version. */
export async function converted(
  object: JsonRecord | undefined,
  from: Resource,
  to: Resource,
): Promise<JsonRecord | undefined> {
  if (from === to || !isKubeObject(object) || object.kind !== from.type.kind) return object;
  const stored = (await from.conversion?.toStored(object)) ?? object;
  return (await to.conversion?.fromStored([stored]))?.[0] ?? stored;
}

function resourceName({ type }: Resource): JsonRecord {
  return { group: type.group, version: type.version, resource: type.plural };
}

function kindName({ group, version, kind }: Admission["kind"]): JsonRecord {
  return { group, version, kind };
}

/** An AdmissionRequest, without its uid and its objects. */
export function describeRequest({ admission, resource }: View): JsonRecord {
  const { kind, subresource, name, user } = admission;
  const namespace = isAboutNamespace(admission) ? name : admission.namespace;
  return {
    kind: kindName(kind.kind === resource.type.kind ? resource.type : kind),
    resource: resourceName(resource),
    subResource: subresource,
    requestKind: kindName(kind),
    requestResource: resourceName(admission.resource),
    requestSubResource: subresource,
    name: name || undefined,
    namespace: namespace || undefined,
    operation: admission.operation,
    userInfo: { username: user.name, uid: user.uid, groups: user.groups, extra: user.extra },
    dryRun: admission.request.options.dryRun ?? false,
    options: admission.options() ?? null,
  };
}
