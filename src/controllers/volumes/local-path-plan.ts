import { isBeingDeleted, withMetadata } from "../../api/object.ts";
import {
  type Namespace,
  Namespaces,
  type Node,
  Nodes,
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
} from "../../api/types/core-v1.ts";
import { type StorageClass, StorageClasses } from "../../api/types/storage-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, create, event, patch, remove, update, warning } from "../../reconcile/actions.ts";
import { discardedVolumes, volumeRootOf, withDiscardedVolumes } from "../../rules/local-volumes.ts";
import { defaultStorageClass, SELECTED_NODE_ANNOTATION } from "../../rules/volumes.ts";
import { hasFinalizer, withoutFinalizer } from "./protection.ts";
import { PROVISIONED_BY_ANNOTATION } from "./volume-plan.ts";

export const PROVISIONER = "flotilla.dev/local-path";
/** On a volume: the node that holds its directory. */
export const HOST_ANNOTATION = "flotilla.dev/volume-node";
/** On the kube-system namespace, so that a class that the user deletes stays deleted. */
export const OFFERED_ANNOTATION = "flotilla.dev/default-storage-class";

const CLASS_NAME = "local-path";
const DIRECTORY_FINALIZER = "flotilla.dev/local-path";
const HOSTNAME_LABEL = "kubernetes.io/hostname";

/** Offers the default class, once in a cluster's life. */
export function planClass({ system, classes }: { system: Namespace; classes: readonly StorageClass[] }): Action[] {
  const body = { metadata: { annotations: { [OFFERED_ANNOTATION]: "offered" } } };
  const remember = patch(Namespaces, system.metadata, { type: "merge", body });
  if (defaultStorageClass(classes) || classes.some(({ metadata }) => metadata.name === CLASS_NAME)) return [remember];
  const localPath = {
    metadata: { name: CLASS_NAME, annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    provisioner: PROVISIONER,
    reclaimPolicy: "Delete",
    volumeBindingMode: "WaitForFirstConsumer",
  };
  return [create(StorageClasses, localPath), remember];
}

export function volumeNameFor(claim: PersistentVolumeClaim): string {
  return `pvc-${claim.metadata.uid}`;
}

export type Order = {
  readonly claim: PersistentVolumeClaim;
  readonly storageClass: StorageClass;
  readonly node: Node | undefined;
};

/** Makes a volume that is reserved for the claim. The node makes its directory when a pod first mounts it. */
export function planProvisioning({ claim, storageClass, node }: Order): Action[] {
  const refusal = whyUnsupported(claim);
  if (refusal) return [warning(claim, "ProvisioningFailed", refusal)];
  const root = node && volumeRootOf(node);
  if (node === undefined || root === undefined) return sendBack(claim);

  const name = volumeNameFor(claim);
  const { namespace, name: claimName, uid, resourceVersion } = claim.metadata;
  const annotations = { [PROVISIONED_BY_ANNOTATION]: PROVISIONER, [HOST_ANNOTATION]: node.metadata.name };
  const hostname = node.metadata.labels?.[HOSTNAME_LABEL] ?? node.metadata.name;
  const onThatNode = { matchExpressions: [{ key: HOSTNAME_LABEL, operator: "In", values: [hostname] }] };
  const spec = {
    capacity: { storage: claim.spec.resources?.requests?.storage ?? "0" },
    accessModes: claim.spec.accessModes,
    storageClassName: storageClass.metadata.name,
    persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
    claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name: claimName, uid, resourceVersion },
    hostPath: { path: `${root}/${name}`, type: "DirectoryOrCreate" },
    nodeAffinity: { required: { nodeSelectorTerms: [onThatNode] } },
  };
  const onError = (error: unknown): Action[] => [warning(claim, "ProvisioningFailed", messageOf(error))];
  return [
    create(
      PersistentVolumes,
      { metadata: { name, annotations, finalizers: [DIRECTORY_FINALIZER] }, spec },
      { onError },
    ),
    event(claim, "ProvisioningSucceeded", `Successfully provisioned volume ${name}`),
  ];
}

function whyUnsupported({ spec }: PersistentVolumeClaim): string | undefined {
  if (spec.volumeMode === "Block") return "local-path volumes are directories, and cannot be block devices";
  if (spec.selector) return "local-path volumes have no labels, and cannot match a selector";
  if (spec.dataSource || spec.dataSourceRef) return "local-path volumes start empty, and cannot have a data source";
  if (spec.volumeAttributesClassName) return "local-path volumes have no attributes class";
  return undefined;
}

/** Taking the scheduler's choice off the claim asks it to choose again. */
function sendBack(claim: PersistentVolumeClaim): Action[] {
  const { [SELECTED_NODE_ANNOTATION]: selected, ...annotations } = claim.metadata.annotations ?? {};
  if (selected === undefined) return [warning(claim, "ProvisioningFailed", "no node offers local-path volumes")];
  return [
    warning(claim, "ProvisioningFailed", `node ${selected} does not offer local-path volumes`),
    update(PersistentVolumeClaims, withMetadata(claim, { annotations })),
  ];
}

/** Deletes a released volume, and has its node remove the directory before the last record of it goes. */
export function planDisposal({ volume, node }: { volume: PersistentVolume; node: Node | undefined }): Action[] {
  const { name, resourceVersion } = volume.metadata;
  const isDoomed = volume.status?.phase === "Released" && volume.spec.persistentVolumeReclaimPolicy === "Delete";
  if (!isBeingDeleted(volume)) {
    // If someone has just changed the policy to Retain, this must conflict.
    return isDoomed ? [remove(PersistentVolumes, volume, { preconditions: { resourceVersion } })] : [];
  }
  if (volume.status?.phase === "Bound" || !hasFinalizer(volume, DIRECTORY_FINALIZER)) return [];
  const release = update(PersistentVolumes, withoutFinalizer(volume, DIRECTORY_FINALIZER));
  if (!isDoomed || node === undefined || discardedVolumes(node).includes(name)) return [release];
  return [update(Nodes, withDiscardedVolumes(node, [...discardedVolumes(node), name])), release];
}
