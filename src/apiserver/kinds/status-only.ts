import { type KubeObject, withMetadata } from "../../api/object.ts";

/** For the newer kinds, whose `/status` cannot change labels, annotations, finalizers or owners either. */
export function withMetadataKept<T extends KubeObject>(object: T, previous: T | undefined): T {
  const { labels, annotations, finalizers, ownerReferences } = (previous ?? object).metadata;
  return withMetadata(object, { labels, annotations, finalizers, ownerReferences });
}
