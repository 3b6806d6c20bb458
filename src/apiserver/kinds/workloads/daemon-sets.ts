import { badRequest } from "../../../api/errors.ts";
import { invalid, required } from "../../../api/field-errors.ts";
import { formatLabels } from "../../../api/labels.ts";
import { withMetadata } from "../../../api/object.ts";
import {
  type DaemonSet,
  type DaemonSetSpec,
  DaemonSets,
  type DaemonSetUpdateStrategy,
} from "../../../api/types/apps-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource } from "../../resource.ts";
import { NONE } from "../cells.ts";
import { sameAmounts, specDiffers } from "../pods/equality.ts";
import { withDefaults, withFields } from "../validation/defaulting.ts";
import { type FieldErrors, invalidIf, nonNegative, oneOf, unchanged, VALID } from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";
import { countColumn, figureOf, validateCollisionCount, validateCounts, validateShare } from "./counts.ts";
import {
  isEmptySelector,
  templateColumns,
  templateWarnings,
  validateServingTemplate,
  withoutDisabledPodFields,
  withSpec,
  withTemplateDefaults,
} from "./template.ts";

/** Counts changes of the template alone. It was a field in an older version of the API. */
const TEMPLATE_GENERATION = "deprecated.daemonset.template.generation";

export const daemonSets = defineResource<DaemonSet>({
  type: DaemonSets,
  defaults: (set) => withTemplateGeneration(withSpec(set, defaultSpec(set.spec)), templateGenerationOf(set)),
  prepare(given, previous) {
    const set = withoutDisabledPodFields(given);
    if (previous === undefined) return withTemplateGeneration(set, Math.max(templateGenerationOf(set), 1));
    const isSameTemplate = sameAmounts(set.spec.template, previous.spec.template);
    return withTemplateGeneration(set, templateGenerationOf(previous) + (isSameTemplate ? 0 : 1));
  },
  validate: ({ spec }, previous) => [
    ...validateSelector(spec, previous?.spec),
    ...nonNegative("spec.minReadySeconds", spec.minReadySeconds),
    ...validateStrategy("spec.updateStrategy", spec.updateStrategy ?? {}),
    ...nonNegative("spec.revisionHistoryLimit", spec.revisionHistoryLimit),
  ],
  warnings: templateWarnings,
  isNewGeneration: specDiffers,
  status: {
    prepare: (set, previous = set) => withTemplateGeneration(set, templateGenerationOf(previous)),
    validate: ({ status }, previous) => [
      ...validateCounts(status, {
        currentNumberScheduled: [],
        numberMisscheduled: [],
        desiredNumberScheduled: [],
        numberReady: [],
        observedGeneration: [],
        updatedNumberScheduled: [],
        numberAvailable: [],
        numberUnavailable: [],
        collisionCount: [],
      }),
      ...validateCollisionCount(status, previous?.status),
    ],
  },
  columns: [
    nameColumn,
    countColumn("Desired", "How many nodes should run the pod.", ({ status }) => status?.desiredNumberScheduled),
    countColumn("Current", "How many of those do.", ({ status }) => status?.currentNumberScheduled),
    countColumn("Ready", "How many have it ready.", ({ status }) => status?.numberReady),
    countColumn("Up-to-date", "How many have the newest template.", ({ status }) => status?.updatedNumberScheduled),
    countColumn(
      "Available",
      "How many have had it ready for minReadySeconds.",
      ({ status }) => status?.numberAvailable,
    ),
    {
      name: "Node Selector",
      description: "The labels that a node needs.",
      cell: ({ spec }) => formatLabels(spec.template.spec.nodeSelector) || NONE,
    },
    ageColumn,
    ...templateColumns(({ spec }: DaemonSet) => spec),
  ],
});

function templateGenerationOf({ metadata }: DaemonSet): number {
  const text = metadata.annotations?.[TEMPLATE_GENERATION] ?? "0";
  if (/^[+-]?\d{1,15}$/.test(text)) return Number(text);
  throw badRequest(`the annotation ${TEMPLATE_GENERATION} must be a whole number, not "${text}"`);
}

function withTemplateGeneration(set: DaemonSet, generation: number): DaemonSet {
  const { annotations } = set.metadata;
  if (annotations?.[TEMPLATE_GENERATION] === String(generation)) return set;
  return withMetadata(set, { annotations: { ...annotations, [TEMPLATE_GENERATION]: String(generation) } });
}

function defaultSpec(spec: DaemonSetSpec): DaemonSetSpec {
  const filled = withDefaults(withTemplateDefaults(spec), { revisionHistoryLimit: 10 });
  const strategy = spec.updateStrategy ?? {};
  const { type = "RollingUpdate" } = strategy;
  if (type !== "RollingUpdate") return filled;
  const rollingUpdate = withDefaults(strategy.rollingUpdate ?? {}, { maxUnavailable: 1, maxSurge: 0 });
  return withFields(filled, { updateStrategy: withFields(strategy, { type, rollingUpdate }) });
}

function validateSelector({ selector, template }: DaemonSetSpec, previous: DaemonSetSpec | undefined): FieldErrors {
  const syntaxErrors = validateLabelSelector("spec.selector", selector);
  return [
    ...syntaxErrors,
    ...invalidIf(isEmptySelector(selector), "spec.selector", selector, "empty selector is invalid for daemonset"),
    ...validateServingTemplate(
      "DaemonSet",
      { selector: syntaxErrors.length > 0 ? {} : selector, template },
      previous?.template,
    ),
    ...(previous ? unchanged("spec.selector", selector, previous.selector) : VALID),
  ];
}

function validateStrategy(path: string, { type, rollingUpdate }: DaemonSetUpdateStrategy): FieldErrors {
  if (type !== "RollingUpdate") return oneOf(path, type, ["RollingUpdate", "OnDelete"]);
  const { maxSurge, maxUnavailable } = rollingUpdate ?? {};
  const surgePath = `${path}.rollingUpdate.maxSurge`;
  const unavailablePath = `${path}.rollingUpdate.maxUnavailable`;
  const errors = [...validateShare(unavailablePath, maxUnavailable), ...validateShare(surgePath, maxSurge)];
  const surges = figureOf(maxSurge) !== 0;
  if (surges !== (figureOf(maxUnavailable) !== 0)) return errors;
  const either = surges
    ? invalid(surgePath, maxSurge, "may not be set when maxUnavailable is non-zero")
    : required(unavailablePath, "cannot be 0 when maxSurge is 0");
  return [...errors, either];
}
