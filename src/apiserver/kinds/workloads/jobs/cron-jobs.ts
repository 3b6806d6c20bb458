import { invalid, required } from "../../../../api/field-errors.ts";
import { type CronJob, type CronJobSpec, CronJobs, type JobSpec } from "../../../../api/types/batch-v1.ts";
import { isTimeZone, scheduleProblem } from "../../../../rules/cron.ts";
import { ageColumn, ageOf, nameColumn } from "../../../columns.ts";
import { defineResource } from "../../../resource.ts";
import { NONE } from "../../cells.ts";
import { specDiffers } from "../../pods/equality.ts";
import { hostnameWarnings, podWarnings } from "../../pods/warnings.ts";
import { withDefaults, withFields } from "../../validation/defaulting.ts";
import { type FieldErrors, invalidIf, nonNegative, oneOf, optional, VALID } from "../../validation/fields.ts";
import { countColumn } from "../counts.ts";
import { templateColumns, withoutDisabledPodFields, withSpec } from "../template.ts";
import { defaultNestedFields, validateJobSpec } from "./spec.ts";

/** A Job's name is a label value of at most 63 characters, and the controller appends 11 to this one. */
const MAX_NAME_LENGTH = 52;
const SPEC_DEFAULTS = {
  concurrencyPolicy: "Allow",
  suspend: false,
  successfulJobsHistoryLimit: 3,
  failedJobsHistoryLimit: 1,
};

export const cronJobs = defineResource<CronJob>({
  type: CronJobs,
  defaults(cronJob) {
    const { spec } = cronJob;
    const jobTemplate = withSpec(spec.jobTemplate, defaultNestedFields(spec.jobTemplate.spec));
    return withSpec(cronJob, withFields(withDefaults(spec, SPEC_DEFAULTS), { jobTemplate }));
  },
  prepare: (cronJob) =>
    withSpec(cronJob, withFields(cronJob.spec, { jobTemplate: withoutDisabledPodFields(cronJob.spec.jobTemplate) })),
  validate: ({ metadata: { name = "" }, spec }, previous) => [
    ...validateSpec(spec, previous?.spec),
    ...invalidIf(
      name.length > MAX_NAME_LENGTH,
      "metadata.name",
      name,
      `must be no more than ${MAX_NAME_LENGTH} characters`,
    ),
  ],
  warnings: ({ metadata, spec }, previous) => [
    ...(previous ? [] : hostnameWarnings(metadata.name)),
    ...(spec === previous?.spec ? [] : podWarnings("spec.jobTemplate.spec.template.", spec.jobTemplate.spec.template)),
  ],
  isNewGeneration: specDiffers,
  status: {},
  columns: [
    nameColumn,
    { name: "Schedule", description: "When it runs, in cron's syntax.", cell: ({ spec }) => spec.schedule },
    { name: "Timezone", description: "The time zone of the schedule.", cell: ({ spec }) => spec.timeZone ?? NONE },
    {
      name: "Suspend",
      type: "boolean",
      description: "Whether new runs are held back.",
      cell: ({ spec }) => (spec.suspend ? "True" : "False"),
    },
    countColumn("Active", "How many of its Jobs are running.", ({ status }) => status?.active?.length),
    {
      name: "Last Schedule",
      description: "The time since the last run was due.",
      cell: ({ status }, nowMs) => (status?.lastScheduleTime ? ageOf(status.lastScheduleTime, nowMs) : NONE),
    },
    ageColumn,
    ...templateColumns(({ spec }: CronJob) => spec.jobTemplate.spec),
  ],
});

function validateSpec(spec: CronJobSpec, previous: CronJobSpec | undefined): FieldErrors {
  return [
    ...validateSchedule("spec.schedule", spec.schedule),
    ...nonNegative("spec.startingDeadlineSeconds", spec.startingDeadlineSeconds),
    ...optional("spec.timeZone", spec.timeZone, (path, zone) =>
      invalidIf(!isTimeZone(zone), path, zone, `unknown time zone ${zone}`),
    ),
    ...oneOf("spec.concurrencyPolicy", spec.concurrencyPolicy, ["Allow", "Forbid", "Replace"]),
    ...validateJobTemplate("spec.jobTemplate.spec", spec.jobTemplate.spec, previous?.jobTemplate.spec),
    ...nonNegative("spec.successfulJobsHistoryLimit", spec.successfulJobsHistoryLimit),
    ...nonNegative("spec.failedJobsHistoryLimit", spec.failedJobsHistoryLimit),
  ];
}

function validateSchedule(path: string, schedule: string): FieldErrors {
  if (schedule === "") return [required(path)];
  const problem = schedule.includes("TZ")
    ? "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"
    : scheduleProblem(schedule);
  return problem === undefined ? VALID : [invalid(path, schedule, problem)];
}

function validateJobTemplate(path: string, spec: JobSpec, previous: JobSpec | undefined): FieldErrors {
  return [
    ...validateJobSpec(path, spec, previous),
    ...invalidIf(spec.selector !== undefined, `${path}.selector`, spec.selector, "`selector` will be auto-generated"),
    ...oneOf(`${path}.manualSelector`, String(spec.manualSelector ?? false), ["false"]),
  ];
}
