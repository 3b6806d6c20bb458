import type { RuntimeContainer } from "../runtimes/runtime.ts";

/** One reading of what a container or a machine uses. */
export type Usage = {
  /** All the CPU time that it has ever used. */
  readonly cpuNanoseconds: number;
  /** The memory that it could not give up under pressure. This is what `kubectl top` shows and eviction counts. */
  readonly workingSetBytes: number;
  /** The working set and the file cache. */
  readonly usageBytes: number;
  readonly rssBytes: number;
};

export interface StatsProvider {
  /** By container id. A container that has just ended is left out. */
  usageOf(containers: readonly RuntimeContainer[]): Promise<ReadonlyMap<string, Usage>>;
}

export const NO_USAGE: Usage = { cpuNanoseconds: 0, workingSetBytes: 0, usageBytes: 0, rssBytes: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    cpuNanoseconds: a.cpuNanoseconds + b.cpuNanoseconds,
    workingSetBytes: a.workingSetBytes + b.workingSetBytes,
    usageBytes: a.usageBytes + b.usageBytes,
    rssBytes: a.rssBytes + b.rssBytes,
  };
}
