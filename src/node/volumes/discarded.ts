import { join } from "node:path";
import { Nodes } from "../../api/types/core-v1.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { discardedVolumes, withDiscardedVolumes } from "../../rules/local-volumes.ts";
import { removeTree } from "../host-files.ts";
import type { PodContext } from "../pods/context.ts";

const RETRY_MS = 10_000;

/** Removes the provisioned volumes that the Node lists as discarded, until it lists none. Never rejects. */
export async function removeDiscardedVolumes(context: PodContext): Promise<void> {
  const { client, clock, log, nodeName, paths, runtime, signal } = context;
  let names = discardedVolumes(context.node());
  while (names.length > 0 && !signal.aborted) {
    const removed = names;
    try {
      if (runtime.features.executes) await Promise.all(removed.map((name) => removeTree(join(paths.claims, name))));
      const node = await client.modify(Nodes, { name: nodeName }, (current) => {
        const left = discardedVolumes(current).filter((name) => !removed.includes(name));
        return withDiscardedVolumes(current, left);
      });
      names = discardedVolumes(node);
    } catch (error) {
      log.warn("cannot remove a discarded volume", { error: messageOf(error) });
      await sleep(clock, RETRY_MS, signal);
    }
  }
}
