import type { Container, Pod, PodSpec } from "../../../api/types/core-v1.ts";
import { disallowedIf, each, type FieldErrors, invalidIf, VALID } from "../validation/fields.ts";
import {
  MIRROR_POD,
  validateAnnotationChanges,
  validatePodAnnotations,
  validateProfilesAgree,
} from "./spec/annotations.ts";
import { validatePodSpec } from "./spec/spec.ts";
import { validateSpecChanges } from "./update.ts";

export function validatePod(pod: Pod, previous: Pod | undefined): FieldErrors {
  if (previous === undefined) return [...validateContent(pod), ...validateNewPod(pod)];
  const { annotations } = pod.metadata;
  const annotationErrors = validateAnnotationChanges(annotations, previous.metadata.annotations);
  if (pod.spec !== previous.spec)
    return [...validateContent(pod), ...annotationErrors, ...validateSpecChanges(pod.spec, previous.spec)];
  if (annotations === previous.metadata.annotations) return VALID;
  return [...validatePodAnnotations("metadata.annotations", annotations, pod.spec), ...annotationErrors];
}

/** What must hold of a pod at any time, whichever route wrote it. */
export function validateContent({ metadata, spec }: Pod): FieldErrors {
  return [
    ...validatePodAnnotations("metadata.annotations", metadata.annotations, spec),
    ...validatePodSpec("spec", spec, metadata.name),
    ...each("spec.containers", spec.containers, validateImage),
    ...each("spec.initContainers", spec.initContainers, validateImage),
    ...each("spec.ephemeralContainers", spec.ephemeralContainers, validateImage),
    ...(spec.serviceAccountName ? VALID : validateNoTokens(spec)),
  ];
}

/** A template may hold a blank placeholder for its image; a pod may not. */
function validateImage(path: string, { image = "" }: Container): FieldErrors {
  return invalidIf(image.trim() !== image, `${path}.image`, image, "must not have leading or trailing whitespace");
}

function validateNoTokens({ volumes }: PodSpec): FieldErrors {
  return each("spec.volumes", volumes, (volumePath, { projected }) =>
    each(`${volumePath}.projected.sources`, projected?.sources, (path, { serviceAccountToken }) =>
      disallowedIf(
        serviceAccountToken !== undefined,
        `${path}.serviceAccountToken`,
        "must not be specified when serviceAccountName is not set",
      ),
    ),
  );
}

function validateNewPod({ metadata, spec }: Pod): FieldErrors {
  const isMirror = metadata.annotations?.[MIRROR_POD] !== undefined;
  return [
    ...disallowedIf(
      spec.ephemeralContainers !== undefined,
      "spec.ephemeralContainers",
      "cannot be set on create; use the ephemeralcontainers updates instead",
    ),
    ...disallowedIf(
      Boolean(spec.nodeName && spec.schedulingGates),
      "spec.nodeName",
      "cannot be set until all schedulingGates have been cleared",
    ),
    ...disallowedIf(
      isMirror && spec.resourceClaims !== undefined,
      "spec.resourceClaims",
      "static pods do not support resource claims",
    ),
    ...validateProfilesAgree("spec", metadata.annotations, spec),
  ];
}
