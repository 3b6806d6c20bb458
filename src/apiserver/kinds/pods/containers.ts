import type { Container, PodSpec } from "../../../api/types/core-v1.ts";
import { editEach, withFields } from "../validation/defaulting.ts";
import { each, type FieldErrors, type Validator } from "../validation/fields.ts";

export function allContainers({ initContainers, containers, ephemeralContainers }: PodSpec): readonly Container[] {
  if (initContainers === undefined && ephemeralContainers === undefined) return containers;
  return [...(initContainers ?? []), ...containers, ...(ephemeralContainers ?? [])];
}

/** Checks the containers of all three lists. `path` is the spec's. */
export function eachContainer(path: string, spec: PodSpec, validate: Validator<Container>): FieldErrors {
  return [
    ...each(`${path}.initContainers`, spec.initContainers, validate),
    ...each(`${path}.containers`, spec.containers, validate),
    ...each(`${path}.ephemeralContainers`, spec.ephemeralContainers, validate),
  ];
}

/** Edits the containers that a pod starts with, which leaves out the ephemeral ones. */
export function editOwnContainers(spec: PodSpec, edit: (container: Container) => Container): PodSpec {
  return withFields(spec, {
    initContainers: editEach(spec.initContainers, edit),
    containers: editEach(spec.containers, edit),
  });
}

export function editAllContainers(spec: PodSpec, edit: (container: Container) => Container): PodSpec {
  return withFields(editOwnContainers(spec, edit), { ephemeralContainers: editEach(spec.ephemeralContainers, edit) });
}
