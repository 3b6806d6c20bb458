import type { Transport } from "../../client/transport.ts";
import { UserError } from "../../environment/errors.ts";

/**
 * How a library user reaches the server. Inside Flotilla objects are shared and never changed;
 * the user gets copies, and may do as they like.
 */
export function libraryTransport(inner: Transport, running: AbortSignal): Transport {
  function ensureRunning(): void {
    if (running.aborted) throw new UserError("The cluster has been stopped.");
  }

  return {
    async raw(request) {
      ensureRunning();
      return inner.raw(request);
    },
    async call(request) {
      ensureRunning();
      const copy = { ...request, body: structuredClone(request.body) };
      return structuredClone(await inner.call(copy));
    },
    async watch(request, onEvent, signal) {
      ensureRunning();
      return inner.watch(request, (event) => onEvent(structuredClone(event)), signal);
    },
  };
}
