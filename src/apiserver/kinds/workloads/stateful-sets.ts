import { formatSelector } from "../../../api/labels.ts";
import { dnsLabelProblems } from "../../../api/names.ts";
import {
  type StatefulSet,
  type StatefulSetSpec,
  StatefulSets,
  type StatefulSetUpdateStrategy,
} from "../../../api/types/apps-v1.ts";
import type { PersistentVolumeClaim, PodTemplateSpec } from "../../../api/types/core-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource } from "../../resource.ts";
import { fractionalBytes } from "../pods/container-warnings.ts";
import { sameAmounts, specDiffers } from "../pods/equality.ts";
import { defaultClaimSpec, validateClaimSpec } from "../storage/claim-spec.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { REPLICA_PATHS, readyFractionColumn, validateCollisionCount, validateCounts } from "./counts.ts";
import {
  templateColumns,
  templateWarnings,
  validateServingPods,
  withoutDisabledPodFields,
  withSpec,
  withTemplateDefaults,
} from "./template.ts";

const RETENTION_POLICIES = ["Retain", "Delete"];
const FIXED_FIELDS = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"] as const;
const CHANGEABLE =
  "'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds'";

export const statefulSets = defineResource<StatefulSet>({
  type: StatefulSets,
  // The name starts each pod's host name.
  nameProblems: dnsLabelProblems,
  defaults: (set) => withSpec(set, defaultSpec(set.spec)),
  prepare: (set) =>
    withoutDisabledPodFields(
      withSpec(
        set,
        withFields(set.spec, { updateStrategy: editIfSet(set.spec.updateStrategy, withoutMaxUnavailable) }),
      ),
    ),
  validate: ({ spec }, previous) => [
    ...validateSpec(spec),
    ...(previous ? validateChanges(spec, previous.spec) : validateFixedFields(spec)),
  ],
  warnings: (set, previous) => [...templateWarnings(set, previous), ...specWarnings(set.spec)],
  isNewGeneration: specDiffers,
  status: {
    validate: ({ status }, previous) => [
      ...validateCounts(status, {
        replicas: [],
        observedGeneration: [],
        collisionCount: [],
        readyReplicas: ["replicas"],
        currentReplicas: ["replicas"],
        updatedReplicas: ["replicas"],
        availableReplicas: ["replicas", "readyReplicas"],
      }),
      ...validateCollisionCount(status, previous?.status),
    ],
  },
  scale: { ...REPLICA_PATHS, selector: ({ spec }) => formatSelector(spec.selector) },
  columns: [
    nameColumn,
    readyFractionColumn,
    ageColumn,
    ...templateColumns(({ spec }: StatefulSet) => spec).filter(({ name }) => name !== "Selector"),
  ],
});

function defaultSpec(spec: StatefulSetSpec): StatefulSetSpec {
  const filled = withDefaults(withTemplateDefaults(spec), {
    replicas: 1,
    revisionHistoryLimit: 10,
    podManagementPolicy: "OrderedReady",
  });
  return withFields(filled, {
    updateStrategy: defaultStrategy(spec.updateStrategy ?? {}),
    persistentVolumeClaimRetentionPolicy: withDefaults(spec.persistentVolumeClaimRetentionPolicy ?? {}, {
      whenDeleted: "Retain",
      whenScaled: "Retain",
    }),
    volumeClaimTemplates: editEach(spec.volumeClaimTemplates, defaultClaim),
  });
}

function defaultStrategy(given: StatefulSetUpdateStrategy): StatefulSetUpdateStrategy {
  const strategy = given.type ? given : withDefaults(given, { type: "RollingUpdate", rollingUpdate: {} });
  if (strategy.type !== "RollingUpdate") return strategy;
  return withFields(strategy, {
    rollingUpdate: editIfSet(strategy.rollingUpdate, (rolling) => withDefaults(rolling, { partition: 0 })),
  });
}

function defaultClaim(claim: PersistentVolumeClaim): PersistentVolumeClaim {
  return withFields(claim, {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    spec: defaultClaimSpec(claim.spec),
    status: withDefaults(claim.status ?? {}, { phase: "Pending" }),
  });
}

