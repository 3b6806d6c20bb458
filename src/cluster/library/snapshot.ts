import { UserError } from "../../environment/errors.ts";
import type { SnapshotContent } from "../../store/snapshot-format.ts";

/** A cluster's whole state at one moment, held in memory. Any number of clusters can start from it. */
export type Snapshot = { readonly takenAt: Date };

export type Captured = {
  readonly content: SnapshotContent;
  readonly nowMs: number;
  readonly nodes: number;
  readonly clock: "real" | "virtual";
};

const captures = new WeakMap<Snapshot, Captured>();

export function snapshotOf(captured: Captured): Snapshot {
  const snapshot = { takenAt: new Date(captured.nowMs) };
  captures.set(snapshot, captured);
  return snapshot;
}

export function capturedIn(snapshot: Snapshot): Captured {
  const captured = captures.get(snapshot);
  if (captured === undefined)
    throw new UserError("`from` takes what `await cluster.snapshot()` gave, in the same process.");
  return captured;
}
