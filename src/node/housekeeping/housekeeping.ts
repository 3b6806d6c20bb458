import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { untilAborted } from "../../environment/lifetime.ts";
import { isExecuting } from "../runtimes/executing.ts";
import type { ServedNode } from "../server/request.ts";
import { Evictor } from "./evictor.ts";
import { ImageCollector } from "./image-collector.ts";
import { rotateLog } from "./log-rotation.ts";
import type { HousekeepingSettings } from "./settings.ts";

/** Keeps a node from filling up, until the signal aborts. Memory and disks cannot be watched, so it looks at intervals. */
export async function runHousekeeping(
  node: ServedNode,
  settings: HousekeepingSettings,
  signal: AbortSignal,
): Promise<void> {
  const { view, stats, clock, log } = node;
  const { runtime } = view;
  if (!isExecuting(runtime)) return;
  const images = runtime.images && new ImageCollector(node, runtime.images, settings);
  const evictor = new Evictor(node, runtime, images, settings);

  const chores = {
    // Regular readings keep the window of CPU rates short.
    "measure usage": () => stats.summary(),
    "rotate logs": async () => {
      for (const container of view.pods().flatMap(({ containers }) => containers)) {
        await rotateLog(container, runtime, settings.containerLogMaxBytes, clock.nowMs());
      }
    },
    "collect images": () => images?.collect(),
    "relieve pressure": () => evictor.check(signal),
  };

  async function doChores(): Promise<void> {
    while (!signal.aborted) {
      // The wait comes first, so that the agent has found its pods before anything is judged to be unused.
      await sleep(clock, settings.housekeepingIntervalMs, signal);
      for (const [name, chore] of Object.entries(chores)) {
        try {
          if (!signal.aborted) await chore();
        } catch (error) {
          if (!signal.aborted) log.warn(`cannot ${name}`, { node: view.name, error: messageOf(error) });
        }
      }
    }
  }
  // An eviction waits for the agent, which may be stopping too.
  await Promise.race([doChores(), untilAborted(signal)]);
}
