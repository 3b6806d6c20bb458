import type { Transport } from "../../client/transport.ts";

/** Inside Flotilla objects are shared and never changed. A library user gets copies, and may do as they like. */
export function copyingTransport(inner: Transport): Transport {
  return {
    raw: (request) => inner.raw(request),
    call: async (request) => structuredClone(await inner.call({ ...request, body: structuredClone(request.body) })),
    watch: (request, onEvent, signal) => inner.watch(request, (event) => onEvent(structuredClone(event)), signal),
  };
}
