import { ApiError, badRequest, conflict, invalidObject } from "../../../api/errors.ts";
import { describeFieldErrors } from "../../../api/field-errors.ts";
import { type Binding, Bindings, type Pod, type PodCondition, Pods } from "../../../api/types/core-v1.ts";
import { withCondition } from "../../../rules/conditions.ts";
import type { RequestContext } from "../../context.ts";
import { defineResource } from "../../resource.ts";
import { defineAction } from "../../subresource.ts";
import { withFields } from "../validation/defaulting.ts";
import { oneOf, present } from "../validation/fields.ts";
import { validateAnnotations } from "../validation/metadata.ts";

const POD_BINDINGS = { group: "", plural: "pods/binding" };
const SCHEDULED: PodCondition = { type: "PodScheduled", status: "True", lastProbeTime: null };

/** How a scheduler gives a pod its node: the only way in which `spec.nodeName` changes. */
export const podBinding = defineAction({ body: Bindings, perform: bind });

/** The older route to the same act. */
export const bindings = defineResource({ type: Bindings, handlers: { create: bind } });

async function bind(binding: Binding, { server, request }: RequestContext): Promise<void> {
  const { metadata, target } = binding;
  const name = request.name ?? metadata.name;
  const targetErrors = [...oneOf("target.kind", target.kind, ["Node"]), ...present("target.name", target.name)];
  // Kubernetes answers a bad target with 500, not with 422.
  if (targetErrors.length > 0) throw new ApiError(500, "", describeFieldErrors(targetErrors));
  if (!name) throw badRequest("Name parameter required.");
  const errors = validateAnnotations("metadata.annotations", metadata.annotations);
  if (errors.length > 0) throw invalidObject(Bindings, name, errors);
  const ref = { namespace: request.namespace, name };
  await server.rewrite(Pods, ref, (pod) => bound(pod, binding, server.clock.nowMs()), request.options);
}

function bound(pod: Pod, binding: Binding, nowMs: number): Pod {
  const obstacle = obstacleTo(binding, pod);
  if (obstacle !== undefined) throw conflict(POD_BINDINGS, pod.metadata.name, obstacle);
  const { annotations } = binding.metadata;
  return {
    ...pod,
    metadata: annotations
      ? withFields(pod.metadata, { annotations: { ...pod.metadata.annotations, ...annotations } })
      : pod.metadata,
    spec: { ...pod.spec, nodeName: binding.target.name },
    status: { ...pod.status, conditions: withCondition(pod.status?.conditions, SCHEDULED, nowMs) },
  };
}

function obstacleTo({ metadata: wanted }: Binding, { metadata, spec }: Pod): string | undefined {
  if (wanted.uid && wanted.uid !== metadata.uid) {
    return `Precondition failed: UID in precondition: ${wanted.uid}, UID in object meta: ${metadata.uid}`;
  }
  if (wanted.resourceVersion && wanted.resourceVersion !== metadata.resourceVersion) {
    return `Precondition failed: ResourceVersion in precondition: ${wanted.resourceVersion}, ResourceVersion in object meta: ${metadata.resourceVersion}`;
  }
  if (metadata.deletionTimestamp) return `pod ${metadata.name} is being deleted, cannot be assigned to a host`;
  if (spec.nodeName) return `pod ${metadata.name} is already assigned to node "${spec.nodeName}"`;
  return spec.schedulingGates ? `pod ${metadata.name} has non-empty .spec.schedulingGates` : undefined;
}
