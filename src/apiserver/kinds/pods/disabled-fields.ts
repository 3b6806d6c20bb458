/** Fields of features that Kubernetes 1.34 leaves off by default. It drops them without a word, and so do we. */
import type {
  Container,
  ContainerStatus,
  EnvVar,
  PodSpec,
  PodStatus,
  PodTemplateSpec,
  Volume,
} from "../../../api/types/core-v1.ts";
import { editEach, editIfSet, withFields } from "../validation/defaulting.ts";
import { editAllContainers } from "./containers.ts";

export function withoutDisabledTemplateFields(template: PodTemplateSpec): PodTemplateSpec {
  return withFields(template, { spec: withoutDisabledFields(template.spec) });
}

export function withoutDisabledFields(spec: PodSpec): PodSpec {
  return withFields(editAllContainers(spec, trimContainer), {
    hostnameOverride: undefined,
    volumes: editEach(spec.volumes, trimVolume),
  });
}

function trimContainer(container: Container): Container {
  return withFields(container, {
    restartPolicyRules: undefined,
    env: editEach(container.env, trimVariable),
    lifecycle: editIfSet(container.lifecycle, (lifecycle) => withFields(lifecycle, { stopSignal: undefined })),
  });
}

function trimVariable(variable: EnvVar): EnvVar {
  if (variable.valueFrom?.fileKeyRef === undefined) return variable;
  return { ...variable, valueFrom: withFields(variable.valueFrom, { fileKeyRef: undefined }) };
}

function trimVolume(volume: Volume): Volume {
  const projected = editIfSet(volume.projected, (source) => {
    if (!source.sources) return source;
    const sources = editEach(source.sources, (projection) =>
      withFields(projection, { clusterTrustBundle: undefined, podCertificate: undefined }),
    );
    return withFields(source, { sources });
  });
  return withFields(volume, { image: undefined, projected });
}

export function withoutDisabledStatusFields(status: PodStatus): PodStatus {
  return withFields(status, {
    extendedResourceClaimStatus: undefined,
    containerStatuses: editEach(status.containerStatuses, trimContainerStatus),
    initContainerStatuses: editEach(status.initContainerStatuses, trimContainerStatus),
    ephemeralContainerStatuses: editEach(status.ephemeralContainerStatuses, trimContainerStatus),
  });
}

function trimContainerStatus(status: ContainerStatus): ContainerStatus {
  return withFields(status, { allocatedResourcesStatus: undefined });
}
