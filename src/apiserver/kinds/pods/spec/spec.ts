import { dnsSubdomainProblems, qualifiedNameProblems } from "../../../../api/names.ts";
import type { PodSpec, PodTemplateSpec } from "../../../../api/types/core-v1.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  inRange,
  MAX_INT32,
  optional,
  requiredOneOf,
  wellFormed,
} from "../../validation/fields.ts";
import { validateAnnotations, validateLabels } from "../../validation/metadata.ts";
import { validatePodAnnotations, validateProfilesAgree } from "./annotations.ts";
import { validateContainers } from "./containers.ts";
import { validateNetwork } from "./network.ts";
import { validateOverhead, validatePodClaims, validatePodLevelResources } from "./resources.ts";
import { validateScheduling } from "./scheduling.ts";
import { validatePodSecurity } from "./security.ts";
import { validateVolumes } from "./volumes.ts";
import { validateHostProcess, validateOperatingSystem } from "./windows.ts";

const RESTART_POLICIES = ["Always", "OnFailure", "Never"];

/** The rules that hold for a pod and for a template alike. A template has no `podName`. */
export function validatePodSpec(path: string, spec: PodSpec, podName?: string): FieldErrors {
  const { errors: volumeErrors, usable } = validateVolumes(`${path}.volumes`, spec.volumes, podName);
  return [
    ...volumeErrors,
    ...optional(`${path}.resourceClaims`, spec.resourceClaims, validatePodClaims),
    ...validateContainers(path, spec, usable),
    ...optional(`${path}.resources`, spec.resources, (resourcesPath, resources) =>
      validatePodLevelResources(resourcesPath, resources, spec),
    ),
    ...requiredOneOf(`${path}.restartPolicy`, spec.restartPolicy, RESTART_POLICIES),
    ...validateNetwork(path, spec),
    ...validateScheduling(path, spec),
    ...validatePodSecurity(path, spec),
    ...validateHostProcess(path, spec),
    ...each(`${path}.readinessGates`, spec.readinessGates, (gatePath, { conditionType }) =>
      wellFormed(`${gatePath}.conditionType`, conditionType, qualifiedNameProblems),
    ),
    ...wellFormed(`${path}.serviceAccountName`, spec.serviceAccountName, dnsSubdomainProblems),
    ...inRange(`${path}.activeDeadlineSeconds`, spec.activeDeadlineSeconds, 1, MAX_INT32),
    ...wellFormed(`${path}.runtimeClassName`, spec.runtimeClassName, dnsSubdomainProblems),
    ...optional(`${path}.overhead`, spec.overhead, validateOverhead),
    ...validateOperatingSystem(path, spec),
  ];
}

/** Checks a template, unless it is the stored one. Kubernetes leaves `metadata` out of the paths that it reports. */
export function validatePodTemplate(path: string, template: PodTemplateSpec, previous?: PodTemplateSpec): FieldErrors {
  if (template === previous) return [];
  const { metadata = {}, spec } = template;
  return [
    ...validateLabels(`${path}.labels`, metadata.labels),
    ...validateAnnotations(`${path}.annotations`, metadata.annotations),
    ...validatePodAnnotations(`${path}.annotations`, metadata.annotations, spec),
    ...validatePodSpec(`${path}.spec`, spec),
    ...validateProfilesAgree(`${path}.spec`, metadata.annotations, spec),
    ...disallowedIf(
      spec.ephemeralContainers !== undefined,
      `${path}.spec.ephemeralContainers`,
      "ephemeral containers not allowed in pod template",
    ),
  ];
}
