/** What the kinds that hold a pod template have in common. */
import { invalid, required } from "../../../api/field-errors.ts";
import { formatSelector, matchesSelector } from "../../../api/labels.ts";
import type { KubeObject } from "../../../api/object.ts";
import type { PodTemplateSpec } from "../../../api/types/core-v1.ts";
import type { LabelSelector } from "../../../api/types/meta-v1.ts";
import type { Column } from "../../columns.ts";
import { NONE } from "../cells.ts";
import { defaultPodTemplate } from "../pods/defaults.ts";
import { withoutDisabledTemplateFields } from "../pods/disabled-fields.ts";
import { validatePodTemplate } from "../pods/spec/spec.ts";
import { podWarnings } from "../pods/warnings.ts";
import { disallowedIf, type FieldErrors, invalidIf, oneOf, VALID } from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";

export type TemplateSpec = { readonly selector?: LabelSelector; readonly template?: PodTemplateSpec };
type TemplateHolder = KubeObject & { readonly spec: Pick<TemplateSpec, "template"> };

export function withSpec<T extends { readonly spec: object }>(object: T, spec: T["spec"]): T {
  return spec === object.spec ? object : { ...object, spec };
}

function editTemplate<Spec extends Pick<TemplateSpec, "template">>(
  spec: Spec,
  edit: (template: PodTemplateSpec) => PodTemplateSpec,
): Spec {
  const template = spec.template && edit(spec.template);
  return template === spec.template ? spec : { ...spec, template };
}

export function withTemplateDefaults<Spec extends Pick<TemplateSpec, "template">>(spec: Spec): Spec {
  return editTemplate(spec, defaultPodTemplate);
}

export function withoutDisabledPodFields<T extends { readonly spec: Pick<TemplateSpec, "template"> }>(object: T): T {
  return withSpec(object, editTemplate(object.spec, withoutDisabledTemplateFields));
}

/** An update is warned about only if it changes the spec. */
export function templateWarnings(object: TemplateHolder, previous: TemplateHolder | undefined): readonly string[] {
  const { template } = object.spec;
  return template === undefined || object.spec === previous?.spec ? [] : podWarnings("spec.template.", template);
}

export function isEmptySelector(selector: LabelSelector | undefined): boolean {
  return selector !== undefined && selector.matchLabels === undefined && selector.matchExpressions === undefined;
}

/** For kinds that keep pods running: they must select their own pods, and those must never end by themselves. */
export function validateServingPods(kind: string, spec: TemplateSpec, previous: TemplateSpec | undefined): FieldErrors {
  const { selector, template } = spec;
  const selectorErrors = validateLabelSelector("spec.selector", selector);
  if (selectorErrors.length > 0)
    return [...selectorErrors, invalid("spec.selector", selector, "invalid label selector")];
  return [
    ...(selector ? VALID : [required("spec.selector")]),
    ...invalidIf(
      isEmptySelector(selector),
      "spec.selector",
      selector,
      `empty selector is invalid for ${kind.toLowerCase()}`,
    ),
    ...validateServingTemplate(kind, { selector, template }, previous?.template),
  ];
}

export function validateServingTemplate(
  kind: string,
  { selector, template }: TemplateSpec,
  previous: PodTemplateSpec | undefined,
): FieldErrors {
  if (template === undefined) return [required("spec.template")];
  const { restartPolicy, activeDeadlineSeconds } = template.spec;
  return [
    ...selectsTemplate(selector, template),
    ...validatePodTemplate("spec.template", template, previous),
    ...oneOf("spec.template.spec.restartPolicy", restartPolicy, ["Always"]),
    ...disallowedIf(
      activeDeadlineSeconds !== undefined,
      "spec.template.spec.activeDeadlineSeconds",
      `activeDeadlineSeconds in ${kind} is not Supported`,
    ),
  ];
}

export function selectsTemplate(selector: LabelSelector | undefined, { metadata }: PodTemplateSpec): FieldErrors {
  const labels = metadata?.labels;
  return invalidIf(
    !matchesSelector(selector, labels),
    "spec.template.metadata.labels",
    labels,
    "`selector` does not match template `labels`",
  );
}

/** The three columns that `-o wide` adds. */
export function templateColumns<T>(specOf: (object: T) => TemplateSpec): Column<T>[] {
  return [
    ...containerColumns((object: T) => specOf(object).template).map((column) => ({ ...column, priority: 1 })),
    {
      name: "Selector",
      priority: 1,
      description: "The labels of the pods that it owns.",
      cell: (object) => formatSelector(specOf(object).selector) || NONE,
    },
  ];
}

export function containerColumns<T>(templateOf: (object: T) => PodTemplateSpec | undefined): Column<T>[] {
  const listed = (object: T, field: "name" | "image"): string =>
    (templateOf(object)?.spec.containers ?? []).map((container) => container[field]).join(",");
  return [
    {
      name: "Containers",
      description: "The names of the template's containers.",
      cell: (object) => listed(object, "name"),
    },
    {
      name: "Images",
      description: "The images of the template's containers.",
      cell: (object) => listed(object, "image"),
    },
  ];
}
