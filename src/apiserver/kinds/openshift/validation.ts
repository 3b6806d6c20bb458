import { disallowed } from "../../../api/field-errors.ts";
import type { ConfigStrategy, DeploymentConfigSpec } from "../../../api/types/openshift-apps-v1.ts";
import {
  disallowedIf,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  positive,
  requiredIf,
  requiredOneOf,
  VALID,
} from "../validation/fields.ts";
import { figureOf, validateCountOrPercent, validateShare } from "../workloads/counts.ts";
import { validateServingTemplate } from "../workloads/template.ts";

const NO_HOOKS = "Flotilla does not run lifecycle hooks; use an init container or a Job";
const NO_IMAGE_TRIGGERS = "Flotilla has no image streams, so no image triggers; name the image in the template";
const NO_CUSTOM_STRATEGY = "Flotilla does not run the Custom strategy; use Rolling or Recreate";

export function validateConfigSpec(
  spec: DeploymentConfigSpec,
  previous: DeploymentConfigSpec | undefined,
): FieldErrors {
  const { selector, template, strategy = {}, triggers = [], minReadySeconds = 0 } = spec;
  const params = strategy.type === "Recreate" ? strategy.recreateParams : strategy.rollingParams;
  return [
    // These come first: an image trigger is also the reason why the template has no image.
    ...triggers.flatMap(({ type, imageChangeParams }, index) =>
      type === "ImageChange" || imageChangeParams
        ? [disallowed(`spec.triggers[${index}]`, NO_IMAGE_TRIGGERS)]
        : requiredOneOf(`spec.triggers[${index}].type`, type, ["ConfigChange"]),
    ),
    ...validateStrategy("spec.strategy", strategy),
    ...disallowedIf(spec.test === true, "spec.test", "Flotilla does not run test deployments"),
    ...nonNegative("spec.replicas", spec.replicas),
    ...nonNegative("spec.revisionHistoryLimit", spec.revisionHistoryLimit),
    ...nonNegative("spec.minReadySeconds", minReadySeconds),
    ...invalidIf(
      minReadySeconds > 0 && minReadySeconds >= (params?.timeoutSeconds ?? Number.POSITIVE_INFINITY),
      "spec.minReadySeconds",
      minReadySeconds,
      "must be less than the strategy's timeoutSeconds",
    ),
    ...requiredIf(selector === undefined, "spec.selector"),
    ...validateServingTemplate(
      "DeploymentConfig",
      { selector: { matchLabels: selector }, template },
      previous?.template,
    ),
  ];
}

function validateStrategy(path: string, strategy: ConfigStrategy): FieldErrors {
  const { type, customParams, rollingParams } = strategy;
  if (type === "Custom") return [disallowed(`${path}.type`, NO_CUSTOM_STRATEGY)];
  const { maxSurge, maxUnavailable } = rollingParams ?? {};
  const unavailablePath = `${path}.rollingParams.maxUnavailable`;
  const cannotMove = type === "Rolling" && figureOf(maxSurge) === 0 && figureOf(maxUnavailable) === 0;
  return [
    ...oneOf(`${path}.type`, type, ["Recreate", "Rolling"]),
    ...disallowedIf(customParams !== undefined, `${path}.customParams`, NO_CUSTOM_STRATEGY),
    ...positive(`${path}.activeDeadlineSeconds`, strategy.activeDeadlineSeconds),
    ...validateParams(path, strategy, "rollingParams"),
    ...validateParams(path, strategy, "recreateParams"),
    ...validateCountOrPercent(`${path}.rollingParams.maxSurge`, maxSurge),
    ...validateShare(unavailablePath, maxUnavailable),
    ...invalidIf(cannotMove, unavailablePath, maxUnavailable, "may not be 0 when `maxSurge` is 0"),
  ];
}

function validateParams(
  path: string,
  strategy: ConfigStrategy,
  field: "rollingParams" | "recreateParams",
): FieldErrors {
  const params = strategy[field];
  if (params === undefined) return VALID;
  const hooks = (["pre", "mid", "post"] as const).filter((hook) => params[hook]);
  return [
    ...hooks.map((hook) => disallowed(`${path}.${field}.${hook}`, NO_HOOKS)),
    ...positive(`${path}.${field}.timeoutSeconds`, params.timeoutSeconds),
  ];
}
