import { disallowed, invalid, required } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, pathSegmentProblems } from "../../../../api/names.ts";
import { Quantity } from "../../../../api/quantity.ts";
import type {
  ContainerResourceMetricSource,
  CrossVersionObjectReference,
  ExternalMetricSource,
  HorizontalPodAutoscalerSpec,
  HPAScalingRules,
  MetricSpec,
  MetricTarget,
  ObjectMetricSource,
  PodsMetricSource,
  ResourceMetricSource,
} from "../../../../api/types/autoscaling-v2.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  optional,
  positive,
  present,
  requiredIf,
  requiredName,
  VALID,
} from "../../validation/fields.ts";
import { containerResourceProblems } from "../../validation/resources.ts";

/** The field that holds each type of metric. Of several that are set, the first in this order is checked. */
const SOURCE_FIELDS = {
  Object: "object",
  External: "external",
  Pods: "pods",
  Resource: "resource",
  ContainerResource: "containerResource",
} as const;
const MAX_WINDOW_SECONDS = 3600;
const MAX_PERIOD_SECONDS = 1800;

export function validateAutoscalerSpec(spec: HorizontalPodAutoscalerSpec): FieldErrors {
  const { minReplicas = 1, maxReplicas, metrics = [] } = spec;
  const canWakeFromZero = metrics.some(({ type }) => type === "Object" || type === "External");
  return [
    ...invalidIf(minReplicas < 1, "spec.minReplicas", minReplicas, "must be greater than or equal to 1"),
    ...positive("spec.maxReplicas", maxReplicas),
    ...invalidIf(
      maxReplicas < minReplicas,
      "spec.maxReplicas",
      maxReplicas,
      "must be greater than or equal to `minReplicas`",
    ),
    ...validateReference("spec.scaleTargetRef", spec.scaleTargetRef),
    ...validateTargetGroup("spec.scaleTargetRef.apiVersion", spec.scaleTargetRef),
    ...each("spec.metrics", metrics, validateMetric),
    ...disallowedIf(
      minReplicas === 0 && !canWakeFromZero,
      "spec.metrics",
      "must specify at least one Object or External metric to support scaling to zero replicas",
    ),
    ...optional("spec.behavior.scaleUp", spec.behavior?.scaleUp, validateRules),
    ...optional("spec.behavior.scaleDown", spec.behavior?.scaleDown, validateRules),
  ];
}

function validateReference(path: string, { kind, name, apiVersion = "" }: CrossVersionObjectReference): FieldErrors {
  return [
    ...requiredName(`${path}.kind`, kind, pathSegmentProblems),
    ...requiredName(`${path}.name`, name, pathSegmentProblems),
    ...invalidIf(
      apiVersion.split("/").length > 2,
      `${path}.apiVersion`,
      apiVersion,
      `unexpected GroupVersion string: ${apiVersion}`,
    ),
  ];
}

/** The only scalable kind in the core group is ReplicationController. */
function validateTargetGroup(path: string, { kind, apiVersion = "" }: CrossVersionObjectReference): FieldErrors {
  return invalidIf(
    apiVersion.indexOf("/") < 1 && kind !== "ReplicationController",
    path,
    apiVersion,
    "apiVersion must specify API group",
  );
}

function validateMetric(path: string, metric: MetricSpec): FieldErrors {
  const [, expected] = Object.entries(SOURCE_FIELDS).find(([type]) => type === metric.type) ?? [];
  const populated = Object.values(SOURCE_FIELDS).filter((field) => metric[field] !== undefined);
  const strays = populated.length > 1 ? populated.filter((field) => field !== expected) : [];
  return [
    ...present(`${path}.type`, metric.type, "must specify a metric source type"),
    ...oneOf(`${path}.type`, metric.type, Object.keys(SOURCE_FIELDS).sort()),
    ...validateFirstSource(path, metric),
    ...requiredIf(
      expected !== undefined && metric[expected] === undefined,
      `${path}.${expected}`,
      "must populate information for the given metric source",
    ),
    ...strays.map((field) => disallowed(`${path}.${field}`, "must populate the given metric source only")),
  ];
}

