import { dnsLabelProblems, qualifiedNameProblems } from "../../../api/names.ts";
import { isBeingDeleted, withMetadata } from "../../../api/object.ts";
import { type Namespace, Namespaces } from "../../../api/types/core-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { each, type FieldErrors, invalidIf, wellFormed } from "../validation/fields.ts";
import { bareFinalizerProblems } from "../validation/metadata.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";
/** Removed by the namespace controller once the namespace is empty. */
const CONTENT_FINALIZER = "kubernetes";

/** The label lets a selector pick a namespace by name, so nobody may set it to anything else. */
function withNameLabel(namespace: Namespace): Namespace {
  const { name, labels } = namespace.metadata;
  if (!name || labels?.[NAME_LABEL] === name) return namespace;
  return withMetadata(namespace, { labels: { ...labels, [NAME_LABEL]: name } });
}

function withDefaults(namespace: Namespace): Namespace {
  const labelled = withNameLabel(namespace);
  return labelled.status?.phase ? labelled : { ...labelled, status: { ...labelled.status, phase: "Active" } };
}

function prepare(namespace: Namespace, previous: Namespace | undefined): Namespace {
  if (previous) return { ...namespace, spec: previous.spec };
  const { finalizers = [] } = namespace.spec;
  return {
    ...withNameLabel(namespace),
    spec: { finalizers: finalizers.includes(CONTENT_FINALIZER) ? finalizers : [...finalizers, CONTENT_FINALIZER] },
    status: { phase: "Active" },
  };
}

function finalizerProblems(name: string): readonly string[] {
  return [...qualifiedNameProblems(name), ...bareFinalizerProblems(name)];
}

function validatePhase(namespace: Namespace): FieldErrors {
  const phase = namespace.status?.phase;
  const [expected, when] = isBeingDeleted(namespace) ? ["Terminating", "not empty"] : ["Active", "empty"];
  const detail = `may only be '${expected}' if \`deletionTimestamp\` is ${when}`;
  return invalidIf(phase !== expected, "status.Phase", phase, detail);
}

export const namespaces: Resource = defineResource<Namespace>({
  type: Namespaces,
  verbs: ["create", "delete", "get", "list", "patch", "update", "watch"],
  nameProblems: dnsLabelProblems,
  defaults: withDefaults,
  prepare,
  validate: ({ spec: { finalizers = [] } }, previous) =>
    previous ? [] : finalizers.flatMap((name) => wellFormed("spec.finalizers", name, finalizerProblems)),
  status: { validate: validatePhase },
  subresources: {
    finalize: {
      type: "part",
      verbs: ["update"],
      unowned: [["status"]],
      prepare: (namespace, previous) => ({ ...namespace, status: previous?.status }),
      validate: ({ spec }) =>
        each("spec.finalizers", spec.finalizers, (path, name) => wellFormed(path, name, finalizerProblems)),
    },
  },
  deletion: {
    isHeld: ({ spec }) => Boolean(spec.finalizers?.length),
    begin: (namespace) => ({
      ...withMetadata(namespace, { deletionGracePeriodSeconds: undefined }),
      status: { ...namespace.status, phase: "Terminating" },
    }),
  },
  selectable: { "status.phase": ({ status }) => status?.phase ?? "" },
  columns: [
    nameColumn,
    { name: "Status", description: "Active, or Terminating while it is emptied.", cell: ({ status }) => status?.phase },
    ageColumn,
  ],
});
