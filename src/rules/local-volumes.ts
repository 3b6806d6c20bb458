import { withMetadata } from "../api/object.ts";
import type { Node } from "../api/types/core-v1.ts";

/** The directory under which a node keeps local-path volumes. Only Flotilla's own nodes have it. */
export const VOLUME_ROOT_ANNOTATION = "flotilla.dev/volume-root";
/** Directories under that root for the node to remove. The provisioner adds names, and the node takes them off. */
export const DISCARDED_VOLUMES_ANNOTATION = "flotilla.dev/discarded-volumes";

/** These names go into a path, so nothing but a provisioned volume's name passes. */
const PROVISIONED_NAME = /^pvc-[0-9a-f-]+$/;

export function volumeRootOf(node: Node): string | undefined {
  return node.metadata.annotations?.[VOLUME_ROOT_ANNOTATION];
}

export function discardedVolumes(node: Node): string[] {
  const names = node.metadata.annotations?.[DISCARDED_VOLUMES_ANNOTATION]?.split(",") ?? [];
  return names.filter((name) => PROVISIONED_NAME.test(name));
}

export function withDiscardedVolumes(node: Node, names: readonly string[]): Node {
  const { [DISCARDED_VOLUMES_ANNOTATION]: _replaced, ...others } = node.metadata.annotations ?? {};
  const annotations = names.length > 0 ? { ...others, [DISCARDED_VOLUMES_ANNOTATION]: names.join(",") } : others;
  return withMetadata(node, { annotations });
}
