import type { Store } from "../../store/store.ts";
import type { Gate } from "../http/gate.ts";
import type { PartFactory, ServedRequest } from "../part.ts";
import { subresourceVerbs } from "../pipeline/dispatch.ts";
import { type Registry, verbsOf } from "../registry.ts";

type Sample = readonly [labels: string, value: number];
type Timings = { readonly buckets: number[]; sumSeconds: number; readonly countByCode: Map<number, number> };

const BUCKET_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 1, 5, Number.POSITIVE_INFINITY];
const VERB_LABELS = new Map([
  ["create", "POST"],
  ["update", "PUT"],
]);

function labelsOf(labels: Readonly<Record<string, string>>): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(",");
}

/** Only what the server really serves gets a series, so that clients cannot make up labels. */
function seriesOf(registry: Registry, { line }: ServedRequest): string {
  const resource = line && registry.find(line.resource);
  const verbs: readonly string[] | undefined =
    resource && (line.subresource ? subresourceVerbs(resource, line.subresource) : verbsOf(resource));
  if (!line || !verbs?.includes(line.verb)) return 'group="",resource="",subresource="",verb="OTHER"';
  const verb = VERB_LABELS.get(line.verb) ?? line.verb.toUpperCase();
  return `group="${line.resource.group}",resource="${line.resource.plural}",subresource="${line.subresource ?? ""}",verb="${verb}"`;
}

function sampleLines(name: string, samples: readonly Sample[]): string[] {
  return samples.map(([labels, value]) => `${name}${labels ? `{${labels}}` : ""} ${value}`);
}

function family(name: string, type: string, help: string, samples: readonly Sample[]): string[] {
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...sampleLines(name, samples)];
}

function requestFamilies(series: ReadonlyMap<string, Timings>): string[] {
  const duration = "apiserver_request_duration_seconds";
  const counts = [...series].flatMap(([labels, { countByCode }]) =>
    [...countByCode].map(([code, count]): Sample => [`code="${code}",${labels}`, count]),
  );
  const histograms = [...series].flatMap(([labels, { buckets, sumSeconds }]) => {
    const bounds = BUCKET_SECONDS.map((seconds) => (Number.isFinite(seconds) ? String(seconds) : "+Inf"));
    return [
      ...sampleLines(
        `${duration}_bucket`,
        buckets.map((count, index): Sample => [`${labels},le="${bounds[index]}"`, count]),
      ),
      ...sampleLines(`${duration}_sum`, [[labels, sumSeconds]]),
      ...sampleLines(`${duration}_count`, [[labels, buckets.at(-1) ?? 0]]),
    ];
  });
  return [
    ...family("apiserver_request_total", "counter", "HTTP requests, by how they were answered.", counts),
    ...family(duration, "histogram", "Time until the answer began.", []),
    ...histograms,
  ];
}

function stateFamilies({ cache }: Store, gate: Gate): string[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const objects = cache.sizes().map(([resource, size]): Sample => [labelsOf({ resource }), size]);
  return [
    ...family("flotilla_inflight_requests", "gauge", "Requests being read, waiting or running.", [
      ['lane="ordinary"', gate.ordinary.accepted],
      ['lane="heartbeats"', gate.heartbeats.accepted],
    ]),
    ...family("apiserver_storage_objects", "gauge", "Stored objects.", objects),
    ...family("flotilla_store_revision", "gauge", "The latest resourceVersion.", [["", cache.revision]]),
    ...family("process_cpu_seconds_total", "counter", "CPU time of the whole process.", [["", (user + system) / 1e6]]),
    ...family("process_resident_memory_bytes", "gauge", "Resident memory of the whole process.", [["", rss]]),
    ...family("nodejs_heap_size_used_bytes", "gauge", "JavaScript heap in use.", [["", heapUsed]]),
    ...family("process_start_time_seconds", "gauge", "When the process started.", [
      ["", performance.timeOrigin / 1000],
    ]),
  ];
}

/** `/metrics`, in Prometheus' text format and under Kubernetes' names where it has them. */
export function metricsPart(store: Store, gate: Gate): PartFactory {
  return ({ registry }) => {
    const series = new Map<string, Timings>();

    function observe(served: ServedRequest): void {
      const labels = seriesOf(registry, served);
      const timings = series.get(labels) ?? {
        buckets: BUCKET_SECONDS.map(() => 0),
        sumSeconds: 0,
        countByCode: new Map(),
      };
      const seconds = served.durationMs / 1000;
      series.set(labels, timings);
      timings.sumSeconds += seconds;
      timings.countByCode.set(served.code, (timings.countByCode.get(served.code) ?? 0) + 1);
      BUCKET_SECONDS.forEach((bound, index) => {
        if (seconds <= bound) timings.buckets[index] = (timings.buckets[index] ?? 0) + 1;
      });
    }

    const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
    const text = (): string => [...requestFamilies(series), ...stateFamilies(store, gate), ""].join("\n");
    return { observe, routes: [{ path: "/metrics", handle: () => ({ status: 200, headers, body: text() }) }] };
  };
}
