import type { Node } from "../../api/types/core-v1.ts";
import type { Sign } from "./node-state.ts";

/** Which nodes have pulled which images. */
export class Images {
  readonly #sizes = new Map<string, Map<string, number>>();

  /** The image's size in bytes, by the name of each node that has it. */
  sizesOf(image: string): ReadonlyMap<string, number> | undefined {
    const hasTagOrDigest = image.lastIndexOf(":") > image.lastIndexOf("/");
    return this.#sizes.get(hasTagOrDigest ? image : `${image}:latest`);
  }

  count(node: Node, sign: Sign): void {
    for (const { names, sizeBytes = 0 } of node.status?.images ?? []) {
      for (const name of names ?? []) {
        const sizes = this.#sizes.get(name) ?? new Map<string, number>();
        if (sign > 0) sizes.set(node.metadata.name, Number(sizeBytes));
        else sizes.delete(node.metadata.name);
        if (sizes.size > 0) this.#sizes.set(name, sizes);
        else this.#sizes.delete(name);
      }
    }
  }
}
