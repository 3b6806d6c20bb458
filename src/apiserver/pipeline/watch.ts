import { Encoded } from "../../api/encoded.ts";
import { expired } from "../../api/errors.ts";
import { withMetadata } from "../../api/object.ts";
import { onAbort } from "../../environment/lifetime.ts";
import type { StoreEvent } from "../../store/collection.ts";
import type { Call } from "./call.ts";
import { filterOf } from "./filter.ts";
import { checkListOptions, revisionIn } from "./options.ts";
import { awaitRevision, remainderAt } from "./read.ts";

export type ChangeType = StoreEvent["type"];

/** Where a watch's events go. They arrive in revision order, within the commit that caused them. */
export type WatchSink = {
  change(type: ChangeType, encoded: Encoded): void;
  /** The objects that existed at the start have all been sent, and they stood at this revision. */
  caughtUp(revision: number): void;
  /** Called once, with the failure if there was one. Nothing follows. */
  end(error?: unknown): void;
};

export type Watch = {
  /** The revision up to which everything has been sent, or undefined while a conversion is under way. */
  progress(): number | undefined;
  stop(): void;
};

/** Checks the request, and returns the function that starts the watch. */
export async function prepareWatch(call: Call): Promise<(sink: WatchSink) => Watch> {
  const { resource, request, server, storage } = call;
  checkListOptions(request);
  const filter = filterOf(call);
  const matches = filter.matches ?? ((): boolean => true);
  const fromRevision = revisionIn(request);
  const sendsState = request.options.sendInitialEvents ?? fromRevision === 0;
  await awaitRevision(call, sendsState ? fromRevision : 0);
  const collection = storage.collection(resource);

  return (sink) => {
    let isOver = false;
    /** Set while a conversion webhook holds up the events behind it. */
    let backlog: Promise<void> | undefined;

    function stop(error?: unknown): void {
      if (isOver) return;
      isOver = true;
      stopListening();
      stopFollowingRegistry();
      stopFollowingServer();
      sink.end(error);
    }

    function end(): void {
      stop();
    }

    function inTurn(served: ReturnType<typeof storage.serve>, send: (objects: readonly Encoded[]) => void): void {
      if (backlog === undefined && !(served instanceof Promise)) {
        send(served);
        return;
      }
      const sent = Promise.all([served, backlog])
        .then(([objects]) => (isOver ? undefined : send(objects)))
        .catch(stop)
        .finally(() => {
          if (backlog === sent) backlog = undefined;
        });
      backlog = sent;
    }

    /** To a watch with a selector, an object that starts to match is added, and one that stops is deleted. */
    function sendChange(type: ChangeType, current: Encoded | undefined, previous: Encoded | undefined): void {
      if (current === undefined) return;
      const matchesNow = matches(current.object);
      const matchedBefore = previous === undefined ? matchesNow : matches(previous.object);
      if (matchesNow) {
        sink.change(matchedBefore ? type : "ADDED", current);
      } else if (matchedBefore && previous) {
        const { resourceVersion } = current.object.metadata;
        sink.change("DELETED", new Encoded(withMetadata(previous.object, { resourceVersion })));
      }
    }

    function receive({ type, entry, previous }: StoreEvent): void {
      if (entry.revision <= fromRevision) return;
      if (request.namespace !== undefined && entry.object.metadata.namespace !== request.namespace) return;
      const former = type === "MODIFIED" && filter.matches ? previous : undefined;
      try {
        // This runs for every watcher of every write, so a kind without a conversion is spared the lists and the closure.
        if (resource.conversion === undefined) {
          sendChange(type, entry, former);
        } else {
          const served = storage.serve(resource, former ? [entry, former] : [entry]);
          inTurn(served, ([now, before]) => sendChange(type, now, before));
        }
      } catch (error) {
        stop(error);
      }
    }

    function sendState(): void {
      const { revision } = storage.store.cache;
      inTurn(storage.serve(resource, remainderAt(call, filter, { revision, after: "" }).take()), (objects) => {
        for (const encoded of objects) if (matches(encoded.object)) sink.change("ADDED", encoded);
        sink.caughtUp(revision);
      });
    }

    const onGap = (): void => stop(expired("the server has missed some changes"));
    const stopListening = collection.listen(receive, onGap, filter.partition);
    const stopFollowingRegistry = server.registry.onChange(() => {
      if (server.registry.find(resource.type) !== resource) stop();
    });
    const stopFollowingServer = server.signal.aborted ? () => {} : onAbort(server.signal, end);
    try {
      if (server.signal.aborted) stop();
      else if (sendsState) sendState();
      else if (fromRevision !== 0) collection.eventsAfter(fromRevision).forEach(receive);
    } catch (error) {
      stop(error);
    }
    return { progress: () => (backlog ? undefined : Math.max(storage.store.cache.revision, fromRevision)), stop: end };
  };
}
