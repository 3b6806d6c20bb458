import { setMaxListeners } from "node:events";

/**
 * A controller that aborts with its parent, or earlier. Always abort it when the work is over:
 * that is what detaches it from the parent.
 */
export function childLifetime(parent?: AbortSignal): AbortController {
  const child = new AbortController();
  setMaxListeners(0, child.signal);
  if (parent === undefined) return child;
  const detach = onAbort(parent, () => child.abort(parent.reason));
  onAbort(child.signal, detach);
  return child;
}

/** A signal looks through all its listeners to add or remove one, and a server's has one for every watch. */
const actionsBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function actionsOf(signal: AbortSignal): Set<() => void> {
  const known = actionsBySignal.get(signal);
  if (known) return known;
  const actions = new Set<() => void>();
  actionsBySignal.set(signal, actions);
  signal.addEventListener("abort", () => runAll(actions), { once: true });
  return actions;
}

/** As with listeners, one that throws is an uncaught error, and does not keep the others from running. */
function runAll(actions: Set<() => void>): void {
  for (const action of actions) {
    try {
      action();
    } catch (error) {
      queueMicrotask(() => {
        throw error;
      });
    }
  }
  actions.clear();
}

/** Calls `action` when the signal aborts, or at once if it already has. Returns a function that calls this off. */
export function onAbort(signal: AbortSignal, action: () => void): () => void {
  if (signal.aborted) {
    action();
    return () => {};
  }
  const actions = actionsOf(signal);
  const entry = (): void => action();
  actions.add(entry);
  return () => actions.delete(entry);
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => void onAbort(signal, resolve));
}
