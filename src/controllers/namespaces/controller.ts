import { isBeingDeleted } from "../../api/object.ts";
import type { WatchEvent } from "../../api/request.ts";
import { type Namespace, Namespaces } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { type Action, consult } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { CONTENT_FINALIZER, plan } from "./plan.ts";
import { type Remainder, sweep } from "./sweep.ts";

export const namespaceController = defineController<Namespace>({
  name: "namespace-controller",
  setUp(on, { client, clock, log, signal }) {
    const namespaces = on.primary(Namespaces);
    const watches = new Map<string, AbortController>();

    /** Wakes the namespace when the last of these objects goes. If the watch fails, the plan's timer does. */
    function wakeWhenGone(namespace: string, { type, items, resourceVersion }: Remainder, until: AbortSignal): void {
      let left = items.length;
      const count = (event: WatchEvent<unknown>): void => {
        if (event.type === "DELETED" && --left === 0) on.enqueue(namespace);
      };
      client
        .watch(type, { namespace, resourceVersion }, count, until)
        .catch((error: unknown) => log.debug("cannot watch", { namespace, error: messageOf(error) }));
    }

    async function emptyOut(cached: Namespace): Promise<Action[]> {
      const { name, uid } = cached.metadata;
      // A stale cache must not empty a new namespace of the same name.
      const namespace = await client.find(Namespaces, { name });
      if (namespace?.metadata.uid !== uid) return [];
      const outcome = await sweep(client, name);
      const lifetime = childLifetime(signal);
      watches.set(name, lifetime);
      for (const remainder of outcome.remaining) wakeWhenGone(name, remainder, lifetime.signal);
      return plan(namespace, outcome, clock.nowMs());
    }

    return {
      observe(name) {
        watches.get(name)?.abort();
        watches.delete(name);
        const namespace = namespaces.get(name);
        const isDue = namespace && isBeingDeleted(namespace) && namespace.spec.finalizers?.includes(CONTENT_FINALIZER);
        return isDue ? namespace : undefined;
      },
      plan: (namespace) => [consult(() => emptyOut(namespace))],
    };
  },
});
