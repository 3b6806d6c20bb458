import { ApiError } from "../api/errors.ts";
import { sleep } from "../environment/clock.ts";
import { messageOf } from "../environment/errors.ts";
import { backoffMs } from "./backoff.ts";
import type { ComponentContext } from "./component.ts";

/** How long a component waits to learn what became of its own write. After that it goes by what it knows. */
export const PATIENCE_MS = 5 * 60_000;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

/** Only a refusal shows that a write did not happen. After a broken connection or a server's failure, it may have. */
export function leavesDoubt(error: unknown): boolean {
  return !(error instanceof ApiError) || error.code >= 500;
}

/** Repeats a read until it is answered. Undefined if it is refused, if patience runs out or if the component stops. */
export async function findOut<T>(
  read: () => Promise<T>,
  { clock, log, signal }: Pick<ComponentContext, "clock" | "log" | "signal">,
): Promise<T | undefined> {
  const deadlineMs = clock.nowMs() + PATIENCE_MS;
  for (let failures = 1; !signal.aborted && clock.nowMs() < deadlineMs; failures++) {
    try {
      return await read();
    } catch (error) {
      log.debug("cannot find out what became of a write", { error: messageOf(error) });
      const isOverloaded = error instanceof ApiError && error.code === 429;
      if (!leavesDoubt(error) && !isOverloaded) return undefined;
    }
    await sleep(clock, backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
  }
  return undefined;
}
