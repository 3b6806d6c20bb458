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
import { isSidecar } from "../../../rules/pod-resources.ts";
import { editEach, editIfSet, withFields } from "../validation/defaulting.ts";
import { editAllContainers } from "./containers.ts";

export function withoutDisabledTemplateFields(template: PodTemplateSpec): PodTemplateSpec {
  return withFields(template, { spec: withoutDisabledFields(template.spec) });
}

export function withoutDisabledFields(given: PodSpec): PodSpec {
  const spec = editAllContainers(withoutImageVolumes(given), trimContainer);
  // Of the restart policies that a container may have of its own, only a sidecar's is on.
  return withFields(spec, {
    hostnameOverride: undefined,
    volumes: editEach(spec.volumes, trimVolume),
    initContainers: editEach(spec.initContainers, (container) =>
      isSidecar(container) ? container : withoutRestartPolicy(container),
    ),
    containers: editEach(spec.containers, withoutRestartPolicy),
    ephemeralContainers: editEach(spec.ephemeralContainers, withoutRestartPolicy),
  });
}

function withoutRestartPolicy(container: Container): Container {
  return withFields(container, { restartPolicy: undefined });
}

/** The whole volume goes, and its mounts with it. */
function withoutImageVolumes(spec: PodSpec): PodSpec {
  if (!spec.volumes?.some(({ image }) => image)) return spec;
  const names = new Set(spec.volumes.filter(({ image }) => image).map(({ name }) => name));
  const unmounted = editAllContainers(spec, (container) =>
    withFields(container, { volumeMounts: container.volumeMounts?.filter(({ name }) => !names.has(name)) }),
  );
  return { ...unmounted, volumes: spec.volumes.filter(({ image }) => !image) };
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
  return withFields(volume, { projected });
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
