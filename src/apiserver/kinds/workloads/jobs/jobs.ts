import { formatAge } from "../../../../api/duration.ts";
import { invalid } from "../../../../api/field-errors.ts";
import { dnsLabelProblems } from "../../../../api/names.ts";
import { isBeingDeleted } from "../../../../api/object.ts";
import { parseTimeMs } from "../../../../api/time.ts";
import { type Job, type JobSpec, Jobs } from "../../../../api/types/batch-v1.ts";
import type { PodTemplateSpec } from "../../../../api/types/core-v1.ts";
import { valueAt } from "../../../../api/values.ts";
import { isConditionTrue } from "../../../../rules/conditions.ts";
import { ageColumn, nameColumn } from "../../../columns.ts";
import type { WriteContext } from "../../../context.ts";
import { defineResource } from "../../../resource.ts";
import { sameAmounts, specDiffers } from "../../pods/equality.ts";
import { hostnameWarnings } from "../../pods/warnings.ts";
import { withDefaults, withFields } from "../../validation/defaulting.ts";
import { type FieldErrors, invalidIf, MAX_INT32, unchanged, VALID } from "../../validation/fields.ts";
import { templateColumns, templateWarnings, withoutDisabledPodFields } from "../template.ts";
import { validateGeneratedSelector, validateSelector, withGeneratedSelector } from "./selector.ts";
import { defaultNestedFields, MANY_COMPLETIONS, MAX_PARALLELISM_FOR_MANY, validateJobSpec } from "./spec.ts";
import { validateJobStatus } from "./status.ts";

const DEFAULT_BACKOFF_LIMIT = 6;
const FIXED_FIELDS = [
  "selector",
  "completionMode",
  "podFailurePolicy",
  "backoffLimitPerIndex",
  "managedBy",
  "successPolicy",
] as const;

export const jobs = defineResource<Job>({
  type: Jobs,
  defaults: (job) =>
    withFields(job, {
      metadata: withDefaults(job.metadata, { labels: job.spec.template.metadata?.labels }),
      spec: defaultSpec(job.spec),
    }),
  prepare: (job, previous) => withoutDisabledPodFields(previous ? job : withGeneratedSelector(job)),
  validate: (job, previous) => [
    ...validateGeneratedSelector(job),
    ...validateJobSpec("spec", job.spec, previous?.spec),
    ...validateSelector(job),
    ...validateHostnames(job),
    ...(previous ? validateChanges(job.spec, previous) : VALID),
  ],
  warnings: (job, previous) => [
    ...(previous ? [] : hostnameWarnings(job.metadata.name)),
    ...sizeWarnings(job.spec),
    ...templateWarnings(job, previous),
  ],
  isNewGeneration: specDiffers,
  status: { validate: validateJobStatus },
  selectable: { "status.successful": ({ status }: Job) => String(status?.succeeded ?? 0) },
  columns: [
    nameColumn,
    { name: "Status", description: "Whether it is running, suspended or over.", cell: statusCell },
    { name: "Completions", description: "The pods that have succeeded, out of those needed.", cell: completionsCell },
    { name: "Duration", description: "How long it took, or has taken so far.", cell: durationCell },
    ageColumn,
    ...templateColumns(({ spec }: Job) => spec),
  ],
  deletion: { defaultPolicy: "Orphan", begin: warnOfOrphans },
});

function defaultSpec(spec: JobSpec): JobSpec {
  return withDefaults(defaultNestedFields(spec), {
    // With only a parallelism, the pods share a work queue and the first success ends the Job.
    completions: spec.parallelism === undefined ? 1 : undefined,
    parallelism: 1,
    backoffLimit: spec.backoffLimitPerIndex === undefined ? DEFAULT_BACKOFF_LIMIT : MAX_INT32,
    completionMode: "NonIndexed",
    suspend: false,
    manualSelector: false,
    podReplacementPolicy: spec.podFailurePolicy ? "Failed" : "TerminatingOrFailed",
  });
}

function validateHostnames({ metadata: { name = "" }, spec: { completionMode, completions = 0 } }: Job): FieldErrors {
  if (completionMode !== "Indexed" || completions <= 0) return VALID;
  const longest = `${name}-${completions - 1}`;
  return invalidIf(
    dnsLabelProblems(longest).length > 0,
    "metadata.name",
    name,
    `will not able to create pod with invalid DNS label: ${longest}`,
  );
}

function validateChanges(spec: JobSpec, { spec: old, status }: Job): FieldErrors {
  // A queueing system may say where a suspended Job will run, as long as it has never started.
  const isWaiting = old.suspend === true && status?.startTime === undefined;
  const fixedPart = isWaiting ? withoutPlacement : (template: PodTemplateSpec): unknown => template;
  return [
    ...validateCompletionsChange(spec, old),
    ...FIXED_FIELDS.flatMap((field) => unchanged(`spec.${field}`, spec[field], old[field])),
    ...invalidIf(
      !sameAmounts(fixedPart(spec.template), fixedPart(old.template)),
      "spec.template",
      spec.template,
      "field is immutable",
    ),
  ];
}

function withoutPlacement({ metadata, spec }: PodTemplateSpec): unknown {
  const affinity = { ...spec.affinity, nodeAffinity: undefined };
  return {
    metadata: { ...metadata, labels: undefined, annotations: undefined },
    spec: { ...spec, affinity, nodeSelector: undefined, tolerations: undefined, schedulingGates: undefined },
  };
}

function validateCompletionsChange({ completions, parallelism, completionMode }: JobSpec, old: JobSpec): FieldErrors {
  if (completionMode !== "Indexed") return unchanged("spec.completions", completions, old.completions);
  if (completions === undefined || completions === old.completions || completions === parallelism) return VALID;
  return [invalid("spec.completions", completions, "can only be modified in tandem with spec.parallelism")];
}

function sizeWarnings({ completionMode, completions = 0, parallelism = 0 }: JobSpec): string[] {
  if (completionMode !== "Indexed" || completions <= MANY_COMPLETIONS || parallelism <= MAX_PARALLELISM_FOR_MANY)
    return [];
  return [
    "spec: an Indexed Job with over 10^5 completions and over 10^4 parallelism may outgrow status.completedIndexes, and then never finish",
  ];
}

function warnOfOrphans(job: Job, { request, warn }: WriteContext): Job {
  const choice = valueAt(request.body, ["propagationPolicy"]) ?? valueAt(request.body, ["orphanDependents"]);
  if (choice === undefined) {
    warn(
      "child pods are preserved by default when jobs are deleted; " +
        "set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning",
    );
  }
  return job;
}

function statusCell(job: Job): string {
  const holds = (type: string): boolean => isConditionTrue(job.status?.conditions, type);
  const ending = ["Complete", "Failed"].find(holds);
  if (ending !== undefined) return ending;
  if (isBeingDeleted(job)) return "Terminating";
  return ["Suspended", "FailureTarget", "SuccessCriteriaMet"].find(holds) ?? "Running";
}

function completionsCell({ spec: { completions, parallelism = 0 }, status }: Job): string {
  const done = `${status?.succeeded ?? 0}/${completions ?? 1}`;
  return completions === undefined && parallelism > 1 ? `${done} of ${parallelism}` : done;
}

function durationCell({ status }: Job, nowMs: number): string {
  const startMs = parseTimeMs(status?.startTime);
  return startMs === undefined ? "" : formatAge((parseTimeMs(status?.completionTime) ?? nowMs) - startMs);
}
