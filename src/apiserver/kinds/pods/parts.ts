/** The two subresources through which a running pod's containers change. */
import { disallowed } from "../../../api/field-errors.ts";
import type { Container, Pod, PodSpec } from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { isSidecar, qosClassOf } from "../../../rules/pod-resources.ts";
import type { PartSubresource } from "../../subresource.ts";
import { withFields } from "../validation/defaulting.ts";
import { disallowedIf, each, type FieldErrors, invalidIf, VALID } from "../validation/fields.ts";
import { withoutDisabledFields } from "./disabled-fields.ts";
import { sameAmounts } from "./equality.ts";
import { MIRROR_POD } from "./spec/annotations.ts";
import { validateContent } from "./validate.ts";

export const ephemeralContainers: PartSubresource<Pod> = {
  type: "part",
  unowned: [["status"]],
  prepare: (pod, previous = pod) =>
    withSpec(pod, previous, withFields(previous.spec, { ephemeralContainers: pod.spec.ephemeralContainers })),
  validate: (pod, previous = pod) => [...validateContent(pod), ...validateOnlyAdded(pod, previous)],
};

export const resize: PartSubresource<Pod> = {
  type: "part",
  unowned: [["status"]],
  prepare: (pod, previous = pod) =>
    withSpec(
      pod,
      previous,
      withFields(previous.spec, {
        containers: resized(pod.spec.containers, previous.spec.containers),
        initContainers: pod.spec.initContainers && resized(pod.spec.initContainers, previous.spec.initContainers ?? []),
      }),
    ),
  validate: (pod, previous = pod) => [...validateContent(pod), ...validateResize(pod, previous)],
};

/** The stored pod with a new spec. Of the request's metadata, only its precondition and field ownership count. */
function withSpec(pod: Pod, previous: Pod, spec: PodSpec): Pod {
  const { managedFields, resourceVersion, uid } = pod.metadata;
  return {
    ...previous,
    metadata: withFields(previous.metadata, { managedFields, resourceVersion, uid }),
    spec: withoutDisabledFields(spec),
  };
}

function isMirror({ metadata }: Pod): boolean {
  return metadata.annotations?.[MIRROR_POD] !== undefined;
}

function validateOnlyAdded(pod: Pod, previous: Pod): FieldErrors {
  if (isMirror(previous)) return [disallowed("", "static pods do not support ephemeral containers")];
  return (previous.spec.ephemeralContainers ?? []).flatMap((old) => {
    const container = pod.spec.ephemeralContainers?.find(({ name }) => name === old.name);
    const fate = container === undefined ? "removed" : "changed";
    return disallowedIf(
      !deepEqual(container, old),
      "spec.ephemeralContainers",
      `existing ephemeral containers "${old.name}" may not be ${fate}`,
    );
  });
}

/** Containers that were added, removed or renamed stay as they were sent, for validation to refuse. */
function resized(containers: readonly Container[], previous: readonly Container[]): readonly Container[] {
  return containers.map((container, index) => {
    const old = previous[index];
    if (old?.name !== container.name) return container;
    return withFields(old, { resources: container.resources, resizePolicy: container.resizePolicy });
  });
}

function validateResize(pod: Pod, previous: Pod): FieldErrors {
  if (isMirror(previous)) return [disallowed("", "static pods cannot be resized")];
  if (previous.spec.os?.name === "windows") return [disallowed("", "windows pods cannot be resized")];
  if (previous.spec.resources) return [disallowed("", "pods with pod-level resources cannot be resized")];
  const qosClass = qosClassOf(pod);
  const running = previous.status?.containerStatuses?.find(({ state }) => state?.running);
  return [
    ...invalidIf(
      qosClass !== previous.status?.qosClass,
      "spec",
      qosClass,
      "Pod QOS Class may not change as a result of resizing",
    ),
    ...disallowedIf(
      running !== undefined && running.resources === undefined,
      "spec",
      "Pod running on node without support for resize",
    ),
    ...validateResizedList("containers", pod.spec, previous.spec),
    ...validateResizedList("initContainers", pod.spec, previous.spec),
  ];
}

function validateResizedList(list: "containers" | "initContainers", spec: PodSpec, previous: PodSpec): FieldErrors {
  if (spec[list]?.length !== previous[list]?.length)
    return [disallowed(`spec.${list}`, "containers may not be added or removed on resize")];
  return each(`spec.${list}`, spec[list], (path, container, index) => {
    const old = previous[list]?.[index];
    if (old?.name !== container.name)
      return [disallowed(`${path}.name`, "containers may not be renamed or reordered on resize")];
    if (container === old) return VALID;
    if (list === "initContainers" && !isSidecar(container)) {
      return disallowedIf(
        !sameAmounts(container, old),
        "spec",
        "resources for non-sidecar init containers are immutable",
      );
    }
    return [
      ...(["requests", "limits"] as const).flatMap((side) => {
        const isRemoved = Object.keys(old.resources?.[side] ?? {}).some(
          (name) => own(container.resources?.[side], name) === undefined,
        );
        return disallowedIf(isRemoved, `${path}.resources.${side}`, `resource ${side} cannot be removed`);
      }),
      ...disallowedIf(
        !sameAmounts(fixedResources(container), fixedResources(old)),
        "spec",
        "only cpu and memory resources are mutable",
      ),
    ];
  });
}

function fixedResources({ resources = {}, resizePolicy }: Container): unknown {
  const blank = { cpu: undefined, memory: undefined };
  return {
    ...resources,
    resizePolicy,
    requests: { ...resources.requests, ...blank },
    limits: { ...resources.limits, ...blank },
  };
}
