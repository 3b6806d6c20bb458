import { type KubeObject, keyOf } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import {
  Namespaces,
  PersistentVolumeClaims,
  PersistentVolumes,
  ReplicationControllers,
  Services,
} from "../../api/types/core-v1.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";
import { CSIDrivers, CSINodes, CSIStorageCapacities, StorageClasses } from "../../api/types/storage-v1.ts";
import { Buckets, type Index, type Indexer } from "../../reconcile/indexes.ts";

/** Objects of one kind. An informer is one. */
export type Lookup<T> = { get(key: string): T | undefined; index(indexer: Indexer<T>): Index<T> };

type LookupOf<Type> = Type extends ResourceType<infer T> ? Lookup<T> : never;

/** All that a decision reads besides nodes and pods. */
export type Catalog = {
  readonly namespaces: LookupOf<typeof Namespaces>;
  readonly services: LookupOf<typeof Services>;
  readonly replicationControllers: LookupOf<typeof ReplicationControllers>;
  readonly replicaSets: LookupOf<typeof ReplicaSets>;
  readonly statefulSets: LookupOf<typeof StatefulSets>;
  readonly budgets: LookupOf<typeof PodDisruptionBudgets>;
  readonly claims: LookupOf<typeof PersistentVolumeClaims>;
  readonly volumes: LookupOf<typeof PersistentVolumes>;
  readonly storageClasses: LookupOf<typeof StorageClasses>;
  readonly csiNodes: LookupOf<typeof CSINodes>;
  readonly csiDrivers: LookupOf<typeof CSIDrivers>;
  readonly capacities: LookupOf<typeof CSIStorageCapacities>;
};

export function catalogOf(lookUp: <T extends KubeObject>(type: ResourceType<T>) => Lookup<T>): Catalog {
  return {
    namespaces: lookUp(Namespaces),
    services: lookUp(Services),
    replicationControllers: lookUp(ReplicationControllers),
    replicaSets: lookUp(ReplicaSets),
    statefulSets: lookUp(StatefulSets),
    budgets: lookUp(PodDisruptionBudgets),
    claims: lookUp(PersistentVolumeClaims),
    volumes: lookUp(PersistentVolumes),
    storageClasses: lookUp(StorageClasses),
    csiNodes: lookUp(CSINodes),
    csiDrivers: lookUp(CSIDrivers),
    capacities: lookUp(CSIStorageCapacities),
  };
}

export function lookupOfList<T extends KubeObject>(objects: readonly T[]): Lookup<T> {
  const byKey = new Map(objects.map((object) => [keyOf(object), object]));
  return {
    get: (key) => byKey.get(key),
    index(indexer) {
      const buckets = new Buckets(indexer);
      for (const [key, object] of byKey) buckets.replace(key, object, undefined);
      return buckets;
    },
  };
}
