import { isBeingDeleted, keyOf } from "../../api/object.ts";
import { Namespaces, type Node, Nodes, PersistentVolumeClaims, PersistentVolumes } from "../../api/types/core-v1.ts";
import { type StorageClass, StorageClasses } from "../../api/types/storage-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { volumeRootOf } from "../../rules/local-volumes.ts";
import { canProvisionOn, SELECTED_NODE_ANNOTATION, storageClassNameOf, waitsForConsumer } from "../../rules/volumes.ts";
import { combine } from "../combine.ts";
import { PROVISIONER_ANNOTATION } from "./claim-plan.ts";
import { waitingClaimsByClass } from "./indexes.ts";
import {
  HOST_ANNOTATION,
  OFFERED_ANNOTATION,
  PROVISIONER,
  planClass,
  planDisposal,
  planProvisioning,
  volumeNameFor,
} from "./local-path-plan.ts";
import { PROVISIONED_BY_ANNOTATION } from "./volume-plan.ts";

const NAME = "local-path-provisioner";
const SYSTEM_NAMESPACE = "kube-system";

function offersVolumes(node: Node | undefined): boolean {
  return node !== undefined && volumeRootOf(node) !== undefined;
}

const classLoop = defineController({
  name: NAME,
  setUp(on, { informers }) {
    const namespaces = informers.of(Namespaces);
    const classes = informers.of(StorageClasses);
    on.related(Nodes, (node, previous) => (offersVolumes(node) && !offersVolumes(previous) ? [SYSTEM_NAMESPACE] : []));
    return {
      observe(name) {
        const system = namespaces.get(name);
        return system && !system.metadata.annotations?.[OFFERED_ANNOTATION]
          ? { system, classes: classes.list() }
          : undefined;
      },
      plan: planClass,
    };
  },
});

const provisioningLoop = defineController({
  name: NAME,
  setUp(on, { informers }) {
    const claims = on.primary(PersistentVolumeClaims);
    const volumes = informers.of(PersistentVolumes);
    const waitingFor = ({ metadata, provisioner }: StorageClass): string[] =>
      provisioner === PROVISIONER ? claims.index(waitingClaimsByClass).get(metadata.name).map(keyOf) : [];
    const classes = on.related(StorageClasses, (storageClass) => (storageClass ? waitingFor(storageClass) : []));
    const nodes = on.related(Nodes, (node, previous) =>
      offersVolumes(node) && !offersVolumes(previous) ? classes.list().flatMap(waitingFor) : [],
    );

    return {
      observe(key) {
        const claim = claims.get(key);
        if (claim?.metadata.annotations?.[PROVISIONER_ANNOTATION] !== PROVISIONER) return undefined;
        if (claim.spec.volumeName || isBeingDeleted(claim) || volumes.get(volumeNameFor(claim))) return undefined;
        const storageClass = classes.get(storageClassNameOf(claim));
        if (storageClass?.provisioner !== PROVISIONER) return undefined;
        const selected = claim.metadata.annotations[SELECTED_NODE_ANNOTATION];
        if (selected !== undefined) return { claim, storageClass, node: nodes.get(selected) };
        if (waitsForConsumer(storageClass)) return undefined;
        const node = nodes.list().find((each) => offersVolumes(each) && canProvisionOn(storageClass, each));
        return { claim, storageClass, node };
      },
      plan: planProvisioning,
    };
  },
});

const disposalLoop = defineController({
  name: NAME,
  // Volumes of one node all write to that Node.
  workers: 1,
  setUp(on, { informers }) {
    const volumes = on.primary(PersistentVolumes);
    const nodes = informers.of(Nodes);
    return {
      observe(name) {
        const volume = volumes.get(name);
        if (volume?.metadata.annotations?.[PROVISIONED_BY_ANNOTATION] !== PROVISIONER) return undefined;
        return { volume, node: nodes.get(volume.metadata.annotations[HOST_ANNOTATION] ?? "") };
      },
      plan: planDisposal,
    };
  },
});

const READ = ["get", "list", "watch"];

/** Keeps volumes as directories on Flotilla's own nodes. To the binder it is a provisioner like any other. */
export const localPathProvisioner = combine(
  {
    name: NAME,
    rules: [
      { apiGroups: [""], resources: ["persistentvolumes"], verbs: [...READ, "create", "update", "delete"] },
      { apiGroups: [""], resources: ["persistentvolumeclaims", "nodes"], verbs: [...READ, "update"] },
      { apiGroups: [""], resources: ["namespaces"], resourceNames: [SYSTEM_NAMESPACE], verbs: ["patch"] },
      { apiGroups: [""], resources: ["events"], verbs: ["create", "patch"] },
      { apiGroups: ["storage.k8s.io"], resources: ["storageclasses"], verbs: [...READ, "create"] },
    ],
  },
  [classLoop, provisioningLoop, disposalLoop],
);
