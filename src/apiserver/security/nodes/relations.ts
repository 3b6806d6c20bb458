import { keyOf, type ObjectRef } from "../../../api/object.ts";
import {
  type PersistentVolume,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Pod,
  Pods,
} from "../../../api/types/core-v1.ts";
import { ResourceSlices } from "../../../api/types/resource-v1.ts";
import { VolumeAttachments } from "../../../api/types/storage-v1.ts";
import { Buckets } from "../../../reconcile/indexes.ts";
import {
  MIRROR_ANNOTATION,
  POD_REFERENCES,
  type ReferencedResource,
  volumeUsesSecret,
} from "../../../rules/pod-references.ts";
import type { Reader } from "../../context.ts";

export type RelatedResource =
  ReferencedResource | "pods" | "persistentvolumes" | "volumeattachments" | "resourceslices";

/**
 * Says whether an object has to do with a node: node → pod → Secret, ConfigMap, account or claim → volume → Secret.
 * Only the first step is indexed. A node has about a hundred pods, and walking them costs less than keeping every
 * reference of every pod in memory.
 */
export class NodeRelations {
  readonly #reader: Reader;
  #podsByNode: Buckets<Pod> | undefined;

  constructor(reader: Reader) {
    this.#reader = reader;
  }

  has(node: string, resource: RelatedResource, ref: ObjectRef): boolean {
    const reader = this.#reader;
    switch (resource) {
      case "pods":
        return reader.get(Pods, ref)?.spec.nodeName === node;
      case "volumeattachments":
        return reader.get(VolumeAttachments, ref)?.spec.nodeName === node;
      case "resourceslices":
        return reader.get(ResourceSlices, ref)?.spec.nodeName === node;
      case "persistentvolumes": {
        const { namespace, name } = reader.get(PersistentVolumes, ref)?.spec?.claimRef ?? {};
        return name !== undefined && this.#isUsedByPod(node, "persistentvolumeclaims", { namespace, name });
      }
      case "secrets":
        return (
          this.#isUsedByPod(node, resource, ref) ||
          this.#volumesOn(node).some((volume) => volumeUsesSecret(volume, ref.namespace, ref.name))
        );
      default:
        return this.#isUsedByPod(node, resource, ref);
    }
  }

  #isUsedByPod(node: string, resource: ReferencedResource, { namespace, name }: ObjectRef): boolean {
    const namesIn = POD_REFERENCES[resource];
    return this.#podsOn(node).some((pod) => pod.metadata.namespace === namespace && namesIn(pod).includes(name));
  }

  #volumesOn(node: string): PersistentVolume[] {
    return this.#podsOn(node).flatMap((pod) =>
      POD_REFERENCES.persistentvolumeclaims(pod).flatMap((name) =>
        name ? (this.#volumeOf({ namespace: pod.metadata.namespace, name }) ?? []) : [],
      ),
    );
  }

  /** Anyone can write a volume's name into a claim, so the volume must name the claim too. */
  #volumeOf(claim: ObjectRef): PersistentVolume | undefined {
    const name = this.#reader.get(PersistentVolumeClaims, claim)?.spec?.volumeName;
    const volume = name ? this.#reader.get(PersistentVolumes, { name }) : undefined;
    const claimRef = volume?.spec?.claimRef;
    return claimRef?.name === claim.name && claimRef.namespace === claim.namespace ? volume : undefined;
  }

  /** The index starts with the first question, so a cluster whose nodes never ask pays nothing. */
  #podsOn(node: string): Pod[] {
    if (this.#podsByNode === undefined) {
      const index = new Buckets(nodeGrantedBy);
      this.#reader.onChange(Pods, (current, previous) => {
        const pod = current ?? previous;
        if (pod) index.replace(keyOf(pod), current, previous);
      });
      this.#podsByNode = index;
    }
    return this.#podsByNode.get(node);
  }
}

/** A node writes its mirror pods itself, so they must not give it access to anything. */
function nodeGrantedBy({ metadata, spec }: Pod): string[] {
  return spec.nodeName && metadata.annotations?.[MIRROR_ANNOTATION] === undefined ? [spec.nodeName] : [];
}
