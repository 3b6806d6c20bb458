/** The document at `/stats/summary`, in the kubelet's form. */

export type CpuStats = {
  readonly time: string;
  readonly usageNanoCores: number;
  readonly usageCoreNanoSeconds: number;
  /** The time over which `usageNanoCores` is the average. The kubelet has no such field. */
  readonly windowSeconds: number;
};

export type MemoryStats = {
  readonly time: string;
  readonly availableBytes?: number;
  readonly usageBytes: number;
  readonly workingSetBytes: number;
  readonly rssBytes: number;
};

export type FilesystemStats = {
  readonly time: string;
  readonly availableBytes: number;
  readonly capacityBytes: number;
  readonly usedBytes: number;
  readonly inodesFree: number;
  readonly inodes: number;
  readonly inodesUsed?: number;
};

export type Measured = { readonly startTime?: string; readonly cpu: CpuStats; readonly memory: MemoryStats };

export type ContainerStats = Measured & {
  readonly name: string;
  readonly rootfs?: FilesystemStats;
  readonly logs?: FilesystemStats;
};

export type PodStats = Measured & {
  readonly podRef: { readonly name: string; readonly namespace: string; readonly uid: string };
  readonly containers: readonly ContainerStats[];
  readonly volume?: readonly (FilesystemStats & { readonly name: string })[];
  readonly "ephemeral-storage"?: FilesystemStats;
};

export type Summary = {
  readonly node: Measured & {
    readonly nodeName: string;
    readonly fs?: FilesystemStats;
    readonly runtime?: { readonly imageFs: FilesystemStats };
  };
  readonly pods: readonly PodStats[];
};
