import type { ClusterAffinity } from "../../../api/fleet/policy.ts";
import {
  DEFAULT_PROGRESS_DEADLINE_SECONDS,
  RolloutPolicies,
  type RolloutPolicy,
  type Stage,
  type StagedRollout,
  StagedRollouts,
} from "../../../api/fleet/rollout.ts";
import { requirementsOf } from "../../../api/labels.ts";
import { dnsLabelProblems, pathSegmentProblems } from "../../../api/names.ts";
import { isKubeObject } from "../../../api/object.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  nonNegative,
  oneOf,
  optional,
  positive,
  present,
  requiredIf,
  requiredName,
} from "../validation/fields.ts";
import { likeCustomResource } from "./common.ts";
import { validateAffinity, validateSelectors } from "./placement.ts";
import { rolloutPolicySchema, stagedRolloutSchema } from "./schemas/rollout.ts";
import { validateTemplateRef } from "./works.ts";

function validateStage(path: string, stage: Stage, isLast: boolean): FieldErrors {
  return [
    ...requiredName(`${path}.name`, stage.name, dnsLabelProblems),
    ...requiredIf(!stage.clusters && !isLast, `${path}.clusters`, "only the last stage may take all that remain"),
    ...optional(`${path}.clusters`, stage.clusters, validateAffinity),
    ...nonNegative(`${path}.settleSeconds`, stage.settleSeconds),
    ...positive(`${path}.maxConcurrent`, stage.maxConcurrent),
  ];
}

function isUnrestricted({ clusterNames, exclude, labelSelector, fieldSelector }: ClusterAffinity): boolean {
  const terms = [clusterNames, exclude, requirementsOf(labelSelector ?? {}), fieldSelector?.matchExpressions];
  return terms.every((list) => !list?.length);
}

function policyWarnings({ spec }: RolloutPolicy): string[] {
  const index = spec.stages.slice(0, -1).findIndex(({ clusters }) => clusters && isUnrestricted(clusters));
  if (index < 0) return [];
  return [`spec.stages[${index}].clusters: an empty affinity matches every cluster, so the later stages get none`];
}

function validatePolicy({ metadata, spec }: RolloutPolicy): FieldErrors {
  return [
    ...present("spec.resourceSelectors", spec.resourceSelectors),
    ...validateSelectors(spec.resourceSelectors, metadata.namespace),
    ...present("spec.stages", spec.stages),
    ...each("spec.stages", spec.stages, (path, stage) => validateStage(path, stage, stage === spec.stages.at(-1))),
    ...duplicates("spec.stages", spec.stages, ({ name }) => name, ".name"),
    ...positive("spec.progressDeadlineSeconds", spec.progressDeadlineSeconds),
    ...oneOf("spec.onFailure", spec.onFailure, ["Rollback", "Pause"]),
  ];
}

function rolloutPolicies(): Resource {
  return defineResource<RolloutPolicy>({
    type: RolloutPolicies,
    ...likeCustomResource(rolloutPolicySchema()),
    defaults: (policy) => ({
      ...policy,
      spec: {
        ...policy.spec,
        progressDeadlineSeconds: policy.spec.progressDeadlineSeconds ?? DEFAULT_PROGRESS_DEADLINE_SECONDS,
        onFailure: policy.spec.onFailure || "Rollback",
      },
    }),
    validate: validatePolicy,
    warnings: policyWarnings,
    columns: [
      nameColumn,
      { name: "Stages", description: "In order.", cell: ({ spec }) => spec.stages.map(({ name }) => name).join(",") },
      {
        name: "Deadline",
        description: "How long each cluster has to become healthy.",
        cell: ({ spec }) => `${spec.progressDeadlineSeconds}s`,
      },
      { name: "On-Failure", description: "What a failed change leads to.", cell: ({ spec }) => spec.onFailure },
      ageColumn,
    ],
  });
}

function updatedCell({ status }: StagedRollout): string {
  const clusters = status?.clusters ?? [];
  return `${clusters.filter(({ revision }) => revision === status?.revision).length}/${clusters.length}`;
}

function validateRevisions({ status }: StagedRollout): FieldErrors {
  return each("status.revisions", status?.revisions, (path, { manifest }) =>
    requiredIf(!isKubeObject(manifest), `${path}.manifest`, "a manifest needs apiVersion, kind and metadata"),
  );
}

function stagedRollouts(): Resource {
  return defineResource<StagedRollout>({
    type: StagedRollouts,
    ...likeCustomResource(stagedRolloutSchema()),
    nameProblems: pathSegmentProblems,
    validate: ({ spec }) => validateTemplateRef("spec.resource", spec.resource),
    status: { validate: validateRevisions },
    columns: [
      nameColumn,
      { name: "Phase", description: "What the latest change is doing.", cell: ({ status }) => status?.phase },
      { name: "Stage", description: "The stage that it has reached.", cell: ({ status }) => status?.stage },
      { name: "Updated", description: "The clusters that have been given it.", cell: updatedCell },
      { name: "Policy", description: "The RolloutPolicy that it follows.", cell: ({ status }) => status?.policy },
      ageColumn,
    ],
  });
}

export function rolloutResources(): Resource[] {
  return [rolloutPolicies(), stagedRollouts()];
}
