import { ConnectionError } from "../client/http-transport.ts";
import type { Transport } from "../client/transport.ts";
import { childLifetime, onAbort } from "../environment/lifetime.ts";

/** The line between a hub and a member in the same process. It can be cut, as a network can. */
export class MemberLink {
  #intact = childLifetime();
  #cuts = 0;

  /** Returns what mends this cut. The line works again once every cut is mended. */
  cut(): () => void {
    let isMended = false;
    this.#cuts++;
    this.#intact.abort();
    return () => {
      if (isMended) return;
      isMended = true;
      if (--this.#cuts === 0) this.#intact = childLifetime();
    };
  }

  carrying(transport: Transport): Transport {
    const check = (): void => {
      if (this.#intact.signal.aborted) throw new ConnectionError("the member is cut off from the hub");
    };
    return {
      async call(request) {
        check();
        return transport.call(request);
      },
      async raw(request) {
        check();
        return transport.raw(request);
      },
      watch: async (request, onEvent, signal) => {
        check();
        const lifetime = childLifetime(this.#intact.signal);
        const end = (): void => lifetime.abort();
        onAbort(signal, end);
        try {
          await transport.watch(request, onEvent, lifetime.signal);
        } finally {
          signal.removeEventListener("abort", end);
          end();
        }
      },
    };
  }
}
