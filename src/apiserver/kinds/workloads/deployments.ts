import { formatSelector } from "../../../api/labels.ts";
import {
  type Deployment,
  type DeploymentSpec,
  type DeploymentStrategy,
  Deployments,
} from "../../../api/types/apps-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource } from "../../resource.ts";
import { specDiffers } from "../pods/equality.ts";
import { hostnameWarnings } from "../pods/warnings.ts";
import { editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  unchanged,
  VALID,
} from "../validation/fields.ts";
import {
  countColumn,
  figureOf,
  REPLICA_PATHS,
  readyFractionColumn,
  validateCollisionCount,
  validateCountOrPercent,
  validateCounts,
  validateShare,
} from "./counts.ts";
import {
  templateColumns,
  templateWarnings,
  validateServingPods,
  withoutDisabledPodFields,
  withSpec,
  withTemplateDefaults,
} from "./template.ts";

const ROLLBACK_ANNOTATION = "deprecated.deployment.rollback.to";

function rollbackWarnings({ metadata }: Deployment): string[] {
  if (own(metadata.annotations, ROLLBACK_ANNOTATION) === undefined) return [];
  return [`Flotilla ignores the annotation ${ROLLBACK_ANNOTATION}. Use kubectl rollout undo`];
}

export const deployments = defineResource<Deployment>({
  type: Deployments,
  defaults: (deployment) => withSpec(deployment, defaultSpec(deployment.spec)),
  prepare: withoutDisabledPodFields,
  validate: ({ spec }, previous) => validateSpec(spec, previous?.spec),
  warnings: (deployment, previous) => [
    ...(previous ? [] : hostnameWarnings(deployment.metadata.name)),
    ...templateWarnings(deployment, previous),
    ...rollbackWarnings(deployment),
  ],
  // Annotations count, because the controller copies them to the ReplicaSet.
  isNewGeneration: (deployment, previous) =>
    specDiffers(deployment, previous) || !deepEqual(deployment.metadata.annotations, previous.metadata.annotations),
  status: {
    unowned: [["spec"], ["metadata", "labels"]],
    prepare: (deployment, previous) =>
      withFields(deployment, {
        metadata: withFields(deployment.metadata, { labels: previous?.metadata.labels }),
        status: editIfSet(deployment.status, (status) => withFields(status, { terminatingReplicas: undefined })),
      }),
    validate: ({ status }, previous) => [
      ...validateCounts(status, {
        observedGeneration: [],
        replicas: [],
        unavailableReplicas: [],
        collisionCount: [],
        updatedReplicas: ["replicas"],
        readyReplicas: ["replicas"],
        availableReplicas: ["replicas", "readyReplicas"],
      }),
      ...validateCollisionCount(status, previous?.status),
    ],
  },
  scale: { ...REPLICA_PATHS, selector: ({ spec }) => formatSelector(spec.selector) },
  columns: [
    nameColumn,
    readyFractionColumn,
    {
      ...countColumn(
        "Up-to-date",
        "How many pods have the newest template.",
        ({ status }: Deployment) => status?.updatedReplicas,
      ),
      type: "string",
    },
    {
      ...countColumn(
        "Available",
        "How many pods have been ready for minReadySeconds.",
        ({ status }: Deployment) => status?.availableReplicas,
      ),
      type: "string",
    },
    ageColumn,
    ...templateColumns(({ spec }: Deployment) => spec),
  ],
});

function defaultSpec(spec: DeploymentSpec): DeploymentSpec {
  const filled = withDefaults(withTemplateDefaults(spec), {
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
  });
  return withFields(filled, { strategy: defaultStrategy(spec.strategy ?? {}) });
}

function defaultStrategy(strategy: DeploymentStrategy): DeploymentStrategy {
  const { type = "RollingUpdate", rollingUpdate = {} } = strategy;
  if (type !== "RollingUpdate") return strategy;
  return withFields(strategy, {
    type,
    rollingUpdate: withDefaults(rollingUpdate, { maxUnavailable: "25%", maxSurge: "25%" }),
  });
}

function validateSpec(spec: DeploymentSpec, previous: DeploymentSpec | undefined): FieldErrors {
  const { minReadySeconds = 0, progressDeadlineSeconds: deadline } = spec;
  return [
    ...nonNegative("spec.replicas", spec.replicas),
    ...validateServingPods("Deployment", spec, previous),
    ...validateStrategy("spec.strategy", spec.strategy ?? {}),
    ...nonNegative("spec.minReadySeconds", minReadySeconds),
    ...nonNegative("spec.revisionHistoryLimit", spec.revisionHistoryLimit),
    ...nonNegative("spec.progressDeadlineSeconds", deadline),
    ...invalidIf(
      deadline !== undefined && deadline <= minReadySeconds,
      "spec.progressDeadlineSeconds",
      deadline,
      "must be greater than minReadySeconds",
    ),
    ...(previous ? unchanged("spec.selector", spec.selector, previous.selector) : VALID),
  ];
}

function validateStrategy(path: string, { type, rollingUpdate }: DeploymentStrategy): FieldErrors {
  const rollingPath = `${path}.rollingUpdate`;
  if (type === "Recreate")
    return disallowedIf(
      rollingUpdate !== undefined,
      rollingPath,
      "may not be specified when strategy `type` is 'Recreate'",
    );
  if (type !== "RollingUpdate") return oneOf(path, type, ["Recreate", "RollingUpdate"]);
  const { maxSurge, maxUnavailable } = rollingUpdate ?? {};
  const cannotMove = figureOf(maxSurge) === 0 && figureOf(maxUnavailable) === 0;
  return [
    ...validateShare(`${rollingPath}.maxUnavailable`, maxUnavailable),
    ...validateCountOrPercent(`${rollingPath}.maxSurge`, maxSurge),
    ...invalidIf(cannotMove, `${rollingPath}.maxUnavailable`, maxUnavailable, "may not be 0 when `maxSurge` is 0"),
  ];
}
