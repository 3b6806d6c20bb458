/** The objects that a binding hands its policy as `params`, and who may point a policy at them. */
import { matchesSelector } from "../../api/labels.ts";
import type { KubeObject } from "../../api/object.ts";
import { splitApiVersion } from "../../api/resource-type.ts";
import type { ParamKind, ParamRef } from "../../api/types/admissionregistration-v1.ts";
import type { Admission } from "../admission.ts";
import type { RequestContext, ServerContext } from "../context.ts";
import type { Resource } from "../resource.ts";

/** One evaluation follows for each of `params`. `null` stands for an evaluation without any. */
export type FoundParams = { readonly params: readonly (KubeObject | null)[] } | { readonly problem: string };

export function resourceOfKind({ registry }: ServerContext, { apiVersion, kind }: ParamKind): Resource | undefined {
  return registry.all().find(({ type }) => type.kind === kind && type.apiVersion === apiVersion);
}

export async function findParams(admission: Admission, { type }: Resource, ref: ParamRef): Promise<FoundParams> {
  if (!type.namespaced && ref.namespace) {
    return { problem: "paramRef.namespace must not be provided for a cluster-scoped `paramKind`" };
  }
  const namespace = type.namespaced ? ref.namespace || admission.namespace : undefined;
  if (type.namespaced && !namespace) {
    return { problem: "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources" };
  }
  const { client } = admission.server;
  const params = ref.name
    ? [await client.find(type, { namespace, name: ref.name })].filter((found) => found !== undefined)
    : (await client.list(type, { namespace })).items.filter(({ metadata }) =>
        matchesSelector(ref.selector, metadata.labels),
      );
  if (params.length > 0 || ref.parameterNotFoundAction === "Allow") return { params };
  return { problem: "no params found for policy binding with `Deny` parameterNotFoundAction" };
}

/** A policy can quote its params in a message, so its author must be able to read them. What is unknown counts as `*`. */
export function mayReadParams({ server, user }: RequestContext, kind: ParamKind | undefined, ref: ParamRef): boolean {
  const group = kind ? splitApiVersion(kind.apiVersion ?? "").group : "*";
  const resource = (kind && resourceOfKind(server, kind)?.type.plural) ?? "*";
  return server.authorize({ user, verb: "get", group, resource, namespace: ref.namespace, name: ref.name }).allowed;
}
