import { pipeline, Readable } from "node:stream";
import { ApiError, methodNotAllowed } from "../api/errors.ts";
import type { PartFactory, Route } from "../apiserver/part.ts";
import type { Records } from "../store/records.ts";
import { contentOf, encodeSnapshot } from "../store/snapshot-format.ts";
import type { Store } from "../store/store.ts";

export const SNAPSHOT_PATH = "/flotilla/v1/snapshot";

/** Lets `flotilla snapshot save` read a running cluster. */
export function snapshotPart(store: Store, records: Records): PartFactory {
  return ({ authorize, log }) => {
    const route: Route = {
      path: SNAPSHOT_PATH,
      async handle({ method }, user) {
        if (method !== "GET") throw methodNotAllowed();
        // A snapshot holds the CA's key, so a role that may merely read every path is not enough.
        if (!authorize({ user, verb: "*", group: "*", resource: "*" }).allowed) {
          throw new ApiError(403, "Forbidden", "forbidden: only a cluster administrator may take a snapshot");
        }
        await store.refresh();
        const chunks = Readable.from(encodeSnapshot(contentOf(store.cache), records), { objectMode: false });
        return {
          status: 200,
          headers: { "content-type": "application/octet-stream" },
          body: (out) =>
            pipeline(chunks, out, (error) => error && log.warn("a snapshot was cut short", { error: error.message })),
        };
      },
    };
    return { routes: [route] };
  };
}
