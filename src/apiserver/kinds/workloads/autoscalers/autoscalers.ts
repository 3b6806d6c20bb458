import { expectType } from "../../../../api/resource-type.ts";
import {
  HorizontalPodAutoscalers as AutoscalersV1,
  type HorizontalPodAutoscaler as AutoscalerV1,
} from "../../../../api/types/autoscaling-v1.ts";
import {
  type HorizontalPodAutoscaler as Autoscaler,
  HorizontalPodAutoscalers as Autoscalers,
  type HorizontalPodAutoscalerBehavior as Behavior,
  type HPAScalingRules,
} from "../../../../api/types/autoscaling-v2.ts";
import { defineResource } from "../../../resource.ts";
import { editIfSet, withDefaults, withFields } from "../../validation/defaulting.ts";
import type { FieldErrors } from "../../validation/fields.ts";
import { validateCounts } from "../counts.ts";
import { withSpec } from "../template.ts";
import { autoscalerColumns } from "./columns.ts";
import { cpuTarget, toVersion1, toVersion2, withoutCarriers } from "./conversion.ts";
import { validateAutoscalerSpec } from "./validation.ts";

const SPEC_DEFAULTS = { minReplicas: 1, metrics: [cpuTarget(80)] };
const BY_ALL_REPLICAS = { type: "Percent", value: 100, periodSeconds: 15 };
const SCALE_UP: HPAScalingRules = {
  stabilizationWindowSeconds: 0,
  selectPolicy: "Max",
  policies: [{ type: "Pods", value: 4, periodSeconds: 15 }, BY_ALL_REPLICAS],
};
const SCALE_DOWN: HPAScalingRules = { selectPolicy: "Max", policies: [BY_ALL_REPLICAS] };

export const autoscalers = defineResource<Autoscaler>({
  type: Autoscalers,
  defaults: defaultAutoscaler,
  validate: ({ spec }) => validateAutoscalerSpec(spec),
  status: { validate: validateStatus },
  columns: autoscalerColumns,
});

/** The same objects in the older version. Each rule is version 2's, applied to the converted object. */
export const autoscalersV1 = defineResource<AutoscalerV1>({
  type: AutoscalersV1,
  storedAs: Autoscalers,
  defaults: (autoscaler) => withSpec(autoscaler, withDefaults(autoscaler.spec, { minReplicas: 1 })),
  // Annotations hold parts of both the spec and the status, so the two must be kept apart in version 2.
  prepare: (autoscaler, previous) =>
    toVersion1({ ...toStored(autoscaler), status: previous && toStored(previous).status }),
  validate: (autoscaler) => validateAutoscalerSpec(toStored(autoscaler).spec),
  status: {
    prepare: (autoscaler, previous = autoscaler) =>
      toVersion1({ ...toStored(autoscaler), spec: toStored(previous).spec }),
    validate: validateStatus,
  },
  columns: autoscalerColumns.map((column) => ({
    ...column,
    cell: (autoscaler, nowMs) => column.cell(toStored(autoscaler), nowMs),
  })),
  conversion: {
    toStored,
    fromStored: (objects) => objects.map((object) => toVersion1(expectType(Autoscalers, object))),
  },
});

function toStored(autoscaler: AutoscalerV1): Autoscaler {
  return defaultAutoscaler(toVersion2(autoscaler));
}

function defaultAutoscaler(autoscaler: Autoscaler): Autoscaler {
  const spec = withFields(withDefaults(autoscaler.spec, SPEC_DEFAULTS), {
    behavior: editIfSet(autoscaler.spec.behavior, defaultBehavior),
  });
  return withFields(autoscaler, { metadata: withoutCarriers(autoscaler.metadata), spec });
}

function defaultBehavior(behavior: Behavior): Behavior {
  // A tolerance of one's own is a feature that Kubernetes 1.34 leaves off by default.
  const complete = (rules: HPAScalingRules | undefined, defaults: HPAScalingRules): HPAScalingRules =>
    withFields(withDefaults(rules ?? {}, defaults), { tolerance: undefined });
  return withFields(behavior, {
    scaleUp: complete(behavior.scaleUp, SCALE_UP),
    scaleDown: complete(behavior.scaleDown, SCALE_DOWN),
  });
}

function validateStatus({ status }: Autoscaler | AutoscalerV1): FieldErrors {
  return validateCounts(status, { currentReplicas: [], desiredReplicas: [] });
}
