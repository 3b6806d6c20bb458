import { contentOf } from "../store/snapshot-format.ts";
import { type Faults, faultsOf } from "./library/faults.ts";
import { type ApiHandle, apiHandleOf } from "./library/handle.ts";
import { type CommonOptions, refuseUnknownOptions, resolveOptions } from "./library/options.ts";
import { capturedIn, checkForkable, type Snapshot, snapshotOf } from "./library/snapshot.ts";
import { type ClusterClock, createClock, publicClock, settle } from "./library/time.ts";
import { openCluster } from "./open-cluster.ts";
import { Teardown } from "./teardown.ts";

export type ClusterOptions = CommonOptions & {
  /** Starts as a copy of another cluster, and by default with its kind of clock and its number of nodes. */
  readonly from?: Snapshot;
};

export type Cluster = ApiHandle &
  AsyncDisposable & {
    readonly clock: ClusterClock;
    readonly faults: Faults;
    snapshot(): Promise<Snapshot>;
    /** Leaves nothing running. It is safe to call twice. */
    stop(): Promise<void>;
  };

/** Starts a cluster in this process, and resolves when it is usable. */
export function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const teardown = new Teardown();
  const stop = (): Promise<void> => teardown.run();
  return teardown.guarding(async () => {
    refuseUnknownOptions(options, ["from"]);
    const origin = options.from && capturedIn(options.from, "cluster");
    const { nodes = origin?.nodes, clock: clockKind = origin?.clock ?? "real" } = options;
    const description = await resolveOptions({ ...options, nodes }, teardown);
    const { runtime } = description;
    if (origin) checkForkable(description);
    const clock = createClock(clockKind, runtime, origin?.nowMs);
    const failingImages = runtime === "simulated" ? new Set<string>() : undefined;
    const cluster = await openCluster({ ...description, clock, failingImages, forkOf: origin?.content });
    teardown.add(cluster.stop);
    await settle(clock);

    return {
      ...apiHandleOf(cluster),
      clock: publicClock(clock),
      faults: faultsOf(cluster, failingImages),
      async snapshot() {
        await settle(clock);
        const content = contentOf(cluster.store.cache);
        return snapshotOf({ content, nowMs: clock.nowMs(), nodes: description.nodes, clock: clockKind });
      },
      stop,
      [Symbol.asyncDispose]: stop,
    };
  });
}
