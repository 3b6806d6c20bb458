import { invalidObject } from "../../api/errors.ts";
import { dnsSubdomainProblems, pathSegmentProblems } from "../../api/names.ts";
import type { KubeObject } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { validateMetadata } from "../kinds/validation/metadata.ts";
import type { Writer } from "../managed-fields/track-update.ts";
import type { FieldPath, Resource, WriteRules } from "../resource.ts";
import type { Call } from "./call.ts";

/** The rules of the route that a call came by: the resource's own, or those of its status or another part. */
export function rulesOf({ resource, request: { subresource } }: Call): WriteRules<KubeObject> {
  if (subresource === "status" && resource.status) return resource.status;
  const part = subresource === undefined ? undefined : resource.subresources?.[subresource];
  return part?.type === "part" ? part : resource;
}

function usuallyUnowned({ resource, request }: Call): readonly FieldPath[] {
  if (request.subresource === "status") return [["spec"]];
  return resource.status ? [["status"]] : [];
}

/** Who is writing, as managedFields will record it. */
export function writerOf(call: Call, apiVersion: string = call.resource.type.apiVersion): Writer {
  return {
    manager: call.manager,
    apiVersion,
    subresource: call.request.subresource,
    time: formatTime(call.server.clock.nowMs()),
    ignored: rulesOf(call).unowned ?? usuallyUnowned(call),
  };
}

/** Whatever a kind allows, a name must be safe as one segment of a path and of a key. */
function nameProblems(resource: Resource, name: string): readonly string[] {
  if (resource.nameProblems === undefined) return dnsSubdomainProblems(name);
  const problems = resource.nameProblems(name);
  return problems.length > 0 ? problems : pathSegmentProblems(name);
}

/** Throws 422 with every problem, or passes on the warnings. */
export function validate(call: Call, object: KubeObject, previous: KubeObject | undefined): void {
  const { resource } = call;
  const rules = rulesOf(call);
  const errors = [
    ...validateMetadata(object.metadata, previous?.metadata, {
      namespaced: resource.type.namespaced,
      builtinGroup: resource.custom ? undefined : resource.type.group,
      nameProblems: (name) => nameProblems(resource, name),
    }),
    ...(rules.validate?.(object, previous, call) ?? []),
  ];
  if (errors.length > 0) throw invalidObject(resource.type, object.metadata.name, errors);
  for (const warning of rules.warnings?.(object, previous) ?? []) call.warn(warning);
}
