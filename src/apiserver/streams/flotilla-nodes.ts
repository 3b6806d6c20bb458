import type { Node } from "../../api/types/core-v1.ts";

/** The runtime of a node that Flotilla's agent runs, from its label. Any other node has none. */
export function runtimeOf(node: Node | undefined): string | undefined {
  return node?.metadata.labels?.["flotilla.dev/runtime"];
}
