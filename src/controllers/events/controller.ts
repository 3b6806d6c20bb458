import { parseTimeMs } from "../../api/time.ts";
import { type Event, Events } from "../../api/types/core-v1.ts";
import { type Action, recheck, remove, together } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

const TIME_TO_LIVE_MS = 3_600_000;
const MINUTE_MS = 60_000;

/** The Events that expire in one minute share a key, and so a timer: there are about sixty, however many Events. */
const byExpiry: Indexer<Event> = ({ metadata }) => {
  // Only the server's own stamps count. An Event's other times are whatever its writer says.
  const stamps = [metadata.creationTimestamp, ...(metadata.managedFields ?? []).map(({ time }) => time)];
  const writtenMs = Math.max(...stamps.map((stamp) => parseTimeMs(stamp) ?? 0));
  return [String(Math.ceil((writtenMs + TIME_TO_LIVE_MS) / MINUTE_MS) * MINUTE_MS)];
};

type Batch = { readonly expiresAtMs: number; events(): Event[] };

/** Deletes Events an hour after their last write. One that has just been repeated conflicts, and stays. */
function plan({ expiresAtMs, events }: Batch, nowMs: number): Action[] {
  if (nowMs < expiresAtMs) return [recheck(expiresAtMs)];
  const expire = (event: Event): Action =>
    remove(Events, event, { preconditions: { resourceVersion: event.metadata.resourceVersion } });
  return [together(events().map(expire))];
}

export const eventExpiry = defineController<Batch>({
  name: "event-expiry-controller",
  rules: [{ apiGroups: [""], resources: ["events"], verbs: ["list", "watch", "delete"] }],
  workers: 1,
  setUp(on) {
    const events = on.related(Events, (event) => (event ? byExpiry(event) : []));
    return { observe: (key) => ({ expiresAtMs: Number(key), events: () => events.index(byExpiry).get(key) }), plan };
  },
});
