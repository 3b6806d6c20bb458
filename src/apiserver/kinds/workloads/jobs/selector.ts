/** Unless told otherwise, the server gives a Job a selector that no other Job's pods can match: its uid. */
import { invalid, required } from "../../../../api/field-errors.ts";
import { matchesSelector } from "../../../../api/labels.ts";
import type { Job } from "../../../../api/types/batch-v1.ts";
import { eachEntry, type FieldErrors, invalidIf, requiredIf, VALID } from "../../validation/fields.ts";
import { validateLabelSelector } from "../../validation/metadata.ts";
import { selectsTemplate } from "../template.ts";

const CONTROLLER_UID = "batch.kubernetes.io/controller-uid";

function generatedLabels({ metadata: { name = "", uid } }: Job): Record<string, string> {
  return { [CONTROLLER_UID]: uid, "batch.kubernetes.io/job-name": name, "controller-uid": uid, "job-name": name };
}

export function withGeneratedSelector(job: Job): Job {
  const { metadata, spec } = job;
  if (spec.manualSelector) return job;
  const given = spec.template.metadata?.labels;
  const labels = { ...generatedLabels(job), ...given };
  const selector = { ...spec.selector, matchLabels: { [CONTROLLER_UID]: metadata.uid, ...spec.selector?.matchLabels } };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  // A Job without labels of its own was given the template's by default, and goes on sharing them.
  const sharesLabels = metadata.labels === undefined || metadata.labels === given;
  return { ...job, metadata: sharesLabels ? { ...metadata, labels } : metadata, spec: { ...spec, selector, template } };
}

export function validateSelector({ spec: { selector, template } }: Job): FieldErrors {
  const syntaxErrors = validateLabelSelector("spec.selector", selector);
  if (syntaxErrors.length > 0) return syntaxErrors;
  return [...requiredIf(selector === undefined, "spec.selector"), ...selectsTemplate(selector, template)];
}

/** Catches a manifest that was copied from another Job, labels and all. */
export function validateGeneratedSelector(job: Job): FieldErrors {
  const { manualSelector, selector, template } = job.spec;
  if (manualSelector || selector === undefined) return VALID;
  const expected = generatedLabels(job);
  const path = "spec.template.metadata.labels";
  const isForeign = validateLabelSelector("", selector).length === 0 && !matchesSelector(selector, expected);
  return [
    ...eachEntry(expected, (key, value) => {
      const actual = template.metadata?.labels?.[key];
      if (actual === value) return VALID;
      return [
        actual === undefined
          ? required(`${path}[${key}]`, `must be '${value}'`)
          : invalid(`${path}[${key}]`, actual, `must be '${value}'`),
      ];
    }),
    ...invalidIf(isForeign, "spec.selector", selector, "`selector` not auto-generated"),
  ];
}