/** Its feature is off by default in Kubernetes 1.34. */
function withoutMaxUnavailable(strategy: StatefulSetUpdateStrategy): StatefulSetUpdateStrategy {
  return withFields(strategy, {
    rollingUpdate: editIfSet(strategy.rollingUpdate, (rolling) => withFields(rolling, { maxUnavailable: undefined })),
  });
}

function validateSpec(spec: StatefulSetSpec): FieldErrors {
  const { podManagementPolicy: policy, persistentVolumeClaimRetentionPolicy: retention } = spec;
  return [
    ...invalidIf(
      policy !== "OrderedReady" && policy !== "Parallel",
      "spec.podManagementPolicy",
      policy,
      "must be 'OrderedReady' or 'Parallel'",
    ),
    ...validateStrategy("spec.updateStrategy", spec.updateStrategy ?? {}),
    ...oneOf("spec.persistentVolumeClaimRetentionPolicy.whenDeleted", retention?.whenDeleted, RETENTION_POLICIES),
    ...oneOf("spec.persistentVolumeClaimRetentionPolicy.whenScaled", retention?.whenScaled, RETENTION_POLICIES),
    ...nonNegative("spec.replicas", spec.replicas),
    ...nonNegative("spec.minReadySeconds", spec.minReadySeconds),
    ...nonNegative("spec.ordinals.start", spec.ordinals?.start),
    ...validateServingPods("StatefulSet", { selector: spec.selector, template: effectiveTemplate(spec) }, undefined),
  ];
}

/** The template as the controller will use it: with a volume for each claim, and its own host names. */
function effectiveTemplate({ template, volumeClaimTemplates = [] }: StatefulSetSpec): PodTemplateSpec {
  const names = new Set(volumeClaimTemplates.map(({ metadata }) => metadata.name ?? ""));
  const claimed = [...names].map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const volumes = [...claimed, ...(template.spec.volumes ?? []).filter(({ name }) => !names.has(name))];
  return { ...template, spec: { ...template.spec, volumes, hostname: undefined, subdomain: undefined } };
}

function validateStrategy(path: string, strategy: StatefulSetUpdateStrategy): FieldErrors {
  const { type, rollingUpdate } = strategy;
  if (type === "RollingUpdate") return nonNegative(`${path}.rollingUpdate.partition`, rollingUpdate?.partition);
  return [
    ...invalidIf(type !== "OnDelete", path, strategy, "must be 'RollingUpdate' or 'OnDelete'"),
    ...invalidIf(
      type === "OnDelete" && rollingUpdate !== undefined,
      `${path}.rollingUpdate`,
      rollingUpdate,
      "only allowed for updateStrategy 'RollingUpdate'",
    ),
  ];
}

function validateFixedFields({ serviceName, volumeClaimTemplates }: StatefulSetSpec): FieldErrors {
  return [
    ...(serviceName ? wellFormed("spec.serviceName", serviceName, dnsLabelProblems) : VALID),
    ...each("spec.volumeClaimTemplates", volumeClaimTemplates, (path, claim) =>
      validateClaimSpec(`${path}.spec`, claim.spec),
    ),
  ];
}

function validateChanges(spec: StatefulSetSpec, previous: StatefulSetSpec): FieldErrors {
  const hasChanged = FIXED_FIELDS.some((field) => !sameAmounts(spec[field], previous[field]));
  return disallowedIf(
    hasChanged,
    "spec",
    `updates to statefulset spec for fields other than ${CHANGEABLE} are forbidden`,
  );
}

function specWarnings({ volumeClaimTemplates = [], revisionHistoryLimit = 0 }: StatefulSetSpec): string[] {
  return [
    ...volumeClaimTemplates.flatMap(({ spec }, index) =>
      fractionalBytes(
        `spec.volumeClaimTemplates[${index}].resources.requests[storage]`,
        spec.resources?.requests?.storage,
      ),
    ),
    ...(revisionHistoryLimit < 0
      ? ["spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended"]
      : []),
  ];
}
