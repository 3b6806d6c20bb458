import type { Measured, Summary } from "./summary.ts";

/** Names of pods, containers and namespaces hold nothing that a label's value would have to escape. */
type Series = { readonly labels: string; readonly stats: Measured };

function family(
  name: string,
  type: string,
  help: string,
  all: readonly Series[],
  read: (stats: Measured) => number,
): string[] {
  const samples = all.map(({ labels, stats }) => `${name}${labels} ${read(stats)} ${Date.parse(stats.cpu.time)}`);
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...samples];
}

function usageFamilies(subject: string, all: readonly Series[]): string[] {
  const cpuSeconds = ({ cpu }: Measured): number => cpu.usageCoreNanoSeconds / 1e9;
  const workingSet = ({ memory }: Measured): number => memory.workingSetBytes;
  return [
    ...family(
      `${subject}_cpu_usage_seconds_total`,
      "counter",
      `CPU time that the ${subject} has used.`,
      all,
      cpuSeconds,
    ),
    ...family(`${subject}_memory_working_set_bytes`, "gauge", `Memory that the ${subject} needs.`, all, workingSet),
  ];
}

/** The document at `/metrics/resource`, in Prometheus' text format, which metrics-server scrapes. */
export function resourceMetrics({ node, pods }: Summary): string {
  const podLabels = ({ namespace, name }: Summary["pods"][number]["podRef"]): string =>
    `namespace="${namespace}",pod="${name}"`;
  const containers = pods.flatMap(({ podRef, containers }) =>
    containers.map((stats) => ({ labels: `{container="${stats.name}",${podLabels(podRef)}}`, stats })),
  );
  const startSeconds = ({ startTime = "" }: Measured): number => Date.parse(startTime) / 1000;
  const lines = [
    ...usageFamilies("container", containers),
    ...family("container_start_time_seconds", "gauge", "When the container started.", containers, startSeconds),
    ...usageFamilies("node", [{ labels: "", stats: node }]),
    ...usageFamilies(
      "pod",
      pods.map((stats) => ({ labels: `{${podLabels(stats.podRef)}}`, stats })),
    ),
  ];
  return `${lines.join("\n")}\n`;
}
