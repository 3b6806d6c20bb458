import { isNotFound } from "../../api/errors.ts";
import { messageOf } from "../../environment/errors.ts";
import type { WorkQueue } from "../../reconcile/work-queue.ts";
import type { ServerContext } from "../context.ts";

/** Works through a queue until the server stops, trying a key again if it fails for any reason but its object's going. */
export function workThrough(
  { log, signal }: ServerContext,
  queue: WorkQueue,
  task: string,
  work: (key: string) => Promise<unknown>,
): Promise<void> {
  return queue.run(async (key) => {
    try {
      await work(key);
      queue.succeeded(key);
    } catch (error) {
      if (signal.aborted || isNotFound(error)) return queue.succeeded(key);
      queue.retry(key);
      log.warn(`cannot ${task}; will retry`, { key, error: messageOf(error) });
    }
  });
}
