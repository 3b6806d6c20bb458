import { UserError } from "../../environment/errors.ts";
import type { SnapshotContent } from "../../store/snapshot-format.ts";
import type { ClusterDescription } from "../open-cluster.ts";

/** A cluster's whole state at one moment, held in memory. Any number of clusters can start from it. */
export type Snapshot = { readonly takenAt: Date };

/** The same for a hub and all its members. */
export type FleetSnapshot<Name extends string = string> = Snapshot & { readonly members: readonly Name[] };

export type Captured = {
  readonly content: SnapshotContent;
  readonly nowMs: number;
  readonly nodes: number;
  readonly clock: "real" | "virtual";
  /** What a fleet has beside its hub's content. */
  readonly fleet?: { readonly members: ReadonlyMap<string, SnapshotContent>; readonly failoverAfter?: number | "off" };
};

const captures = new WeakMap<Snapshot, Captured>();

export function snapshotOf(captured: Captured): Snapshot {
  const snapshot = { takenAt: new Date(captured.nowMs) };
  captures.set(snapshot, captured);
  return snapshot;
}

export function capturedIn(snapshot: Snapshot, wanted: "cluster" | "fleet"): Captured {
  const captured = captures.get(snapshot);
  if (captured === undefined) {
    throw new UserError(`\`from\` takes what \`await ${wanted}.snapshot()\` gave, in the same process.`);
  }
  const [kind, starter] = captured.fleet ? ["fleet", "startFleet"] : ["cluster", "startCluster"];
  if (kind !== wanted) throw new UserError(`That is the snapshot of a ${kind}. Pass it to ${starter}.`);
  return captured;
}

export function checkForkable({ store, runtime }: Pick<ClusterDescription, "store" | "runtime">): void {
  if (store === "memory" && runtime === "simulated") return;
  throw new UserError("Starting `from` a snapshot needs the memory store and simulated nodes.");
}
