/** The part of the NodeRestriction plugin that is about pods and their tokens. */
import { notFound } from "../../../api/errors.ts";
import { TokenRequests } from "../../../api/types/authentication-v1.ts";
import { Nodes, PersistentVolumeClaims, PersistentVolumes, type Pod, Pods } from "../../../api/types/core-v1.ts";
import { CSIDrivers } from "../../../api/types/storage-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { MIRROR_ANNOTATION, POD_REFERENCES } from "../../../rules/pod-references.ts";
import type { Admission } from "../../admission.ts";
import type { Reader } from "../../context.ts";

const OWN_PODS = "pods with spec.nodeName set to itself";

export function podWriteProblem(node: string, admission: Admission): string | undefined {
  const { operation, subresource, object, previous, namespace, name, server } = admission;
  if (subresource === "eviction") {
    return existingPod(server.reader, namespace, name).spec.nodeName === node
      ? undefined
      : `node ${node} can only evict ${OWN_PODS}`;
  }
  if (subresource === "status" && Pods.is(object) && Pods.is(previous)) return statusProblem(node, object, previous);
  if (subresource) return `unexpected pod subresource "${subresource}", only 'status' and 'eviction' are allowed`;
  if (operation === "CREATE" && Pods.is(object)) return mirrorPodProblem(node, object, server.reader);
  if (operation !== "DELETE")
    return `unexpected operation "${operation}", node "${node}" can only create and delete pods`;
  const doomed = Pods.is(previous) ? previous : existingPod(server.reader, namespace, name);
  return doomed.spec.nodeName === node ? undefined : `node "${node}" can only delete ${OWN_PODS}`;
}

function existingPod(reader: Reader, namespace: string | undefined, name: string): Pod {
  const pod = reader.get(Pods, { namespace, name });
  if (pod === undefined) throw notFound(Pods, name);
  return pod;
}

function statusProblem(node: string, pod: Pod, previous: Pod): string | undefined {
  if (previous.spec.nodeName !== node) return `node "${node}" can only update pod status for ${OWN_PODS}`;
  if (!deepEqual(pod.metadata.labels ?? {}, previous.metadata.labels ?? {})) {
    return `node "${node}" cannot update labels through pod status`;
  }
  const claimsOf = ({ status }: Pod): unknown => [status?.resourceClaimStatuses, status?.extendedResourceClaimStatus];
  return deepEqual(claimsOf(pod), claimsOf(previous))
    ? undefined
    : `node "${node}" cannot update resource claim statuses`;
}

/** A node creates pods only to show its static ones, and these must not lead it to anything else in the API. */
function mirrorPodProblem(node: string, pod: Pod, reader: Reader): string | undefined {
  if (pod.metadata.annotations?.[MIRROR_ANNOTATION] === undefined) {
    return `pod does not have "${MIRROR_ANNOTATION}" annotation, node "${node}" can only create mirror pods`;
  }
  if (pod.spec.nodeName !== node) return `node "${node}" can only create ${OWN_PODS}`;
  const referenced = Object.entries(POD_REFERENCES).find(([, namesIn]) => namesIn(pod).some(Boolean))?.[0];
  if (referenced) return `node "${node}" can not create pods that reference ${referenced}`;
  if (pod.spec.resourceClaims?.length) return `node "${node}" can not create pods that reference resourceclaims`;
  return ownerProblem(node, pod, reader);
}

function ownerProblem(node: string, pod: Pod, reader: Reader): string | undefined {
  const [owner, ...others] = pod.metadata.ownerReferences ?? [];
  if (others.length > 0) return `node "${node}" can only create pods with a single owner reference set to itself`;
  if (owner?.apiVersion !== Nodes.apiVersion || owner.kind !== Nodes.kind || owner.name !== node) {
    return `node "${node}" can only create pods with an owner reference set to itself`;
  }
  if (!owner.controller) return `node "${node}" can only create pods with a controller owner reference set to itself`;
  if (owner.blockOwnerDeletion) return `node "${node}" must not set blockOwnerDeletion on an owner reference`;
  const uid = reader.get(Nodes, { name: node })?.metadata.uid;
  if (uid === undefined) throw notFound(Nodes, node);
  return owner.uid === uid ? undefined : `node ${node} UID mismatch: expected ${owner.uid} got ${uid}`;
}

/** A node gets tokens only for its own pods, and only for the audiences that those pods ask for. */
export function tokenRequestProblem(node: string, admission: Admission): string | undefined {
  const { object, namespace, name: account, server, user } = admission;
  if (!TokenRequests.is(object)) return undefined;
  const { boundObjectRef: ref, audiences } = object.spec;
  if (ref?.apiVersion !== Pods.apiVersion || ref.kind !== Pods.kind || !ref.name) {
    return "node requested token not bound to a pod";
  }
  if (!ref.uid) return "node requested token with a pod binding without a uid";
  const pod = existingPod(server.reader, namespace, ref.name);
  if (ref.uid !== pod.metadata.uid) {
    return `the UID in the bound object reference (${ref.uid}) does not match the UID in record. The object might have been deleted and then recreated`;
  }
  if (pod.spec.nodeName !== node) return "node requested token bound to a pod scheduled on a different node";

  const [audience = "", ...more] = audiences ?? [];
  if (more.length > 0) return "node may only request 0 or 1 audiences";
  if (audiencesOf(pod, server.reader).includes(audience)) return undefined;
  const verb = "request-serviceaccounts-token-audience";
  if (server.authorize({ user, verb, group: "", resource: audience, namespace, name: account }).allowed)
    return undefined;
  return `audience "${audience}" not found in pod spec volume, ${user.name} is not authorized to request tokens for this audience`;
}

/** The empty audience stands for the API server's own. */
function audiencesOf(pod: Pod, reader: Reader): string[] {
  const { namespace } = pod.metadata;
  const volumes = pod.spec.volumes ?? [];
  const projections = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  const claimDrivers = POD_REFERENCES.persistentvolumeclaims(pod).map((claim) => {
    const name = claim && reader.get(PersistentVolumeClaims, { namespace, name: claim })?.spec?.volumeName;
    return name && reader.get(PersistentVolumes, { name })?.spec?.csi?.driver;
  });
  const drivers = [...volumes.map(({ csi }) => csi?.driver), ...claimDrivers];
  const requests = [
    ...projections.flatMap(({ serviceAccountToken }) => serviceAccountToken ?? []),
    ...drivers.flatMap((name) => (name && reader.get(CSIDrivers, { name })?.spec.tokenRequests) || []),
  ];
  return requests.map(({ audience = "" }) => audience);
}
