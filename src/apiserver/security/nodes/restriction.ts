import { forbidden } from "../../../api/errors.ts";
import { qualifiedName } from "../../../api/resource-type.ts";
import { CertificateSigningRequests } from "../../../api/types/certificates-v1.ts";
import { type Node, Nodes, PersistentVolumeClaims } from "../../../api/types/core-v1.ts";
import { deepEqual, own, valueAt } from "../../../api/values.ts";
import { parseCertificateRequest } from "../../../pki/request.ts";
import { SignerName } from "../../../pki/signers.ts";
import { isReservedNodeLabel } from "../../../rules/node-labels.ts";
import type { Admission, AdmissionPlugin } from "../../admission.ts";
import { nodeNameOf } from "../users.ts";
import { podWriteProblem, tokenRequestProblem } from "./pod-restriction.ts";

/** Says what is wrong with a node's write, if anything. */
type Check = (node: string, admission: Admission) => string | undefined;

const CHECKS: Readonly<Record<string, Check>> = {
  pods: podWriteProblem,
  nodes: nodeWriteProblem,
  serviceaccounts: tokenRequestProblem,
  persistentvolumeclaims: claimWriteProblem,
  "leases.coordination.k8s.io": (node, admission) => namesakeProblem(node, admission, "node lease"),
  "csinodes.storage.k8s.io": (node, admission) => namesakeProblem(node, admission, "CSINode"),
  "resourceslices.resource.k8s.io": sliceWriteProblem,
  "certificatesigningrequests.certificates.k8s.io": certificateRequestProblem,
};

/** What a node changes in a claim's status as it finishes resizing the volume. */
const RESIZE_FIELDS = ["capacity", "conditions", "allocatedResources", "allocatedResourceStatuses"];

/** Confines a node's writes to itself and its own pods, whatever authorization allows. */
export const nodeRestriction: AdmissionPlugin = {
  name: "NodeRestriction",
  resources: Object.keys(CHECKS),
  // This judges what the node sent, so it runs before later plugins add to it, as they do with taints.
  mutate(admission) {
    const node = nodeNameOf(admission.user);
    if (node === undefined) return undefined;
    const { type } = admission.resource;
    const check = own(CHECKS, qualifiedName(type));
    const problem =
      node === "" ? `could not determine node from user "${admission.user.name}"` : check?.(node, admission);
    if (problem) throw forbidden(type, admission.name, problem);
    return undefined;
  },
};

function nodeWriteProblem(node: string, { name, object, previous }: Admission): string | undefined {
  if (name !== node) return `node "${node}" is not allowed to modify node "${name}"`;
  if (!Nodes.is(object)) return undefined;
  const before = Nodes.is(previous) ? previous : undefined;
  const labels = reservedLabelsChanged(object, before).join(", ");
  if (object.spec?.configSource && !deepEqual(object.spec.configSource, before?.spec?.configSource)) {
    return `node "${node}" is not allowed to set a configSource`;
  }
  if (before === undefined) return labels && `node "${node}" is not allowed to set the following labels: ${labels}`;
  if (!deepEqual(object.spec?.taints, before.spec?.taints)) return `node "${node}" is not allowed to modify taints`;
  // With an owner that is gone, the garbage collector would delete the Node, and it could register without its taints.
  if (!deepEqual(object.metadata.ownerReferences, before.metadata.ownerReferences)) {
    return `node "${node}" is not allowed to modify ownerReferences`;
  }
  return labels && `is not allowed to modify labels: ${labels}`;
}

function reservedLabelsChanged(node: Node, previous: Node | undefined): string[] {
  const [labels, before] = [node.metadata.labels, previous?.metadata.labels];
  return Object.keys({ ...before, ...labels })
    .filter((key) => own(labels, key) !== own(before, key))
    .filter(isReservedNodeLabel)
    .sort();
}

function claimWriteProblem(node: string, { subresource, object, previous }: Admission): string | undefined {
  if (subresource !== "status" || !PersistentVolumeClaims.is(object) || !PersistentVolumeClaims.is(previous)) {
    return "may only update PVC status";
  }
  const cleared = Object.fromEntries(RESIZE_FIELDS.map((field) => [field, undefined]));
  const [after, before] = [object, previous].map(({ metadata, spec, status }) => ({
    metadata: { ...metadata, resourceVersion: undefined, managedFields: undefined },
    spec,
    status: { ...status, ...cleared },
  }));
  if (deepEqual(after, before)) return undefined;
  return `node "${node}" is not allowed to update fields other than status.quantity and status.conditions`;
}

function namesakeProblem(node: string, { name }: Admission, what: string): string | undefined {
  return name === node ? undefined : `can only access ${what} with the same name as the requesting node`;
}

function sliceWriteProblem(node: string, { operation, object, previous }: Admission): string | undefined {
  if (valueAt(previous ?? object, ["spec", "nodeName"]) === node) return undefined;
  return `can only ${operation.toLowerCase()} ResourceSlice with the same NodeName as the requesting node`;
}

function certificateRequestProblem(_node: string, { operation, object, user }: Admission): string | undefined {
  if (operation !== "CREATE" || !CertificateSigningRequests.is(object)) return undefined;
  const { signerName, request } = object.spec;
  if (signerName !== SignerName.nodeClient && signerName !== SignerName.nodeServing) return undefined;
  const parsed = parseCertificateRequest(request);
  if ("problem" in parsed) return `unable to parse csr: ${parsed.problem}`;
  return parsed.commonName === user.name ? undefined : `can only create a node CSR with CN=${user.name}`;
}
