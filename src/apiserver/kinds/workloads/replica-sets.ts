/** ReplicaSet and its forerunner, ReplicationController, which has a simpler selector. */
import { formatLabels, formatSelector } from "../../../api/labels.ts";
import { type ReplicaSet, ReplicaSets } from "../../../api/types/apps-v1.ts";
import { type ReplicationController, ReplicationControllers } from "../../../api/types/core-v1.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { defineResource } from "../../resource.ts";
import { specDiffers } from "../pods/equality.ts";
import { hostnameWarnings } from "../pods/warnings.ts";
import { editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import { type FieldErrors, nonNegative, requiredIf, unchanged, VALID } from "../validation/fields.ts";
import { countColumn, REPLICA_PATHS, validateCounts } from "./counts.ts";
import {
  templateColumns,
  templateWarnings,
  validateServingPods,
  validateServingTemplate,
  withoutDisabledPodFields,
  withSpec,
  withTemplateDefaults,
} from "./template.ts";

type Replicator = ReplicaSet | ReplicationController;

const COUNT_COLUMNS: readonly Column<Replicator>[] = [
  nameColumn,
  countColumn("Desired", "How many pods are wanted.", ({ spec }) => spec.replicas),
  countColumn("Current", "How many pods exist.", ({ status }) => status?.replicas),
  countColumn("Ready", "How many pods are ready.", ({ status }) => status?.readyReplicas),
  ageColumn,
];

export const replicaSets = defineResource<ReplicaSet>({
  type: ReplicaSets,
  defaults: (set) => withSpec(set, withDefaults(withTemplateDefaults(set.spec), { replicas: 1 })),
  prepare: withoutDisabledPodFields,
  validate: (set, previous) => [
    ...validateReplicas(set),
    ...validateServingPods("ReplicaSet", set.spec, previous?.spec),
    ...(previous ? unchanged("spec.selector", set.spec.selector, previous.spec.selector) : VALID),
  ],
  warnings,
  isNewGeneration: specDiffers,
  status: {
    prepare: (set) =>
      withFields(set, {
        status: editIfSet(set.status, (status) => withFields(status, { terminatingReplicas: undefined })),
      }),
    validate: validateStatus,
  },
  scale: { ...REPLICA_PATHS, selector: ({ spec }) => formatSelector(spec.selector) },
  columns: [...COUNT_COLUMNS, ...templateColumns(({ spec }: ReplicaSet) => spec)],
});

export const replicationControllers = defineResource<ReplicationController>({
  type: ReplicationControllers,
  defaults(controller) {
    const labels = controller.spec.template?.metadata?.labels;
    const spec = withDefaults(withTemplateDefaults(controller.spec), { replicas: 1, selector: labels });
    return withFields(controller, { metadata: withDefaults(controller.metadata, { labels }), spec });
  },
  prepare: withoutDisabledPodFields,
  validate(controller, previous) {
    const { selector, template } = controller.spec;
    return [
      ...validateReplicas(controller),
      ...requiredIf(selector === undefined, "spec.selector"),
      ...validateServingTemplate(
        "ReplicationController",
        { selector: { matchLabels: selector }, template },
        previous?.spec.template,
      ),
    ];
  },
  warnings,
  isNewGeneration: specDiffers,
  status: { validate: validateStatus },
  scale: { ...REPLICA_PATHS, selector: ({ spec }) => formatLabels(spec.selector) },
  selectable: { "status.replicas": currentReplicas },
  columns: [
    ...COUNT_COLUMNS,
    ...templateColumns(({ spec }: ReplicationController) => ({ ...spec, selector: { matchLabels: spec.selector } })),
  ],
  deletion: { defaultPolicy: "Orphan" },
});

function currentReplicas({ status }: Replicator): string {
  return String(status?.replicas ?? 0);
}

function warnings(replicator: Replicator, previous: Replicator | undefined): string[] {
  return [...(previous ? [] : hostnameWarnings(replicator.metadata.name)), ...templateWarnings(replicator, previous)];
}

function validateReplicas({ spec }: Replicator): FieldErrors {
  return [...nonNegative("spec.replicas", spec.replicas), ...nonNegative("spec.minReadySeconds", spec.minReadySeconds)];
}

function validateStatus({ status }: Replicator): FieldErrors {
  return validateCounts(status, {
    replicas: [],
    observedGeneration: [],
    fullyLabeledReplicas: ["replicas"],
    readyReplicas: ["replicas"],
    availableReplicas: ["replicas", "readyReplicas"],
  });
}
