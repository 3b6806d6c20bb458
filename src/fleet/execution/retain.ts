/** What a member has made its own in a copy, and an update from the hub must not undo. */
import { type KubeObject, withMetadata } from "../../api/object.ts";
import { deepEqual, type JsonRecord, valueAt } from "../../api/values.ts";
import { isSurgingFrom } from "../../rules/drain-surge.ts";
import {
  annotationOf,
  groupKindOf,
  labelOf,
  orAbsent,
  type Path,
  recordsAt,
  removing,
  withKeys,
  withValueAt,
} from "../fields.ts";
import { MANAGED_ANNOTATIONS, MANAGED_LABELS, RETAIN_REPLICAS } from "../marks.ts";
import { isTokenSecret } from "../templates/content.ts";

function inSpec(...fields: string[]): Path[] {
  return fields.map((field) => ["spec", field]);
}

/** The fields where the member's value wins. */
function membersFields(manifest: KubeObject): Path[] {
  const unlessSet = (paths: Path[]): Path[] => paths.filter((path) => valueAt(manifest, path) === undefined);
  switch (groupKindOf(manifest)) {
    case "Service": {
      const needsHealthCheck = valueAt(manifest, ["spec", "healthCheckNodePort"]) !== undefined;
      if (valueAt(manifest, ["spec", "type"]) === "ExternalName") return [];
      return inSpec("clusterIP", "clusterIPs", ...(needsHealthCheck ? ["healthCheckNodePort"] : []));
    }
    case "PersistentVolumeClaim":
      return [...inSpec("volumeName"), ...unlessSet(inSpec("storageClassName"))];
    case "PersistentVolume":
      return inSpec("claimRef");
    case "Job.batch": {
      // Only an indexed Job lets its completions change, so any other keeps the share that it started with.
      const isIndexed = valueAt(manifest, ["spec", "completionMode"]) === "Indexed";
      return [...inSpec("selector", ...(isIndexed ? [] : ["completions"])), ["spec", "template", "metadata", "labels"]];
    }
    case "Secret":
      return isTokenSecret(manifest) ? [["data"]] : [];
    case "Deployment.apps":
      return labelOf(manifest, RETAIN_REPLICAS) === "true" ? inSpec("replicas") : [];
    case "ClusterRole.rbac.authorization.k8s.io":
      return manifest.aggregationRule ? [["rules"]] : [];
    case "Ingress.networking.k8s.io":
      return unlessSet(inSpec("ingressClassName"));
    case "Namespace":
      return [["spec"]];
    default:
      return [];
  }
}

/** The member's entries, then those of the hub that it lacks. */
function union(manifest: KubeObject, copy: KubeObject, path: Path): readonly JsonRecord[] | undefined {
  const theirs = recordsAt(copy, ...path);
  const missing = recordsAt(manifest, ...path).filter((ours) => !theirs.some((each) => deepEqual(each, ours)));
  return orAbsent([...theirs, ...missing]);
}

/** A member completes a pod as it admits it, and little can change afterwards. So the member's spec is the base. */
function podSpecFor(manifest: KubeObject, copy: KubeObject): unknown {
  const withImages = (list: string): readonly JsonRecord[] | undefined => {
    const wanted = new Map(recordsAt(manifest.spec, list).map(({ name, image }) => [name, image]));
    return orAbsent(
      recordsAt(copy.spec, list).map((each) => ({ ...each, image: wanted.get(each.name) ?? each.image })),
    );
  };
  const changeable = {
    containers: withImages("containers"),
    initContainers: withImages("initContainers"),
    tolerations: union(manifest, copy, ["spec", "tolerations"]),
    activeDeadlineSeconds: valueAt(manifest.spec, ["activeDeadlineSeconds"]),
    schedulingGates: valueAt(manifest.spec, ["schedulingGates"]),
  };
  return Object.assign({}, copy.spec, changeable);
}

function withMergedFields(object: KubeObject, copy: KubeObject): KubeObject {
  switch (groupKindOf(object)) {
    case "Pod":
      return { ...object, spec: podSpecFor(object, copy) };
    case "ServiceAccount":
      return {
        ...object,
        secrets: union(object, copy, ["secrets"]),
        imagePullSecrets: union(object, copy, ["imagePullSecrets"]),
      };
    default:
      return object;
  }
}

/** The copy as it should be: the manifest, with what the member has a right to keep. */
export function retained(manifest: KubeObject, copy: KubeObject): KubeObject {
  const ownedBefore = (annotation: string): string[] => annotationOf(copy, annotation)?.split(",") ?? [];
  const { labels, annotations } = manifest.metadata;
  const { metadata } = withMetadata(copy, {
    labels: withKeys(copy.metadata.labels, { ...removing(ownedBefore(MANAGED_LABELS)), ...labels }),
    annotations: withKeys(copy.metadata.annotations, { ...removing(ownedBefore(MANAGED_ANNOTATIONS)), ...annotations }),
  });
  // The replicas that a node's drain adds are its replacements, and it takes them away itself.
  const isDraining = isSurgingFrom(copy, valueAt(manifest, ["spec", "replicas"]));
  const kept = [...membersFields(manifest), ...(isDraining ? inSpec("replicas") : [])].reduce<KubeObject>(
    (object, path) => withValueAt(object, path, valueAt(copy, path) ?? valueAt(object, path)),
    { ...manifest, metadata, status: copy.status },
  );
  return withMergedFields(kept, copy);
}
