/**
 * Version 1 has fields for a CPU target alone. It carries the rest in annotations, as JSON in an older layout, so
 * that an old client can read and write an autoscaler without losing anything.
 */
import { isRecord, type JsonRecord, own, valueAt } from "../../../../api/values.ts";

export const METRICS = "autoscaling.alpha.kubernetes.io/metrics";
export const CURRENT_METRICS = "autoscaling.alpha.kubernetes.io/current-metrics";
export const CONDITIONS = "autoscaling.alpha.kubernetes.io/conditions";
export const BEHAVIOR = "autoscaling.alpha.kubernetes.io/behavior";

/** For each source of metrics: its flat field in the annotation, and the path of that field in version 2. */
type Layout = Readonly<Record<string, Readonly<Record<string, string>>>>;

const resourceTarget = {
  name: "name",
  targetAverageUtilization: "target.averageUtilization",
  targetAverageValue: "target.averageValue",
};
export const SPEC_LAYOUT: Layout = {
  object: {
    target: "describedObject",
    metricName: "metric.name",
    targetValue: "target.value",
    selector: "metric.selector",
    averageValue: "target.averageValue",
  },
  pods: { metricName: "metric.name", targetAverageValue: "target.averageValue", selector: "metric.selector" },
  resource: resourceTarget,
  containerResource: { ...resourceTarget, container: "container" },
  external: {
    metricName: "metric.name",
    metricSelector: "metric.selector",
    targetValue: "target.value",
    targetAverageValue: "target.averageValue",
  },
};

const resourceUsage = {
  name: "name",
  currentAverageUtilization: "current.averageUtilization",
  currentAverageValue: "current.averageValue",
};
export const STATUS_LAYOUT: Layout = {
  object: {
    target: "describedObject",
    metricName: "metric.name",
    currentValue: "current.value",
    selector: "metric.selector",
    averageValue: "current.averageValue",
  },
  pods: { metricName: "metric.name", currentAverageValue: "current.averageValue", selector: "metric.selector" },
  resource: resourceUsage,
  containerResource: { ...resourceUsage, container: "container" },
  external: {
    metricName: "metric.name",
    metricSelector: "metric.selector",
    currentValue: "current.value",
    currentAverageValue: "current.averageValue",
  },
};

/** The older layout always writes these. */
const ZERO_WHEN_ABSENT = new Set([
  "object.targetValue",
  "object.currentValue",
  "pods.targetAverageValue",
  "pods.currentAverageValue",
  "resource.currentAverageValue",
  "containerResource.currentAverageValue",
  "external.currentValue",
]);

function convertSources(
  metric: unknown,
  layout: Layout,
  convert: (source: JsonRecord, fields: [string, string][], name: string) => JsonRecord,
): JsonRecord {
  const sources = Object.entries(layout).flatMap(([name, fields]) => {
    const source = valueAt(metric, [name]);
    return isRecord(source) ? [[name, convert(source, Object.entries(fields), name)]] : [];
  });
  return { type: valueAt(metric, ["type"]), ...Object.fromEntries(sources) };
}

export function flattenMetric(metric: JsonRecord, layout: Layout): JsonRecord {
  return convertSources(metric, layout, (source, fields, name) =>
    Object.fromEntries(
      fields.map(([flat, path]) => [
        flat,
        valueAt(source, path.split(".")) ?? (ZERO_WHEN_ABSENT.has(`${name}.${flat}`) ? "0" : undefined),
      ]),
    ),
  );
}

export function nestMetric(metric: unknown, layout: Layout): JsonRecord {
  return convertSources(metric, layout, (source, fields, name) => {
    const nested: Record<string, unknown> = {};
    for (const [flat, path] of fields) {
      const [outer = path, inner] = path.split(".");
      const siblings = nested[outer];
      nested[outer] =
        inner === undefined
          ? own(source, flat)
          : { ...(isRecord(siblings) ? siblings : {}), [inner]: own(source, flat) };
    }
    return isRecord(nested.target) ? { ...nested, target: typedTarget(name, nested.target) } : nested;
  });
}

/** The older layout has no type of target: the amount that is set implies it. */
function typedTarget(source: string, target: JsonRecord): JsonRecord {
  if (target.averageUtilization !== undefined) return { ...target, type: "Utilization" };
  const isTotal = source === "object" ? target.averageValue === undefined : target.value !== undefined;
  return { ...target, type: isTotal ? "Value" : "AverageValue" };
}

/** The behavior annotation spells its field names with a capital, and is read in either case. */
export function withInitials(value: unknown, recase: (initial: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => withInitials(item, recase));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key.replace(/^./, recase), withInitials(part, recase)]),
  );
}
