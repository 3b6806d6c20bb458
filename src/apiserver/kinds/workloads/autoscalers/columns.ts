import type {
  HorizontalPodAutoscaler,
  MetricSpec,
  MetricStatus,
  MetricTarget,
  MetricValueStatus,
} from "../../../../api/types/autoscaling-v2.ts";
import { ageColumn, type Column, nameColumn } from "../../../columns.ts";
import { NONE } from "../../cells.ts";

const UNKNOWN = "<unknown>";
const MAX_SHOWN_TARGETS = 2;

export const autoscalerColumns: readonly Column<HorizontalPodAutoscaler>[] = [
  nameColumn,
  {
    name: "Reference",
    description: "What it scales.",
    cell: ({ spec: { scaleTargetRef } }) => `${scaleTargetRef.kind}/${scaleTargetRef.name}`,
  },
  { name: "Targets", description: "Each metric's current value and its target.", cell: targetsCell },
  {
    name: "MinPods",
    description: "The fewest replicas that it will ask for.",
    cell: ({ spec }) => String(spec.minReplicas),
  },
  { name: "MaxPods", description: "The most replicas that it will ask for.", cell: ({ spec }) => spec.maxReplicas },
  {
    name: "Replicas",
    description: "The replicas that it last saw.",
    cell: ({ status }) => status?.currentReplicas ?? 0,
  },
  ageColumn,
];

function targetsCell({ spec: { metrics = [] }, status }: HorizontalPodAutoscaler): string {
  const shown = metrics
    .slice(0, MAX_SHOWN_TARGETS)
    .map((metric, index) => describeMetric(metric, status?.currentMetrics?.[index]));
  const more = metrics.length > shown.length ? ` + ${metrics.length - shown.length} more...` : "";
  return shown.join(", ") + more || NONE;
}

function describeMetric(metric: MetricSpec, status: MetricStatus | undefined): string {
  const { resource, containerResource, pods, object, external } = metric;
  if (resource) return `${resource.name}: ${describeUsage(resource.target, status?.resource?.current)}`;
  if (containerResource)
    return `${containerResource.name}: ${describeUsage(containerResource.target, status?.containerResource?.current)}`;
  if (pods) return describeUsage(pods.target, status?.pods?.current);
  if (object) return describeValue(object.target, status?.object?.current);
  return external ? describeValue(external.target, status?.external?.current) : "<unknown type>";
}

function describeUsage(target: MetricTarget, current: MetricValueStatus | undefined): string {
  if (target.averageValue !== undefined) return `${current?.averageValue ?? UNKNOWN}/${target.averageValue}`;
  const utilization = current?.averageUtilization;
  return `${utilization === undefined ? UNKNOWN : `${utilization}%`}/${target.averageUtilization}%`;
}

function describeValue(target: MetricTarget, current: MetricValueStatus | undefined): string {
  if (target.averageValue !== undefined) return `${current?.averageValue ?? UNKNOWN}/${target.averageValue} (avg)`;
  return `${current?.value ?? UNKNOWN}/${target.value}`;
}
