import { ApiError } from "../../../../api/errors.ts";
import { parseJson, stringifyJson } from "../../../../api/json.ts";
import { expectType } from "../../../../api/resource-type.ts";
import { builtinSchema } from "../../../../api/schema/builtin.ts";
import { conform } from "../../../../api/schema/conform.ts";
import type { HorizontalPodAutoscaler as AutoscalerV1 } from "../../../../api/types/autoscaling-v1.ts";
import {
  type HorizontalPodAutoscaler as Autoscaler,
  type HorizontalPodAutoscalerBehavior,
  HorizontalPodAutoscalers,
  type HPAScalingRules,
  type MetricSpec,
} from "../../../../api/types/autoscaling-v2.ts";
import type { NamedMeta } from "../../../../api/types/meta-v1.ts";
import { isList, type JsonRecord } from "../../../../api/values.ts";
import { withFields } from "../../validation/defaulting.ts";
import {
  BEHAVIOR,
  CONDITIONS,
  CURRENT_METRICS,
  flattenMetric,
  METRICS,
  nestMetric,
  SPEC_LAYOUT,
  STATUS_LAYOUT,
  withInitials,
} from "./annotations.ts";

const CARRIERS = [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR];

export function cpuTarget(averageUtilization: number): MetricSpec {
  return { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization } } };
}

export function withoutCarriers(metadata: NamedMeta): NamedMeta {
  const entries = Object.entries(metadata.annotations ?? {});
  const kept = entries.filter(([key]) => !CARRIERS.includes(key));
  if (kept.length === entries.length) return metadata;
  return withFields(metadata, { annotations: kept.length > 0 ? Object.fromEntries(kept) : undefined });
}

export function toVersion1({ metadata, spec, status }: Autoscaler): AutoscalerV1 {
  const { metrics = [], behavior, ...bounds } = spec;
  const { currentMetrics, conditions, ...counts } = status ?? { desiredReplicas: 0 };
  const cpuTargets = metrics.filter(
    ({ resource }) => resource?.name === "cpu" && resource.target.averageUtilization !== undefined,
  );
  const others = metrics.filter((metric) => !cpuTargets.includes(metric));
  const cpuUsage = currentMetrics?.findLast(
    ({ resource }) => resource?.name === "cpu" && resource.current.averageUtilization !== undefined,
  );
  const carried = Object.entries({
    [METRICS]: others.length > 0 ? others.map((metric) => flattenMetric(metric, SPEC_LAYOUT)) : undefined,
    [CURRENT_METRICS]: currentMetrics?.map((metric) => flattenMetric(metric, STATUS_LAYOUT)),
    [BEHAVIOR]: behavior && spellOut(behavior),
    [CONDITIONS]: conditions?.map(({ type, status, lastTransitionTime, reason, message }) => ({
      type,
      status,
      lastTransitionTime,
      reason,
      message,
    })),
  }).flatMap(([key, value]) => (value === undefined ? [] : [[key, stringifyJson(value)]]));
  return {
    apiVersion: "autoscaling/v1",
    kind: HorizontalPodAutoscalers.kind,
    metadata:
      carried.length > 0
        ? { ...metadata, annotations: { ...metadata.annotations, ...Object.fromEntries(carried) } }
        : metadata,
    spec: { ...bounds, targetCPUUtilizationPercentage: cpuTargets[0]?.resource?.target.averageUtilization },
    status: {
      currentReplicas: 0,
      ...counts,
      currentCPUUtilizationPercentage: cpuUsage?.resource?.current.averageUtilization,
    },
  };
}

function spellOut({ scaleUp, scaleDown }: HorizontalPodAutoscalerBehavior): unknown {
  const rulesOf = (rules: HPAScalingRules | undefined): JsonRecord | null =>
    rules === undefined
      ? null
      : {
          stabilizationWindowSeconds: rules.stabilizationWindowSeconds ?? null,
          selectPolicy: rules.selectPolicy ?? null,
          policies: rules.policies?.map(({ type, value, periodSeconds }) => ({ type, value, periodSeconds })) ?? null,
          tolerance: null,
        };
  return withInitials({ scaleUp: rulesOf(scaleUp), scaleDown: rulesOf(scaleDown) }, (initial) => initial.toUpperCase());
}

export function toVersion2({ metadata, spec, status }: AutoscalerV1): Autoscaler {
  const { targetCPUUtilizationPercentage: target, ...bounds } = spec;
  const { currentCPUUtilizationPercentage: averageUtilization, ...counts } = status ?? {};
  const cpu = target === undefined ? [] : [cpuTarget(target)];
  const usage =
    averageUtilization === undefined
      ? []
      : [{ type: "Resource", resource: { name: "cpu", current: { averageUtilization } } }];
  let autoscaler = conformed({
    metadata: withoutCarriers(metadata),
    spec: { ...bounds, metrics: cpu },
    status: { ...counts, currentMetrics: usage },
  });

  const restore = (key: string, part: "spec" | "status", fieldsOf: (carried: unknown) => JsonRecord): void => {
    const text = metadata.annotations?.[key];
    if (text === undefined) return;
    try {
      autoscaler = conformed({ ...autoscaler, [part]: { ...autoscaler[part], ...fieldsOf(parseJson(text)) } });
    } catch (error) {
      // Kubernetes drops an annotation that it cannot read.
      if (!(error instanceof ApiError || error instanceof SyntaxError)) throw error;
    }
  };
  const listed = (carried: unknown): readonly unknown[] => (isList(carried) ? carried : []);
  restore(METRICS, "spec", (carried) => ({
    metrics: [...listed(carried).map((metric) => nestMetric(metric, SPEC_LAYOUT)), ...cpu],
  }));
  restore(BEHAVIOR, "spec", (carried) => ({ behavior: withInitials(carried, (initial) => initial.toLowerCase()) }));
  restore(CURRENT_METRICS, "status", (carried) => ({
    currentMetrics: listed(carried).map((metric) => nestMetric(metric, STATUS_LAYOUT)),
  }));
  restore(CONDITIONS, "status", (conditions) => ({ conditions }));
  return autoscaler;
}

function conformed(fields: JsonRecord): Autoscaler {
  const { apiVersion, kind } = HorizontalPodAutoscalers;
  return expectType(
    HorizontalPodAutoscalers,
    conform(builtinSchema(apiVersion, kind), { ...fields, apiVersion, kind }).value,
  );
}
