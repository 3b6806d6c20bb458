import { controllerOf, controllerReference, isBeingDeleted, withMetadata } from "../../api/object.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import { type PersistentVolumeClaim, PersistentVolumeClaims, type Pod } from "../../api/types/core-v1.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, update, warning } from "../../reconcile/actions.ts";
import { claimName, ordinalRange, podName } from "./identity.ts";

/** Looks a claim up by name, in the set's namespace. */
export type FindClaim = (name: string) => PersistentVolumeClaim | undefined;

function existingClaims(set: StatefulSet, ordinal: number, find: FindClaim): PersistentVolumeClaim[] {
  return (set.spec.volumeClaimTemplates ?? []).flatMap((template) => find(claimName(set, template, ordinal)) ?? []);
}

export function createMissingClaims(set: StatefulSet, ordinal: number, find: FindClaim): Action[] {
  const { metadata, spec } = set;
  const isDeletedWithSet = spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete";
  return (spec.volumeClaimTemplates ?? []).flatMap((template) => {
    const name = claimName(set, template, ordinal);
    if (find(name) !== undefined) return [];
    const claim = {
      metadata: {
        name,
        namespace: metadata.namespace,
        labels: { ...template.metadata.labels, ...spec.selector.matchLabels },
        annotations: template.metadata.annotations,
        finalizers: template.metadata.finalizers,
        ownerReferences: isDeletedWithSet ? [controllerReference(set)] : undefined,
      },
      spec: template.spec,
    };
    const what = `create Claim ${name} Pod ${podName(set, ordinal)} in StatefulSet ${metadata.name}`;
    return create(PersistentVolumeClaims, claim, {
      onDone: () => [event(set, "SuccessfulCreate", `${what} success`)],
      onError: (error) => [warning(set, "FailedCreate", `${what} failed error: ${messageOf(error)}`)],
    });
  });
}

/** A claim of a missing pod that is being deleted, or is about to be collected. A new pod must wait for it to go. */
export function doomedClaim(set: StatefulSet, ordinal: number, find: FindClaim): PersistentVolumeClaim | undefined {
  const isPod = (owner: OwnerReference): boolean => owner.kind === "Pod" && owner.name === podName(set, ordinal);
  return existingClaims(set, ordinal, find).find(
    (claim) => isBeingDeleted(claim) || claim.metadata.ownerReferences?.some(isPod),
  );
}

/**
 * The retention policy works through garbage collection. A claim that should go with the set is owned by the set,
 * and one that should go with a scaled-down pod is handed to that pod before the pod is deleted.
 */
export function applyRetention(set: StatefulSet, pod: Pod, ordinal: number, find: FindClaim): Action[] {
  const wanted = wantedOwners(set, pod, ordinal);
  const isOurs = ({ kind, name }: OwnerReference): boolean =>
    [set, pod].some((owner) => owner.kind === kind && owner.metadata.name === name);
  const isCurrent = ({ uid }: OwnerReference): boolean => uid === set.metadata.uid || uid === pod.metadata.uid;
  return existingClaims(set, ordinal, find).flatMap((claim) => {
    const owners = claim.metadata.ownerReferences ?? [];
    // A claim left by an earlier set or pod of the same name is already on its way out.
    if (owners.some((owner) => isOurs(owner) && !isCurrent(owner))) return [];
    const controller = controllerOf(claim);
    const isForeign = controller !== undefined && !isOurs(controller);
    const ours = isForeign ? [] : wanted;
    if (deepEqual(owners.filter(isOurs), ours)) return [];
    const ownerReferences = [...owners.filter((owner) => !isOurs(owner)), ...ours];
    return update(PersistentVolumeClaims, withMetadata(claim, { ownerReferences }));
  });
}

function wantedOwners(set: StatefulSet, pod: Pod, ordinal: number): OwnerReference[] {
  const { whenDeleted, whenScaled } = set.spec.persistentVolumeClaimRetentionPolicy ?? {};
  const { first, end } = ordinalRange(set);
  if (whenScaled === "Delete" && (ordinal < first || ordinal >= end)) return [controllerReference(pod)];
  return whenDeleted === "Delete" ? [controllerReference(set)] : [];
}
