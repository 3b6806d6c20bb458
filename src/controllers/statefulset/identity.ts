import type { Labels } from "../../api/labels.ts";
import type { Draft } from "../../api/object.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import type { PersistentVolumeClaim, Pod, PodTemplateSpec } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { REVISION_LABEL } from "../../rules/revisions.ts";
import { podFromTemplate } from "../workloads/pods.ts";

/** A template, and the name of the ControllerRevision that holds it. */
export type Version = { readonly name: string; readonly template: PodTemplateSpec };

const NUMBERED_NAME = /^(.+)-(0|[1-9]\d{0,9})$/;

export function podName(set: StatefulSet, ordinal: number): string {
  return `${set.metadata.name}-${ordinal}`;
}

/** `db-2` is number 2 of `db`. */
export function splitPodName(name: string): { setName: string; ordinal: number } | undefined {
  const [, setName, digits] = NUMBERED_NAME.exec(name) ?? [];
  return setName === undefined ? undefined : { setName, ordinal: Number(digits) };
}

export function ordinalOf(set: StatefulSet, pod: Pod): number | undefined {
  const parts = splitPodName(pod.metadata.name);
  return parts?.setName === set.metadata.name ? parts.ordinal : undefined;
}

/** The ordinals that should have a pod, from `first` up to but not including `end`. */
export function ordinalRange({ spec }: StatefulSet): { first: number; end: number } {
  const first = spec.ordinals?.start ?? 0;
  return { first, end: first + (spec.replicas ?? 1) };
}

export function revisionNameOf(pod: Pod): string | undefined {
  return own(pod.metadata.labels, REVISION_LABEL);
}

export function identityLabels(set: StatefulSet, ordinal: number): Labels {
  return {
    "statefulset.kubernetes.io/pod-name": podName(set, ordinal),
    "apps.kubernetes.io/pod-index": String(ordinal),
  };
}

export function claimName(set: StatefulSet, template: PersistentVolumeClaim, ordinal: number): string {
  return `${template.metadata.name}-${podName(set, ordinal)}`;
}

/** A pod whose name, host name and volumes are the same every time that it is made. */
export function draftPod(set: StatefulSet, version: Version, ordinal: number): Draft<Pod> {
  const { metadata, spec } = podFromTemplate(set, version.template);
  const name = podName(set, ordinal);
  const claimed = (set.spec.volumeClaimTemplates ?? []).map((template) => ({
    name: template.metadata.name,
    persistentVolumeClaim: { claimName: claimName(set, template, ordinal) },
  }));
  const others = (spec.volumes ?? []).filter((volume) => !claimed.some((claim) => claim.name === volume.name));
  const labels = { ...metadata.labels, ...identityLabels(set, ordinal), [REVISION_LABEL]: version.name };
  return {
    metadata: { ...metadata, name, labels },
    spec: { ...spec, hostname: name, subdomain: set.spec.serviceName, volumes: [...claimed, ...others] },
  };
}
