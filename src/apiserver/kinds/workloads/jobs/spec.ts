/** The rules for a Job's spec, in a Job or in a CronJob's template. */
import { invalid, required } from "../../../../api/field-errors.ts";
import { dnsSubdomainProblems } from "../../../../api/names.ts";
import type { JobSpec, PodFailurePolicyRule } from "../../../../api/types/batch-v1.ts";
import { validatePodTemplate } from "../../pods/spec/spec.ts";
import { editEach, editIfSet, withFields } from "../../validation/defaulting.ts";
import { type FieldErrors, invalidIf, nonNegative, oneOf, optional, requiredIf } from "../../validation/fields.ts";
import { atMostBytes } from "../../validation/metadata.ts";
import { withTemplateDefaults } from "../template.ts";
import { validateFailurePolicy, validateSuccessPolicy } from "./policies.ts";

// The status lists indexes as text, and these bounds keep that text small enough to store.
export const MANY_COMPLETIONS = 100_000;
export const MAX_PARALLELISM_FOR_MANY = 10_000;
const MAX_INDEXED_PARALLELISM = 100_000;
const MAX_FAILED_INDEXES = 100_000;
const MAX_FAILED_INDEXES_FOR_MANY = 10_000;
const MAX_MANAGED_BY_BYTES = 63;

const COUNTS = [
  "parallelism",
  "completions",
  "activeDeadlineSeconds",
  "backoffLimit",
  "ttlSecondsAfterFinished",
  "backoffLimitPerIndex",
  "maxFailedIndexes",
] as const;

/** The defaults that a CronJob's template gets too. */
export function defaultNestedFields(spec: JobSpec): JobSpec {
  const podFailurePolicy = editIfSet(spec.podFailurePolicy, (policy) =>
    withFields(policy, { rules: editEach(policy.rules, defaultRule) }),
  );
  return withFields(withTemplateDefaults(spec), { podFailurePolicy });
}

function defaultRule(rule: PodFailurePolicyRule): PodFailurePolicyRule {
  const onPodConditions = editEach(rule.onPodConditions, (pattern) =>
    withFields(pattern, { status: pattern.status || "True" }),
  );
  return withFields(rule, { onPodConditions });
}

export function validateJobSpec(path: string, spec: JobSpec, previous: JobSpec | undefined): FieldErrors {
  const replacementPolicies = spec.podFailurePolicy ? ["Failed"] : ["Failed", "TerminatingOrFailed"];
  return [
    ...COUNTS.flatMap((field) => nonNegative(`${path}.${field}`, spec[field])),
    ...requiredIf(
      spec.maxFailedIndexes !== undefined && spec.backoffLimitPerIndex === undefined,
      `${path}.backoffLimitPerIndex`,
      "when maxFailedIndexes is specified",
    ),
    ...optional(`${path}.managedBy`, spec.managedBy, validateManagedBy),
    ...oneOf(`${path}.completionMode`, spec.completionMode, ["NonIndexed", "Indexed"]),
    ...(spec.completionMode === "Indexed" ? validateIndexed(path, spec) : validateNotIndexed(path, spec)),
    ...validateFailurePolicy(`${path}.podFailurePolicy`, spec),
    ...validateSuccessPolicy(`${path}.successPolicy`, spec),
    ...oneOf(`${path}.podReplacementPolicy`, spec.podReplacementPolicy, replacementPolicies),
    ...validatePodTemplate(`${path}.template`, spec.template, previous?.template),
    ...validateRestartPolicy(`${path}.template.spec.restartPolicy`, spec),
  ];
}

function validateManagedBy(path: string, name: string): FieldErrors {
  if (name === "") return [required(path)];
  const [, domain = "", rest] = /^([^/]+)\/([-A-Za-z0-9/._~%!$&'()*+,;=:]+)$/.exec(name) ?? [];
  const isWellFormed = rest !== undefined && dnsSubdomainProblems(domain).length === 0;
  return [
    ...invalidIf(!isWellFormed, path, name, 'must be a domain-prefixed path (such as "acme.io/foo")'),
    ...atMostBytes(path, name, MAX_MANAGED_BY_BYTES),
  ];
}

function validateIndexed(path: string, spec: JobSpec): FieldErrors {
  const { completions, maxFailedIndexes } = spec;
  const atMost = (field: "parallelism" | "maxFailedIndexes", max: number | undefined, when: string): FieldErrors =>
    invalidIf(
      (spec[field] ?? -Infinity) > (max ?? Infinity),
      `${path}.${field}`,
      spec[field],
      `must be less than or equal to ${max} ${when}`,
    );
  const errors = [
    ...requiredIf(completions === undefined, `${path}.completions`, "when completion mode is Indexed"),
    ...atMost("parallelism", MAX_INDEXED_PARALLELISM, "when completion mode is Indexed"),
    ...atMost("maxFailedIndexes", completions, "(the number of completions)"),
    ...atMost("maxFailedIndexes", MAX_FAILED_INDEXES, "in any Job"),
  ];
  if ((completions ?? 0) <= MANY_COMPLETIONS || spec.backoffLimitPerIndex === undefined) return errors;
  const when = `when completions are above ${MANY_COMPLETIONS} and used with backoff limit per index`;
  return [
    ...errors,
    ...requiredIf(maxFailedIndexes === undefined, `${path}.maxFailedIndexes`, `must be specified ${when}`),
    ...atMost("parallelism", MAX_PARALLELISM_FOR_MANY, when),
    ...atMost("maxFailedIndexes", MAX_FAILED_INDEXES_FOR_MANY, when),
  ];
}

function validateNotIndexed(path: string, spec: JobSpec): FieldErrors {
  return (["backoffLimitPerIndex", "maxFailedIndexes"] as const)
    .filter((field) => spec[field] !== undefined)
    .map((field) => invalid(`${path}.${field}`, spec[field], "requires indexed completion mode"));
}

function validateRestartPolicy(path: string, { template, podFailurePolicy }: JobSpec): FieldErrors {
  const { restartPolicy } = template.spec;
  // `Always` is the default, so most likely the field was left out.
  if (restartPolicy === "Always") return [required(path, 'valid values: "OnFailure", "Never"')];
  if (restartPolicy !== "OnFailure") return oneOf(path, restartPolicy, ["OnFailure", "Never"]);
  return invalidIf(
    podFailurePolicy !== undefined,
    path,
    restartPolicy,
    'only "Never" is supported when podFailurePolicy is specified',
  );
}
