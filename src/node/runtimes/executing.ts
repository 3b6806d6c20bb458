import type { StatsProvider } from "../stats/provider.ts";
import type { Streams } from "../streaming/session.ts";
import type { Image, Runtime } from "./runtime.ts";

/** The disk space that a runtime manages itself. */
export interface ImageStore {
  list(): Promise<Image[]>;
  remove(imageId: string): Promise<void>;
  /** The id of the image that sandboxes run, if it is on the node. */
  sandboxImageId(): Promise<string | undefined>;
  /** A directory on the filesystem that holds the images, and how much they take of it. */
  filesystem(): Promise<{ readonly path: string; readonly usedBytes: number } | undefined>;
  /** What each container has written outside its volumes, by container id. */
  writableLayerBytes(): Promise<ReadonlyMap<string, number>>;
}

/** A runtime whose containers are real programs, which can be entered and measured. */
export interface ExecutingRuntime extends Runtime {
  readonly streams: Streams;
  readonly stats: StatsProvider;
  readonly images?: ImageStore;
  /** Makes a running container write to a new file at its log's path. */
  reopenLog(containerId: string): Promise<void>;
}

export function isExecuting(runtime: Runtime): runtime is ExecutingRuntime {
  return runtime.features.executes;
}

/** Whether this is `host` or `host:TAG`, the image that stands for the machine's own programs. */
export function isHostImage(name: string): boolean {
  return /^host(:[\w][\w.-]*)?$/.test(name);
}
