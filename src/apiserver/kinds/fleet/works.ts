/** What the hub's controllers write, and the request that they place a workload afresh. */
import { BINDING_ID, CLUSTER_BINDING_ID, WORK_ID } from "../../../api/fleet/names.ts";
import {
  type Binding,
  ClusterResourceBindings,
  ResourceBindings,
  type TemplateRef,
  type Work,
  type WorkloadRebalancer,
  WorkloadRebalancers,
  Works,
} from "../../../api/fleet/work.ts";
import { pathSegmentProblems } from "../../../api/names.ts";
import { isKubeObject, type KubeObject } from "../../../api/object.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import { valueAt } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource, type WriteRules } from "../../resource.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  nonNegative,
  optional,
  present,
  requiredIf,
} from "../validation/fields.ts";
import { conditionColumn, likeCustomResource, permanentId, withLabel } from "./common.ts";
import { validatePlacement } from "./placement.ts";
import { validateBoundsAnnotation, validateSuspension } from "./propagation-policies.ts";
import { bindingSchema, rebalancerSchema, workSchema } from "./schemas/work.ts";

/** Unlike a policy, these may bring their own id, which the hub chooses before it creates them. */
function ensuringId<T extends KubeObject>(label: string): WriteRules<T>["prepare"] {
  return (object, previous, context) =>
    object.metadata.labels?.[label] ? object : withLabel(object, label, permanentId(label, previous, context));
}

export function validateTemplateRef(path: string, { apiVersion, kind, name }: TemplateRef): FieldErrors {
  return [
    ...present(`${path}.apiVersion`, apiVersion),
    ...present(`${path}.kind`, kind),
    ...present(`${path}.name`, name),
  ];
}

function validateBinding({ metadata, spec }: Binding): FieldErrors {
  return [
    ...validateTemplateRef("spec.resource", spec.resource),
    ...nonNegative("spec.replicas", spec.replicas),
    ...each("spec.clusters", spec.clusters, (path, { name, replicas }) => [
      ...present(`${path}.name`, name),
      ...nonNegative(`${path}.replicas`, replicas),
    ]),
    ...duplicates("spec.clusters", spec.clusters, ({ name }) => name, ".name"),
    ...optional("spec.placement", spec.placement, validatePlacement),
    ...optional("spec.suspension", spec.suspension, validateSuspension),
    ...validateBoundsAnnotation(metadata),
  ];
}

function bindings(type: ResourceType<Binding>, idLabel: string): Resource {
  return defineResource<Binding>({
    type,
    ...likeCustomResource(bindingSchema()),
    nameProblems: pathSegmentProblems,
    prepare: ensuringId(idLabel),
    validate: validateBinding,
    status: {},
    columns: [
      nameColumn,
      conditionColumn("Scheduled", "Scheduled", "Whether members have been chosen."),
      conditionColumn("FullyApplied", "FullyApplied", "Whether every chosen member has its copy."),
      ageColumn,
    ],
  });
}

function validateManifest(path: string, manifest: unknown): FieldErrors {
  const isNamed = isKubeObject(manifest) && typeof manifest.metadata.name === "string";
  return requiredIf(!isNamed, path, "a manifest needs apiVersion, kind and metadata.name");
}

function works(): Resource {
  return defineResource<Work>({
    type: Works,
    ...likeCustomResource(workSchema()),
    nameProblems: pathSegmentProblems,
    prepare: ensuringId(WORK_ID),
    validate: ({ spec }) => each("spec.workload.manifests", spec.workload?.manifests, validateManifest),
    status: {},
    columns: [
      nameColumn,
      {
        name: "Workload-Kind",
        description: "The kind of its manifest.",
        cell: ({ spec }) => valueAt(spec.workload?.manifests?.[0], ["kind"]),
      },
      conditionColumn("Applied", "Applied", "Whether the member has accepted it."),
      ageColumn,
    ],
  });
}

function rebalancers(): Resource {
  return defineResource<WorkloadRebalancer>({
    type: WorkloadRebalancers,
    ...likeCustomResource(rebalancerSchema()),
    validate: ({ spec }) => [
      ...present("spec.workloads", spec.workloads),
      ...each("spec.workloads", spec.workloads, validateTemplateRef),
      ...nonNegative("spec.ttlSecondsAfterFinished", spec.ttlSecondsAfterFinished),
    ],
    status: {},
    columns: [nameColumn, ageColumn],
  });
}

export function workResources(): Resource[] {
  return [
    bindings(ResourceBindings, BINDING_ID),
    bindings(ClusterResourceBindings, CLUSTER_BINDING_ID),
    works(),
    rebalancers(),
  ];
}
