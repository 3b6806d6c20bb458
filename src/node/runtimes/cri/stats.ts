import type { StatsProvider, Usage } from "../../stats/provider.ts";
import type { CriConnection } from "./connection.ts";
import { Cri } from "./protocol.ts";

/** Usage as the runtime reports it, for a runtime whose cgroups the node does not lay out. */
export function criStats(cri: CriConnection): StatsProvider {
  return {
    async usageOf(containers) {
      const wanted = new Set(containers.map(({ id }) => id));
      const usages = new Map<string, Usage>();
      for (const { container, cpu, memoryBytes } of (await cri.call(Cri.listStats, {})).items) {
        if (!wanted.has(container.id) || cpu.nanoseconds === undefined) continue;
        const { workingSet: workingSetBytes = 0, usage: usageBytes = workingSetBytes, rss: rssBytes = 0 } = memoryBytes;
        usages.set(container.id, { cpuNanoseconds: cpu.nanoseconds, workingSetBytes, usageBytes, rssBytes });
      }
      return usages;
    },
  };
}
