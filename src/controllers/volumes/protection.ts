import { controllerOf, isBeingDeleted, type KubeObject, withMetadata } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Pod,
  Pods,
} from "../../api/types/core-v1.ts";
import { type VolumeAttributesClass, VolumeAttributesClasses } from "../../api/types/storage-v1.ts";
import { type Action, consult, update } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { claimNamesOf } from "../../rules/volumes.ts";
import { claimsByAttributesClass, podsByClaim, volumesByAttributesClass } from "./indexes.ts";

const CLAIM_FINALIZER = "kubernetes.io/pvc-protection";
const ATTRIBUTES_FINALIZER = "kubernetes.io/vac-protection";
const VOLUME_FINALIZER = "kubernetes.io/pv-protection";

export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) === true;
}

export function withoutFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  return withMetadata(object, { finalizers: object.metadata.finalizers?.filter((each) => each !== finalizer) });
}

/** Keeps the finalizer on an object until it is deleted. From then on `planRelease` says whether the release is due. */
function protect<T extends KubeObject>(
  type: ResourceType<T>,
  object: T,
  finalizer: string,
  planRelease: (release: Action) => Action[],
): Action[] {
  const isProtected = hasFinalizer(object, finalizer);
  if (isBeingDeleted(object)) return isProtected ? planRelease(update(type, withoutFinalizer(object, finalizer))) : [];
  if (isProtected) return [];
  return [update(type, withMetadata(object, { finalizers: [...(object.metadata.finalizers ?? []), finalizer] }))];
}

/** Holds a deleted volume for as long as it is bound. */
function planVolume(volume: PersistentVolume): Action[] {
  return protect(PersistentVolumes, volume, VOLUME_FINALIZER, (release) =>
    volume.status?.phase === "Bound" ? [] : [release],
  );
}

function isUsing(pod: Pod, claim: PersistentVolumeClaim): boolean {
  if (!pod.spec.nodeName || !claimNamesOf(pod).includes(claim.metadata.name)) return false;
  // A pod that is deleted in the foreground waits for its ephemeral claim, which must not wait for it in turn.
  const hasShutDown = isBeingDeleted(pod) && pod.metadata.deletionGracePeriodSeconds === 0;
  return !(hasShutDown && controllerOf(claim)?.uid === pod.metadata.uid);
}

/** Holds a deleted claim for as long as a pod on a node mounts it. */
function planClaim({ claim, pods }: { claim: PersistentVolumeClaim; pods: readonly Pod[] }): Action[] {
  const isUsedBy = (candidates: readonly Pod[]): boolean => candidates.some((pod) => isUsing(pod, claim));
  const confirm = (release: Action): Action =>
    consult(async (client) => {
      const { items } = await client.list(Pods, { namespace: claim.metadata.namespace });
      return isUsedBy(items) ? [] : [release];
    });
  return protect(PersistentVolumeClaims, claim, CLAIM_FINALIZER, (release) =>
    isUsedBy(pods) ? [] : [confirm(release)],
  );
}

export const volumeProtection = defineController({
  name: "pv-protection-controller",
  setUp(on) {
    const volumes = on.primary(PersistentVolumes);
    return { observe: (name) => volumes.get(name), plan: planVolume };
  },
});

export const claimProtection = defineController({
  name: "pvc-protection-controller",
  setUp(on) {
    const claims = on.primary(PersistentVolumeClaims);
    const pods = on.related(Pods, (current, previous) =>
      previous && (!current || isBeingDeleted(current)) ? podsByClaim(previous) : [],
    );
    return {
      observe(key) {
        const claim = claims.get(key);
        return claim && { claim, pods: pods.index(podsByClaim).get(key) };
      },
      plan: planClaim,
    };
  },
});

/** Holds a deleted VolumeAttributesClass for as long as a volume or a claim names it. */
export const attributesClassProtection = defineController({
  name: "volumeattributesclass-protection-controller",
  setUp(on) {
    const classes = on.primary(VolumeAttributesClasses);
    const volumes = on.related(PersistentVolumes, (_, previous) =>
      previous ? volumesByAttributesClass(previous) : [],
    );
    const claims = on.related(PersistentVolumeClaims, (_, previous) =>
      previous ? claimsByAttributesClass(previous) : [],
    );
    const isNamed = (name: string): boolean =>
      volumes.index(volumesByAttributesClass).get(name).length > 0 ||
      claims.index(claimsByAttributesClass).get(name).length > 0;
    return {
      observe: (name) => classes.get(name),
      plan: (attributes: VolumeAttributesClass) =>
        protect(VolumeAttributesClasses, attributes, ATTRIBUTES_FINALIZER, (release) =>
          isNamed(attributes.metadata.name) ? [] : [release],
        ),
    };
  },
});
