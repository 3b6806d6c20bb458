import type { PartFactory } from "../apiserver/part.ts";
import type { NodeView } from "../node/node-view.ts";

/** What runs beside the agents of this process, and how the API server reaches it. */
export type NodeServices = {
  readonly serverParts: PartFactory[];
  /** Serves one node until the signal aborts, which is before its agent stops. */
  attach(node: NodeView, signal: AbortSignal): Promise<void>;
};

export function createNodeServices(): NodeServices {
  return { serverParts: [], attach: () => Promise.resolve() };
}
