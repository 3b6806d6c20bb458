import { ApiError, methodNotAllowed, noSuchRoute } from "../../api/errors.ts";
import type { KubeObject } from "../../api/object.ts";
import { type ApiRequest, PATCH_MEDIA_TYPES } from "../../api/request.ts";
import { own } from "../../api/values.ts";
import { verbsOf } from "../registry.ts";
import type { Resource } from "../resource.ts";
import type { Subresource } from "../subresource.ts";
import type { Call, Outcome } from "./call.ts";
import { create } from "./create.ts";
import { remove, removeCollection } from "./delete.ts";
import { checkWriteOptions } from "./options.ts";
import { patch } from "./patch.ts";
import { findCommitted, list } from "./read.ts";
import { getScale, writeScale } from "./scale.ts";
import { handle, performAction } from "./unstored.ts";
import { update } from "./update.ts";

type Route = Pick<ApiRequest, "namespace" | "name" | "subresource"> & { readonly verb: string };

const PART_VERBS = ["get", "patch", "update"];
const VERBS_WITH_A_NAME = ["get", "update", "patch", "delete"];

export function subresourceOf(resource: Resource, name: string | undefined): Subresource<KubeObject> | undefined {
  return name === undefined ? undefined : own(resource.subresources, name);
}

/** The verbs of a subresource, or undefined if the resource has none of that name. */
export function subresourceVerbs(resource: Resource, name: string): readonly string[] | undefined {
  if ((name === "status" && resource.status) || (name === "scale" && resource.scale)) return PART_VERBS;
  const subresource = subresourceOf(resource, name);
  if (subresource === undefined) return undefined;
  return subresource.type === "action" ? ["create"] : (subresource.verbs ?? PART_VERBS);
}

/** Throws 404 for a path that the resource does not have, and 405 for a verb that it does not take there. */
export function checkRoute(resource: Resource, { verb, namespace, name, subresource }: Route): void {
  const { namespaced } = resource.type;
  const lacksNamespace = namespaced && namespace === undefined;
  if ((!namespaced && namespace !== undefined) || (lacksNamespace && name !== undefined)) throw noSuchRoute();
  const verbs: readonly string[] | undefined = subresource
    ? subresourceVerbs(resource, subresource)
    : verbsOf(resource);
  if (verbs === undefined) throw noSuchRoute();
  const fitsPath =
    subresource !== undefined || verb === "watch" || VERBS_WITH_A_NAME.includes(verb) === (name !== undefined);
  const writesEverywhere = lacksNamespace && verb !== "list" && verb !== "watch";
  if (!verbs.includes(verb) || !fitsPath || writesEverywhere) throw methodNotAllowed();
}

export function unsupportedMediaType(accepted: readonly string[]): ApiError {
  const message = `the body of the request was in an unknown format - accepted media types include: ${accepted.join(", ")}`;
  return new ApiError(415, "UnsupportedMediaType", message);
}

/** A custom resource's schema says nothing about how its lists merge. */
export function patchMediaTypesOf(resource: Resource): string[] {
  return Object.values(PATCH_MEDIA_TYPES).filter((type) => !resource.custom || type !== PATCH_MEDIA_TYPES.strategic);
}

/** Serves every verb but watch. */
export async function dispatch(call: Call): Promise<Outcome> {
  const { resource, request } = call;
  const { verb, patchType } = request;
  if (verb === "create" || verb === "update" || verb === "patch") checkWriteOptions(request);
  if (patchType === "strategic" && resource.custom) throw unsupportedMediaType(patchMediaTypesOf(resource));

  const subresource = subresourceOf(resource, request.subresource);
  if (subresource?.type === "action") return performAction(call, subresource);
  if (subresource?.type === "connect") throw methodNotAllowed();
  if (request.subresource === "scale" && resource.scale) {
    return verb === "get" ? getScale(call, resource.scale) : writeScale(call, resource.scale);
  }
  if (resource.handlers) return handle(call, resource.handlers);

  switch (verb) {
    case "get":
      return { type: "object", code: 200, encoded: await findCommitted(call) };
    case "list":
      return list(call);
    case "create":
      return create(call);
    case "update":
      return update(call);
    case "patch":
      return patch(call);
    case "delete":
      return remove(call);
    case "deletecollection":
      return removeCollection(call);
    case "watch":
      throw methodNotAllowed();
  }
}
