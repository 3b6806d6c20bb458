import { controllerOf, controllerReference, isBeingDeleted, keyOf, keyOfRef } from "../../api/object.ts";
import { type PersistentVolumeClaim, PersistentVolumeClaims, type Pod, Pods } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, warning } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { ephemeralClaimName } from "../../rules/volumes.ts";
import { podsByClaim } from "./indexes.ts";

type Observed = { readonly pod: Pod; claimAt(key: string): PersistentVolumeClaim | undefined };

/** Makes a claim for each of a pod's generic ephemeral volumes. The pod owns it, so it goes when the pod does. */
function plan({ pod, claimAt }: Observed): Action[] {
  return (pod.spec.volumes ?? []).flatMap((volume) => {
    const template = volume.ephemeral?.volumeClaimTemplate;
    if (template === undefined) return [];
    const ref = { namespace: pod.metadata.namespace, name: ephemeralClaimName(pod, volume.name) };
    const fail = (why: string): Action[] => [warning(pod, "FailedBinding", `ephemeral volume ${volume.name}: ${why}`)];
    const existing = claimAt(keyOfRef(ref));
    if (existing) {
      const isOwn = controllerOf(existing)?.uid === pod.metadata.uid;
      return isOwn ? [] : fail(`PVC ${keyOf(existing)} was not created for pod ${keyOf(pod)} (pod is not owner)`);
    }
    const { labels, annotations } = template.metadata ?? {};
    const metadata = { ...ref, labels, annotations, ownerReferences: [controllerReference(pod)] };
    const onError = (error: unknown): Action[] => fail(messageOf(error));
    return [create(PersistentVolumeClaims, { metadata, spec: template.spec }, { onError })];
  });
}

export const ephemeralVolumes = defineController<Observed>({
  name: "ephemeral-volume-controller",
  setUp(on) {
    const pods = on.related(Pods, (pod, previous) =>
      !previous && pod?.spec.volumes?.some(({ ephemeral }) => ephemeral) ? [keyOf(pod)] : [],
    );
    const claims = on.related(PersistentVolumeClaims, (current, previous) =>
      previous && !current ? pods.index(podsByClaim).get(keyOf(previous)).map(keyOf) : [],
    );
    return {
      observe(key) {
        const pod = pods.get(key);
        return pod && !isBeingDeleted(pod) ? { pod, claimAt: (claimKey) => claims.get(claimKey) } : undefined;
      },
      plan,
    };
  },
});
