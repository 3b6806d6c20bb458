/** Two kinds that only keep something for others to use. */
import { required } from "../../../api/field-errors.ts";
import { formatLabels } from "../../../api/labels.ts";
import { controllerOf } from "../../../api/object.ts";
import { qualifiedName, splitApiVersion } from "../../../api/resource-type.ts";
import { type ControllerRevision, ControllerRevisions } from "../../../api/types/apps-v1.ts";
import { type PodTemplate, PodTemplates } from "../../../api/types/core-v1.ts";
import { isRecord } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource } from "../../resource.ts";
import { NONE } from "../cells.ts";
import { defaultPodTemplate } from "../pods/defaults.ts";
import { withoutDisabledTemplateFields } from "../pods/disabled-fields.ts";
import { sameAmounts } from "../pods/equality.ts";
import { validatePodTemplate } from "../pods/spec/spec.ts";
import { podWarnings } from "../pods/warnings.ts";
import { withFields } from "../validation/defaulting.ts";
import { type FieldErrors, invalidIf, nonNegative, unchanged } from "../validation/fields.ts";
import { containerColumns } from "./template.ts";

export const podTemplates = defineResource<PodTemplate>({
  type: PodTemplates,
  defaults: (holder) => withFields(holder, { template: defaultPodTemplate(holder.template) }),
  prepare: (holder) => withFields(holder, { template: withoutDisabledTemplateFields(holder.template) }),
  validate: ({ template }, previous) => validatePodTemplate("template", template, previous?.template),
  warnings: ({ template }, previous) => (template === previous?.template ? [] : podWarnings("template.", template)),
  isNewGeneration: ({ template }, previous) => !sameAmounts(template, previous.template),
  columns: [
    nameColumn,
    ...containerColumns(({ template }: PodTemplate) => template),
    {
      name: "Pod Labels",
      description: "The labels that its pods get.",
      cell: ({ template }) => formatLabels(template.metadata?.labels) || NONE,
    },
  ],
  deletion: { returnsObject: true },
});

export const controllerRevisions = defineResource<ControllerRevision>({
  type: ControllerRevisions,
  validate: ({ data, revision }, previous) => [
    ...(previous ? unchanged("data", data, previous.data) : validateData(data)),
    ...nonNegative("revision", revision),
  ],
  columns: [
    nameColumn,
    { name: "Controller", description: "The object that this is a revision of.", cell: controllerCell },
    {
      name: "Revision",
      description: "Its place in that object's history.",
      cell: ({ revision }) => revision,
    },
    ageColumn,
  ],
});

function validateData(data: unknown): FieldErrors {
  if (data === undefined || data === null) return [required("data", "data is mandatory")];
  return invalidIf(!isRecord(data), "data", "<value omitted>", "data must be a valid JSON object");
}

function controllerCell(revision: ControllerRevision): string {
  const owner = controllerOf(revision);
  if (owner === undefined) return NONE;
  return `${qualifiedName({ group: splitApiVersion(owner.apiVersion).group, plural: owner.kind.toLowerCase() })}/${owner.name}`;
}
