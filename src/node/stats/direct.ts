/** Usage straight from the kernel: from cgroups where containers have them, and otherwise from /proc. */
import { existsSync, readdirSync } from "node:fs";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { CGROUP_MOUNT, figureIn, isCgroupV2, readKernelFile } from "./kernel-files.ts";
import { addUsage, NO_USAGE, type StatsProvider, type Usage } from "./provider.ts";

/** Where the kernel accounts for a container: a cgroup's path, or the sessions that hold its processes. */
export type Whereabouts = { readonly cgroup: string } | { readonly sessions: readonly number[] };

/** /proc counts CPU time in hundredths of a second on every architecture that Node runs on. */
const NANOSECONDS_PER_TICK = 1e7;

function usageFrom(cpuNanoseconds: number, usageBytes: number, inactiveFileBytes: number, rssBytes: number): Usage {
  return { cpuNanoseconds, usageBytes, workingSetBytes: Math.max(usageBytes - inactiveFileBytes, 0), rssBytes };
}

export function cgroupUsage(cgroup: string): Usage | undefined {
  const read = (hierarchy: string, file: string): string | undefined =>
    readKernelFile(`${CGROUP_MOUNT}/${hierarchy}/${cgroup}/${file}`);
  if (isCgroupV2()) {
    const [bytes, memory] = [read("", "memory.current"), read("", "memory.stat")];
    if (bytes === undefined) return undefined;
    const cpuNanoseconds = figureIn(read("", "cpu.stat"), "usage_usec") * 1000;
    return usageFrom(cpuNanoseconds, Number(bytes), figureIn(memory, "inactive_file"), figureIn(memory, "anon"));
  }
  const [bytes, memory] = [read("memory", "memory.usage_in_bytes"), read("memory", "memory.stat")];
  if (bytes === undefined) return undefined;
  const cpuNanoseconds = Number(read("cpuacct", "cpuacct.usage") ?? 0);
  const inactiveFileBytes = figureIn(memory, "total_inactive_file");
  return usageFrom(cpuNanoseconds, Number(bytes), inactiveFileBytes, figureIn(memory, "total_rss"));
}

/** Adds up the processes of each of these sessions, in one pass over /proc. */
function sessionUsage(wanted: ReadonlySet<number>): Map<number, Usage> {
  const totals = new Map<number, Usage>();
  if (wanted.size === 0 || !existsSync("/proc/self/stat")) return totals;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const stat = readKernelFile(`/proc/${pid}/stat`) ?? "";
    // The program's name comes in brackets and may hold anything, so fields are counted from its end.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const session = Number(fields[3]);
    if (!wanted.has(session)) continue;
    // User and system time: its own, then that of the children that it has waited for.
    const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
    const rssBytes = figureIn(readKernelFile(`/proc/${pid}/status`), "VmRSS") * 1024;
    const usage = usageFrom(ticks * NANOSECONDS_PER_TICK, rssBytes, 0, rssBytes);
    totals.set(session, addUsage(totals.get(session) ?? NO_USAGE, usage));
  }
  return totals;
}

export function directStats(locate: (container: RuntimeContainer) => Whereabouts | undefined): StatsProvider {
  return {
    async usageOf(containers) {
      const places = containers.map((container) => ({ id: container.id, place: locate(container) }));
      const sessions = places.flatMap(({ place }) => (place && "sessions" in place ? place.sessions : []));
      const bySession = sessionUsage(new Set(sessions));
      const usages = new Map<string, Usage>();
      for (const { id, place } of places) {
        if (place === undefined) continue;
        const parts =
          "cgroup" in place ? [cgroupUsage(place.cgroup)] : place.sessions.map((each) => bySession.get(each));
        const found = parts.filter((part) => part !== undefined);
        if (found.length > 0) usages.set(id, found.reduce(addUsage));
      }
      return usages;
    },
  };
}
