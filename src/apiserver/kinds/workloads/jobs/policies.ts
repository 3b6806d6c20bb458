/** The rules by which a Job fails or succeeds early. */
import { duplicate, invalid, required, tooMany } from "../../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../../api/names.ts";
import type {
  JobSpec,
  PodFailurePolicyOnExitCodesRequirement,
  PodFailurePolicyRule,
  SuccessPolicyRule,
} from "../../../../api/types/batch-v1.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  nonNegative,
  present,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";
import { atMostBytes } from "../../validation/metadata.ts";
import { countIndexes, parseIndexes } from "./indexes.ts";

const MAX_RULES = 20;
const MAX_PATTERNS = 20;
const MAX_EXIT_CODES = 255;
const MAX_INDEXES_BYTES = 64 * 1024;

function atMost(path: string, items: readonly unknown[] | undefined, max: number): FieldErrors {
  return items && items.length > max ? [tooMany(path, items.length, max)] : VALID;
}

export function validateFailurePolicy(path: string, spec: JobSpec): FieldErrors {
  const rules = spec.podFailurePolicy?.rules;
  return [
    ...atMost(`${path}.rules`, rules, MAX_RULES),
    ...each(`${path}.rules`, rules, (rulePath, rule) => validateFailureRule(rulePath, rule, spec)),
  ];
}

function validateFailureRule(
  path: string,
  { action, onExitCodes, onPodConditions }: PodFailurePolicyRule,
  spec: JobSpec,
): FieldErrors {
  const lacksIndexLimit = action === "FailIndex" && spec.backoffLimitPerIndex === undefined;
  return [
    ...requiredOneOf(`${path}.action`, action, ["Count", "FailIndex", "FailJob", "Ignore"]),
    ...invalidIf(lacksIndexLimit, `${path}.action`, action, "requires the backoffLimitPerIndex to be set"),
    ...(onExitCodes ? validateExitCodes(`${path}.onExitCodes`, onExitCodes, spec) : VALID),
    ...atMost(`${path}.onPodConditions`, onPodConditions, MAX_PATTERNS),
    ...each(`${path}.onPodConditions`, onPodConditions, (patternPath, { type, status }) => [
      ...wellFormed(`${patternPath}.type`, type, qualifiedNameProblems),
      ...requiredOneOf(`${patternPath}.status`, status, ["False", "True", "Unknown"]),
    ]),
    ...invalidIf(
      Boolean(onExitCodes && onPodConditions),
      path,
      "",
      "specifying both OnExitCodes and OnPodConditions is not supported",
    ),
    ...invalidIf(
      !onExitCodes && !onPodConditions,
      path,
      "",
      "specifying one of OnExitCodes and OnPodConditions is required",
    ),
  ];
}

function validateExitCodes(
  path: string,
  requirement: PodFailurePolicyOnExitCodesRequirement,
  { template }: JobSpec,
): FieldErrors {
  const { operator, containerName, values } = requirement;
  const containers = [...template.spec.containers, ...(template.spec.initContainers ?? [])];
  const isUnknown = containerName !== undefined && !containers.some(({ name }) => name === containerName);
  const isOrdered = values.every((value, index) => value >= (values[index - 1] ?? value));
  const seen = new Set<number>();
  return [
    ...requiredOneOf(`${path}.operator`, operator, ["In", "NotIn"]),
    ...invalidIf(
      isUnknown,
      `${path}.containerName`,
      containerName,
      "must be one of the container or initContainer names in the pod template",
    ),
    ...invalidIf(values.length === 0, `${path}.values`, values, "at least one value is required"),
    ...atMost(`${path}.values`, values, MAX_EXIT_CODES),
    ...each(`${path}.values`, values, (valuePath, value) => [
      ...invalidIf(operator === "In" && value === 0, valuePath, value, "must not be 0 for the In operator"),
      ...(isRepeat(seen, value) ? [duplicate(valuePath, value)] : VALID),
    ]),
    ...invalidIf(!isOrdered, `${path}.values`, values, "must be ordered"),
  ];
}

export function validateSuccessPolicy(
  path: string,
  { successPolicy, completionMode, completions = 0 }: JobSpec,
): FieldErrors {
  if (successPolicy === undefined) return VALID;
  if (completionMode !== "Indexed") return [invalid(path, successPolicy, "requires indexed completion mode")];
  const rulesPath = `${path}.rules`;
  return [
    ...present(
      rulesPath,
      successPolicy.rules,
      "at least one rules must be specified when the successPolicy is specified",
    ),
    ...atMost(rulesPath, successPolicy.rules, MAX_RULES),
    ...each(rulesPath, successPolicy.rules, (rulePath, rule) => validateSuccessRule(rulePath, rule, completions)),
  ];
}

function validateSuccessRule(
  path: string,
  { succeededCount, succeededIndexes }: SuccessPolicyRule,
  completions: number,
): FieldErrors {
  if (succeededCount === undefined && succeededIndexes === undefined) {
    return [required(path, "at least one of succeededCount or succeededIndexes must be specified")];
  }
  const ranges = parseIndexes(succeededIndexes ?? "", completions);
  const listed = typeof ranges === "string" ? 0 : countIndexes(ranges);
  const count = succeededCount ?? 0;
  const countPath = `${path}.succeededCount`;
  return [
    ...atMostBytes(`${path}.succeededIndexes`, succeededIndexes, MAX_INDEXES_BYTES),
    ...invalidIf(
      typeof ranges === "string",
      `${path}.succeededIndexes`,
      succeededIndexes,
      `error parsing succeededIndexes: ${ranges}`,
    ),
    ...nonNegative(countPath, count),
    ...invalidIf(
      succeededCount !== undefined && count > completions,
      countPath,
      count,
      `must be less than or equal to ${completions} (the number of specified completions)`,
    ),
    ...invalidIf(
      succeededIndexes !== undefined && count > listed,
      countPath,
      count,
      `must be less than or equal to ${listed} (the number of indexes in the specified succeededIndexes field)`,
    ),
  ];
}
