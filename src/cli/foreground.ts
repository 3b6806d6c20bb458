import { childLifetime, untilAborted } from "../environment/lifetime.ts";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** One Ctrl-C can arrive twice: from the terminal, and again from a parent such as npm. */
const SAME_PRESS_MS = 1000;

/**
 * Runs a server until the process is told to stop, then stops it in good order.
 * A second Ctrl-C ends the process at once.
 */
export async function runInForeground(
  start: (signal: AbortSignal) => Promise<{ stop(): Promise<void> }>,
): Promise<void> {
  const stopping = childLifetime();
  let askedAtMs: number | undefined;
  const onSignal = (): void => {
    askedAtMs ??= performance.now();
    if (performance.now() - askedAtMs > SAME_PRESS_MS) process.exit(130);
    stopping.abort();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  // A closed terminal or pipe must not end the server before it has stopped its pods.
  for (const output of [process.stdout, process.stderr]) output.on("error", () => output.destroy());

  const running = await start(stopping.signal);
  await untilAborted(stopping.signal);
  await running.stop();
}
