import { useEffect, useState } from "preact/hooks";
import type { Batch } from "../../protocol.ts";
import { describeError, isSignedOut, streamText } from "./api.ts";
import { delay, useIsVisible } from "./hooks.ts";
import { buildModel, type Model, type Source } from "./model.ts";

export type Link = { readonly type: "live" } | { readonly type: "lost" | "signed-out"; readonly message: string };

const RECONNECT_MS = 2000;

function applyBatch(sources: Map<string, Source>, { cluster, resource, state, put, drop }: Batch): void {
  const key = `${cluster}/${resource}`;
  const rows: Source["rows"] = sources.get(key)?.rows ?? new Map();
  for (const id of drop) rows.delete(id);
  for (const row of put) rows.set(row.id, row);
  if (state.type === "gone") sources.delete(key);
  else sources.set(key, { cluster, resource, state, rows });
}

/** Gives a new model for each line of the feed, until the server ends it. */
async function* modelsOf(namespace: string, signal: AbortSignal): AsyncGenerator<Model> {
  const sources = new Map<string, Source>();
  let unfinished = "";
  for await (const text of streamText("feed", { namespace }, signal)) {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    const batches = lines.flatMap((line): Batch[] => JSON.parse(line));
    for (const batch of batches) applyBatch(sources, batch);
    if (batches.length > 0) yield buildModel([...sources.values()]);
  }
}

/** The live state of a namespace, or of all. The model is undefined until the first news of it. */
export function useFeed(namespace: string): { readonly model: Model | undefined; readonly link: Link } {
  const [latest, setLatest] = useState<{ readonly namespace: string; readonly model: Model }>();
  const [link, setLink] = useState<Link>({ type: "live" });
  const isVisible = useIsVisible();

  useEffect(() => {
    const lifetime = new AbortController();
    async function follow({ signal }: AbortController): Promise<void> {
      for (; !signal.aborted; await delay(RECONNECT_MS)) {
        try {
          for await (const model of modelsOf(namespace, signal)) {
            // After a reconnection, the last full picture stays up until the new one is complete.
            const isBetter = (shown: typeof latest): boolean =>
              !model.isLoading || shown?.namespace !== namespace || shown.model.isLoading;
            setLatest((shown) => (isBetter(shown) ? { namespace, model } : shown));
            setLink({ type: "live" });
          }
        } catch (error) {
          if (isSignedOut(error)) return setLink({ type: "signed-out", message: error.message });
          if (!signal.aborted) setLink({ type: "lost", message: describeError(error) });
        }
      }
    }
    if (isVisible) void follow(lifetime);
    return () => lifetime.abort();
  }, [namespace, isVisible]);

  return { model: latest?.namespace === namespace ? latest.model : undefined, link };
}
