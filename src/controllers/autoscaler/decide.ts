import type {
  HorizontalPodAutoscalerCondition,
  HorizontalPodAutoscalerSpec,
  MetricStatus,
} from "../../api/types/autoscaling-v2.ts";
import { limit, type Memory, stabilize, WITHIN_RANGE } from "./behavior.ts";
import type { Proposal } from "./proposals.ts";

export type Note = { readonly reason: string; readonly message: string };

export type Decision = {
  readonly replicas: number;
  /** For the Event, if the count changes. */
  readonly why: string;
  readonly conditions: readonly HorizontalPodAutoscalerCondition[];
  readonly warnings: readonly Note[];
  readonly metrics?: readonly MetricStatus[];
  /** What the metrics alone called for. */
  readonly recommendation?: number;
};

export function condition(type: string, isTrue: boolean, { reason, message }: Note): HorizontalPodAutoscalerCondition {
  return { type, status: isTrue ? "True" : "False", reason, message };
}

/** The cases that need no metrics: the target is switched off, or outside its range. */
export function decideByRange(spec: HorizontalPodAutoscalerSpec, current: number): Decision | undefined {
  const { minReplicas = 1, maxReplicas } = spec;
  const move = (replicas: number, why: string): Decision => ({ replicas, why, conditions: [], warnings: [] });
  if (current === 0) {
    const message = "scaling is disabled since the replica count of the target is zero";
    return { ...move(0, ""), conditions: [condition("ScalingActive", false, { reason: "ScalingDisabled", message })] };
  }
  if (current > maxReplicas) return move(maxReplicas, "Current number of replicas above Spec.MaxReplicas");
  if (current < minReplicas) return move(minReplicas, "Current number of replicas below Spec.MinReplicas");
  return undefined;
}

/** Stays at the present count, because of these problems. */
export function hold(current: number, first: Note, others: readonly Note[] = []): Decision {
  const message = `the HPA was unable to compute the replica count: ${first.message}`;
  return {
    replicas: current,
    why: "",
    conditions: [condition("ScalingActive", false, { reason: first.reason, message })],
    warnings: [first, ...others, { reason: "FailedComputeMetricsReplicas", message: first.message }],
  };
}

/** The metric that wants the most pods wins. One that cannot be read might be it, so then the count may only rise. */
export function decideByMetrics(
  spec: HorizontalPodAutoscalerSpec,
  current: number,
  proposals: readonly Proposal[],
  memory: Memory,
  nowMs: number,
): Decision {
  const failures = proposals.filter((proposal) => proposal.type === "failure");
  const [highest] = proposals.filter((proposal) => proposal.type === "count").sort((a, b) => b.replicas - a.replicas);
  // kubectl pairs these with the spec's metrics by position, so one that failed leaves a blank.
  const metrics = proposals.map((proposal) => (proposal.type === "count" ? proposal.status : { type: "" }));
  if (highest === undefined || (failures.length > 0 && highest.replicas < current)) {
    const [first = { reason: "InvalidMetricSourceType", message: "it has no metrics" }, ...others] = failures;
    return { ...hold(current, first, others), metrics };
  }

  const stable = stabilize(spec, current, highest.replicas, memory, nowMs);
  const limited = limit(spec, current, stable.replicas, memory, nowMs);
  const message = `the HPA was able to successfully calculate a replica count from ${highest.label}`;
  return {
    replicas: limited.replicas,
    why: limited.replicas > current ? `${highest.label} above target` : "All metrics below target",
    conditions: [
      condition("AbleToScale", true, stable),
      condition("ScalingActive", true, { reason: "ValidMetricFound", message }),
      condition("ScalingLimited", limited.reason !== WITHIN_RANGE, limited),
    ],
    warnings: failures,
    metrics,
    recommendation: highest.replicas,
  };
}