function validateFirstSource(
  path: string,
  { object, external, pods, resource, containerResource }: MetricSpec,
): FieldErrors {
  if (object) return validateObjectSource(`${path}.object`, object);
  if (external) return validateExternalSource(`${path}.external`, external);
  if (pods) return validatePodsSource(`${path}.pods`, pods);
  if (resource) return validateResourceSource(`${path}.resource`, resource);
  return optional(`${path}.containerResource`, containerResource, validateContainerSource);
}

function validateNamedMetric(path: string, { metric, target }: PodsMetricSource): FieldErrors {
  return [
    ...requiredName(`${path}.metric.name`, metric.name, pathSegmentProblems),
    ...validateTarget(`${path}.target`, target),
  ];
}

function validateObjectSource(path: string, source: ObjectMetricSource): FieldErrors {
  return [
    ...validateReference(`${path}.describedObject`, source.describedObject),
    ...validateNamedMetric(path, source),
    ...present(
      `${path}.target.averageValue`,
      source.target.value ?? source.target.averageValue,
      "must set either a target value or averageValue",
    ),
  ];
}

function validateExternalSource(path: string, source: ExternalMetricSource): FieldErrors {
  const { value, averageValue } = source.target;
  return [
    ...validateNamedMetric(path, source),
    ...present(
      `${path}.target.averageValue`,
      value ?? averageValue,
      "must set either a target value for metric or a per-pod target",
    ),
    ...disallowedIf(
      Boolean(value && averageValue),
      `${path}.target.value`,
      "may not set both a target value for metric and a per-pod target",
    ),
  ];
}

function validatePodsSource(path: string, source: PodsMetricSource): FieldErrors {
  return [
    ...validateNamedMetric(path, source),
    ...present(
      `${path}.target.averageValue`,
      source.target.averageValue,
      "must specify a positive target averageValue",
    ),
  ];
}

function validateResourceSource(path: string, { name, target }: ResourceMetricSource): FieldErrors {
  const hasUtilization = target.averageUtilization !== undefined;
  const hasValue = target.averageValue !== undefined;
  return [
    ...present(`${path}.name`, name, "must specify a resource name"),
    ...validateTarget(`${path}.target`, target),
    ...requiredIf(
      !hasUtilization && !hasValue,
      `${path}.target.averageUtilization`,
      "must set either a target raw value or a target utilization",
    ),
    ...disallowedIf(
      hasUtilization && hasValue,
      `${path}.target.averageValue`,
      "may not set both a target raw value and a target utilization",
    ),
  ];
}

function validateContainerSource(path: string, source: ContainerResourceMetricSource): FieldErrors {
  return [
    ...validateResourceSource(path, source),
    ...(source.name ? requiredName(`${path}.name`, source.name, containerResourceProblems) : VALID),
    ...requiredName(`${path}.container`, source.container, dnsLabelProblems),
  ];
}

function validateTarget(path: string, { type, value, averageValue, averageUtilization }: MetricTarget): FieldErrors {
  const isPositive = (amountPath: string, amount: string): FieldErrors =>
    invalidIf(Quantity.parse(amount).sign() < 1, amountPath, amount, "must be positive");
  return [
    ...(type ? VALID : [required(`${path}.type`, "must specify a metric target type")]),
    ...(["Utilization", "Value", "AverageValue"].includes(type)
      ? VALID
      : [invalid(`${path}.type`, type, "must be either Utilization, Value, or AverageValue")]),
    ...optional(`${path}.value`, value, isPositive),
    ...optional(`${path}.averageValue`, averageValue, isPositive),
    ...positive(`${path}.averageUtilization`, averageUtilization),
  ];
}

function validateRules(path: string, rules: HPAScalingRules): FieldErrors {
  return [
    ...inRange(`${path}.stabilizationWindowSeconds`, rules.stabilizationWindowSeconds, 0, MAX_WINDOW_SECONDS),
    ...oneOf(`${path}.selectPolicy`, rules.selectPolicy, ["Disabled", "Max", "Min"]),
    ...present(`${path}.policies`, rules.policies, "must specify at least one Policy"),
    ...each(`${path}.policies`, rules.policies, (policyPath, { type, value, periodSeconds }) => [
      ...oneOf(`${policyPath}.type`, type, ["Percent", "Pods"]),
      ...positive(`${policyPath}.value`, value),
      ...inRange(`${policyPath}.periodSeconds`, periodSeconds, 1, MAX_PERIOD_SECONDS),
    ]),
  ];
}
