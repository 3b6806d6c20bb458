/** When a node is under pressure, which pod has to go, and which may not come. */
import { formatBytes, toUnits } from "../../api/quantity.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { podLimits, podRequests, qosClassOf } from "../../rules/pod-resources.ts";
import { isTolerated } from "../../rules/taints.ts";
import { isCritical } from "../admission/preemption.ts";
import type { Rejection } from "../node-view.ts";
import type { PodDiskUsage } from "../stats/disk.ts";
import type { Signal, Threshold } from "./settings.ts";

export type Pressure = "MemoryPressure" | "DiskPressure";
export type Level = { readonly available: number; readonly capacity: number };
export type Shortage = { readonly signal: Signal; readonly least: number; readonly available: number };
/** A pod, and how many bytes it uses of what is short. */
export type Consumer = { readonly uid: string; readonly pod: Pod; readonly usedBytes: number };

const MEMORY_TAINT = { key: "node.kubernetes.io/memory-pressure", effect: "NoSchedule" } as const;

export function pressureOf(signal: Signal): Pressure {
  return signal === "memory.available" ? "MemoryPressure" : "DiskPressure";
}

export function resourceOf(signal: Signal): string {
  if (signal === "memory.available") return "memory";
  return signal.endsWith("inodesFree") ? "inodes" : "ephemeral-storage";
}

/** Memory comes first, because the kernel will not wait. A filesystem without a count of inodes is never short of them. */
export function shortagesOf(thresholds: readonly Threshold[], levels: ReadonlyMap<Signal, Level>): Shortage[] {
  const shortages = thresholds.flatMap(({ signal, least, isPercentage }) => {
    const { available = 0, capacity = 0 } = levels.get(signal) ?? {};
    const amount = isPercentage ? Math.floor((capacity * least) / 100) : least;
    return capacity > 0 && available < amount ? [{ signal, least: amount, available }] : [];
  });
  return shortages.sort((a, b) => Number(b.signal === "memory.available") - Number(a.signal === "memory.available"));
}

/** First those that use more than they asked for, then by lowest priority, then by how far they are over. */
export function chooseVictim(consumers: readonly Consumer[], signal: Signal): Consumer | undefined {
  const excess = ({ pod, usedBytes }: Consumer): number => usedBytes - (podRequests(pod).get(resourceOf(signal)) ?? 0);
  const priority = ({ pod }: Consumer): number => pod.spec.priority ?? 0;
  const ranked = consumers
    .filter(({ pod }) => !isCritical(pod))
    .sort(
      (a, b) => Number(excess(b) > 0) - Number(excess(a) > 0) || priority(a) - priority(b) || excess(b) - excess(a),
    );
  return ranked[0];
}

export function evictionMessage({ signal, least, available }: Shortage, { pod, usedBytes }: Consumer): string {
  const resource = resourceOf(signal);
  const amounts = `Threshold quantity: ${formatBytes(least)}, available: ${formatBytes(available)}.`;
  const usage = `The pod was using ${formatBytes(usedBytes)}, request is ${formatBytes(podRequests(pod).get(resource) ?? 0)}.`;
  return [`The node was low on resource: ${resource}.`, amounts, ...(resource === "inodes" ? [] : [usage])].join(" ");
}

/** A node that is short of memory still takes pods that have reserved some. */
export function rejectionUnder(pressures: readonly Pressure[], pod: Pod): Rejection | undefined {
  if (pressures.length === 0 || isCritical(pod)) return undefined;
  const copesWithMemory = qosClassOf(pod) !== "BestEffort" || isTolerated(MEMORY_TAINT, pod.spec.tolerations);
  if (copesWithMemory && !pressures.includes("DiskPressure")) return undefined;
  return { reason: "Evicted", message: `The node had condition: [${pressures.join(" ")}]. ` };
}

export function hasStorageLimit(pod: Pod): boolean {
  const isSized = pod.spec.volumes?.some(({ emptyDir }) => emptyDir?.sizeLimit) ?? false;
  return !isCritical(pod) && (isSized || podLimits(pod).has("ephemeral-storage"));
}

/** The message for a pod that has written more than it said it would. */
export function storageOverrun(pod: Pod, usage: PodDiskUsage): string | undefined {
  const isOver = (bytes: number | undefined, limit: string | undefined): boolean =>
    limit !== undefined && toUnits(limit) > 0 && (bytes ?? 0) > toUnits(limit);
  for (const { name, emptyDir } of pod.spec.volumes ?? []) {
    if (isOver(usage.volumes.get(name), emptyDir?.sizeLimit)) {
      return `Usage of EmptyDir volume "${name}" exceeds the limit "${emptyDir?.sizeLimit}". `;
    }
  }
  const podLimit = podLimits(pod).get("ephemeral-storage");
  if (podLimit !== undefined && usage.totalBytes > podLimit) {
    return `Pod ephemeral local storage usage exceeds the total limit of containers ${formatBytes(podLimit)}. `;
  }
  for (const { name, resources } of pod.spec.containers) {
    const limit = resources?.limits?.["ephemeral-storage"];
    if (isOver((usage.writableLayers.get(name) ?? 0) + (usage.logs.get(name) ?? 0), limit)) {
      return `Container ${name} exceeded its local ephemeral storage limit "${limit}". `;
    }
  }
  return undefined;
}
