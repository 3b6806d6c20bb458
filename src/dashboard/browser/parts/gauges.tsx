import type { VNode } from "preact";
import type { PodRow, Resources } from "../../protocol.ts";
import { formatCpu, formatMemory, formatNumber } from "../format.ts";

export type Load = { readonly capacity: Resources; readonly requested: Resources };

const GAUGES = {
  millicores: { name: "CPU", format: formatCpu },
  bytes: { name: "Memory", format: formatMemory },
  pods: { name: "Pods", format: formatNumber },
} as const;
const NEARLY_FULL_PERCENT = 85;
const POD_TONES = { ready: "good", starting: "busy", failing: "bad", leaving: "idle", done: "idle" } as const;

type GaugeProps = { readonly load: Load; readonly of: keyof Resources; readonly isExact?: boolean };

/** How much of one resource pods have requested. */
export function Gauge({ load: { capacity, requested }, of, isExact = false }: GaugeProps): VNode {
  const { name, format } = GAUGES[of];
  const percent = capacity[of] > 0 ? Math.round((100 * requested[of]) / capacity[of]) : 0;
  const amounts = `${format(requested[of])} of ${format(capacity[of])}`;
  return (
    <span class="gauge" title={`${name} requested: ${amounts}`}>
      <span class="gauge-name">{name}</span>
      <span class="track" data-tone={percent >= NEARLY_FULL_PERCENT ? "busy" : "good"}>
        <span style={{ width: `${Math.min(percent, 100)}%` }} />
      </span>
      <span class="gauge-value">{isExact ? amounts : `${percent}%`}</span>
    </span>
  );
}

export function Gauges({ load, isExact }: Omit<GaugeProps, "of">): VNode {
  return (
    <span class="gauges">
      <Gauge load={load} of="millicores" isExact={isExact} />
      <Gauge load={load} of="bytes" isExact={isExact} />
      <Gauge load={load} of="pods" isExact={isExact} />
    </span>
  );
}

/** A node's load is added up from the pods that the page follows. */
export function gaugeCaveat(namespace: string): string {
  return `gauges count only the pods of ${namespace}`;
}

/** Of a cluster or a node. */
export function Health({ of }: { readonly of: { readonly isReady: boolean; readonly isCordoned: boolean } }): VNode {
  const whenReady = of.isCordoned ? { tone: "busy", text: "Cordoned" } : { tone: "good", text: "Ready" };
  const whenNot = { tone: "bad", text: of.isCordoned ? "Not ready, cordoned" : "Not ready" };
  const { tone, text } = of.isReady ? whenReady : whenNot;
  return (
    <span class="status" data-tone={tone}>
      {text}
    </span>
  );
}

export function PodStatus({ pod }: { readonly pod: PodRow }): VNode {
  return (
    <span class="status" data-tone={POD_TONES[pod.state]}>
      {pod.status}
    </span>
  );
}
