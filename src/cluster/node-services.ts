import type { PartFactory } from "../apiserver/part.ts";
import { streamsPart } from "../apiserver/streams/part.ts";
import type { Environment } from "../environment/environment.ts";
import { type HousekeepingOptions, resolveHousekeeping } from "../node/housekeeping/settings.ts";
import type { NodeView } from "../node/node-view.ts";
import { LocalNodes } from "../node/server/local-nodes.ts";
import type { ServedNode } from "../node/server/request.ts";
import { NodeStats } from "../node/stats/node-stats.ts";
import type { Credentials } from "../pki/credentials.ts";

/** What runs beside the agents of this process, and how the API server reaches it. */
export type NodeServices = {
  readonly serverParts: PartFactory[];
  /** Serves one node until the signal aborts, which is before its agent stops. */
  attach(node: NodeView, signal: AbortSignal): Promise<void>;
};

export function servedNode(view: NodeView, { clock, random, log }: Environment): ServedNode {
  return { clock, random, log, view, stats: new NodeStats(view, clock) };
}

/** Collects images, rotates logs and relieves pressure until the signal aborts. A simulated node has no need to. */
export async function keepHouse(node: ServedNode, options: HousekeepingOptions, signal: AbortSignal): Promise<void> {
  const { executes, isolates } = node.view.runtime.features;
  if (!executes) return;
  const { runHousekeeping } = await import("../node/housekeeping/housekeeping.ts");
  await runHousekeeping(node, resolveHousekeeping(options, isolates), signal);
}

/** Throws a UserError if the options make no sense. */
export function checkHousekeeping(options: HousekeepingOptions): void {
  resolveHousekeeping(options, true);
}

export function createNodeServices(
  options: HousekeepingOptions,
  environment: Environment,
  { ca }: Credentials,
): NodeServices {
  const localNodes = new LocalNodes();
  return {
    serverParts: [streamsPart({ ca, localNodes })],
    attach(view, signal) {
      const node = servedNode(view, environment);
      localNodes.add(node, signal);
      return keepHouse(node, options, signal);
    },
  };
}
