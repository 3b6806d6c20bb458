import { forbidden } from "../../api/errors.ts";
import { isKubeObject, withMetadata } from "../../api/object.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import { PersistentVolumeClaims } from "../../api/types/core-v1.ts";
import { StorageClasses } from "../../api/types/storage-v1.ts";
import { own } from "../../api/values.ts";
import { defaultStorageClass, storageClassNameOf, wantsDefaultClass } from "../../rules/volumes.ts";
import type { AdmissionPlugin } from "../admission.ts";
import { requestedSize } from "../kinds/storage/claims.ts";
import { compareAmounts } from "../kinds/validation/resources.ts";

const PROTECTION_FINALIZERS: Readonly<Record<string, string>> = {
  persistentvolumeclaims: "kubernetes.io/pvc-protection",
  persistentvolumes: "kubernetes.io/pv-protection",
  "volumeattributesclasses.storage.k8s.io": "kubernetes.io/vac-protection",
};

const defaultClass: AdmissionPlugin = {
  name: "DefaultStorageClass",
  resources: [PersistentVolumeClaims.plural],
  mutate({ operation, object, server }) {
    if (operation !== "CREATE" || !PersistentVolumeClaims.is(object) || !wantsDefaultClass(object)) return undefined;
    const chosen = defaultStorageClass(server.reader.list(StorageClasses));
    return chosen && { ...object, spec: { ...object.spec, storageClassName: chosen.metadata.name } };
  },
};

/** A controller removes the finalizer from a deleted object once nothing uses it. */
const inUseProtection: AdmissionPlugin = {
  name: "StorageObjectInUseProtection",
  resources: Object.keys(PROTECTION_FINALIZERS),
  mutate({ operation, resource, object }) {
    const finalizer = own(PROTECTION_FINALIZERS, qualifiedName(resource.type));
    if (operation !== "CREATE" || finalizer === undefined || !isKubeObject(object)) return undefined;
    const { finalizers = [] } = object.metadata;
    return finalizers.includes(finalizer)
      ? undefined
      : withMetadata(object, { finalizers: [...finalizers, finalizer] });
  },
};

const claimResize: AdmissionPlugin = {
  name: "PersistentVolumeClaimResize",
  resources: [PersistentVolumeClaims.plural],
  validate({ subresource, name, object, previous, server, warn }) {
    if (subresource !== undefined || !PersistentVolumeClaims.is(object) || !PersistentVolumeClaims.is(previous)) return;
    if (compareAmounts(requestedSize(object), requestedSize(previous)) <= 0) return;
    if (previous.status?.phase !== "Bound") {
      throw forbidden(PersistentVolumeClaims, name, "Only bound persistent volume claims can be expanded");
    }
    if (!server.reader.get(StorageClasses, { name: storageClassNameOf(object) })?.allowVolumeExpansion) {
      const why =
        "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
      throw forbidden(PersistentVolumeClaims, name, why);
    }
    warn("Flotilla stores the new size, but has no resizer of its own");
  },
};

export const storagePlugins: readonly AdmissionPlugin[] = [defaultClass, inUseProtection, claimResize];
