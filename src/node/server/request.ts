import type { Environment } from "../../environment/environment.ts";
import type { NodeView } from "../node-view.ts";
import type { NodeStats } from "../stats/node-stats.ts";

/** A node, with all that its server and its housekeeping need. */
export type ServedNode = Environment & { readonly view: NodeView; readonly stats: NodeStats };

export type NodeRequest = {
  readonly node: ServedNode;
  /** The parts of the path. The first names the route. */
  readonly segments: readonly string[];
  readonly query: URLSearchParams;
};

export function isSet(query: URLSearchParams, name: string): boolean {
  return ["1", "true"].includes(query.get(name) ?? "");
}
