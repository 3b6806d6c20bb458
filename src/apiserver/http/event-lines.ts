import type { Encoded } from "../../api/encoded.ts";

const opening = (type: string): Buffer => Buffer.from(`{"type":"${type}","object":`);
const OPENINGS = {
  ADDED: opening("ADDED"),
  MODIFIED: opening("MODIFIED"),
  DELETED: opening("DELETED"),
  BOOKMARK: opening("BOOKMARK"),
  ERROR: opening("ERROR"),
};
const CLOSING = Buffer.from("}\n");

/** It refers to bytes that every watcher shares, so a slow client costs no copies. */
export type UnsentEvent = { readonly type: keyof typeof OPENINGS; readonly content: Pick<Encoded, "json"> };

type Batch = { readonly events: readonly UnsentEvent[]; readonly lines: Buffer };

/** Held weakly, so that it does not outlive its cluster. */
let lastBatch: WeakRef<Batch> | undefined;

function areSame(a: readonly UnsentEvent[], b: readonly UnsentEvent[]): boolean {
  return (
    a.length === b.length &&
    a.every(({ type, content }, index) => content === b[index]?.content && type === b[index].type)
  );
}

/** One line of JSON for each event. Watches of the same objects send the same ones in turn, and so share one copy. */
export function linesOf(events: readonly UnsentEvent[]): Buffer {
  const last = lastBatch?.deref();
  if (last !== undefined && areSame(last.events, events)) return last.lines;
  const pieces: Buffer[] = [];
  for (const { type, content } of events) pieces.push(OPENINGS[type], content.json, CLOSING);
  const lines = Buffer.concat(pieces);
  lastBatch = new WeakRef({ events, lines });
  return lines;
}
