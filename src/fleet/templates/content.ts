import type { Binding } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import { deepEqual, valueAt } from "../../api/values.ts";
import { annotationOf, digestOf, groupKindOf, memoized, type Path, textAt, withMarks, withValueAt } from "../fields.ts";
import { NO_CLAIM, TEMPLATE_DIGEST } from "../marks.ts";

const SERVER_SET = [
  ...["uid", "resourceVersion", "generation", "creationTimestamp", "generateName", "selfLink", "managedFields"],
  ...["deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "finalizers"],
];
const JOB_LABELS = ["controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"];

export function isTokenSecret(object: KubeObject): boolean {
  return groupKindOf(object) === "Secret" && object.type === "kubernetes.io/service-account-token";
}

function annotation(key: string): Path {
  return ["metadata", "annotations", key];
}

function generatedForJob(job: KubeObject): Path[] {
  if (valueAt(job, ["spec", "manualSelector"]) === true) return [];
  const labels = JOB_LABELS.flatMap((label) => [
    ["metadata", "labels", label],
    ["spec", "template", "metadata", "labels", label],
  ]);
  return [["spec", "selector"], ...labels];
}

/** What only makes sense in the cluster that wrote it. */
function localFields(object: KubeObject): Path[] {
  switch (groupKindOf(object)) {
    case "Service":
      if (textAt(object, "spec", "clusterIP") === "None") return [];
      return ["clusterIP", "clusterIPs"].map((field) => ["spec", field]);
    case "Job.batch":
      // A member that deleted its finished Job would be given it again, and run it twice.
      return [...generatedForJob(object), ["spec", "ttlSecondsAfterFinished"]];
    case "Deployment.apps":
      return ["revision", "revision-history"].map((key) => annotation(`deployment.kubernetes.io/${key}`));
    case "Secret":
      return isTokenSecret(object) ? [["data"], annotation("kubernetes.io/service-account.uid")] : [];
    case "PersistentVolumeClaim":
      return [annotation("volume.kubernetes.io/selected-node")];
    default:
      return [];
  }
}

/** An object without its status and the metadata that its server keeps. */
export function withoutBookkeeping(object: KubeObject): KubeObject {
  const metadata = { ...object.metadata };
  for (const field of SERVER_SET) Reflect.deleteProperty(metadata, field);
  return withValueAt({ ...object, metadata }, ["status"], undefined);
}

/** The part of a template that travels to members. */
export const contentOf: (template: KubeObject) => KubeObject = memoized((template) => {
  const bare = withoutBookkeeping(template);
  return localFields(template).reduce((object, path) => withValueAt(object, path, undefined), bare);
});

/** Changes when someone edits the template, but not when the hub marks it or writes its status. */
export const contentDigest: (template: KubeObject) => string = memoized((template) =>
  digestOf(withMarks(contentOf(template), NO_CLAIM)),
);

/** The binding lags its template for a moment after each edit, and for good once its policy is gone. */
export function isCleared(template: KubeObject, binding: Binding): boolean {
  return (annotationOf(binding, TEMPLATE_DIGEST) ?? contentDigest(template)) === contentDigest(template);
}

/** Whether a change to a template is more than a new status. */
export function isEdit(current: KubeObject | undefined, previous: KubeObject | undefined): boolean {
  if (current === undefined || previous === undefined) return true;
  const comparable = (object: KubeObject): unknown => ({
    ...object,
    status: undefined,
    metadata: { ...object.metadata, resourceVersion: undefined, managedFields: undefined },
  });
  return !deepEqual(comparable(current), comparable(previous));
}
