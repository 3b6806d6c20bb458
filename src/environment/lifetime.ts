import { setMaxListeners } from "node:events";

/**
 * A controller that aborts with its parent, or earlier. Always abort it when the work is over:
 * that is what detaches it from the parent.
 */
export function childLifetime(parent?: AbortSignal): AbortController {
  const child = new AbortController();
  setMaxListeners(0, child.signal);
  if (parent === undefined) return child;
  const abort = (): void => child.abort(parent.reason);
  if (parent.aborted) abort();
  else parent.addEventListener("abort", abort, { once: true });
  child.signal.addEventListener("abort", () => parent.removeEventListener("abort", abort), { once: true });
  return child;
}

/** Calls `action` when the signal aborts, or at once if it already has. */
export function onAbort(signal: AbortSignal, action: () => void): void {
  if (signal.aborted) action();
  else signal.addEventListener("abort", action, { once: true });
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => onAbort(signal, resolve));
}
