import {
  ClusterOverridePolicies,
  ClusterPropagationPolicies,
  OverridePolicies,
  type OverridePolicy,
  PropagationPolicies,
  type PropagationPolicy,
} from "../api/fleet/policy.ts";
import { type Binding, ClusterResourceBindings, ResourceBindings } from "../api/fleet/work.ts";
import { type KubeObject, keyOf } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { Triggers } from "../reconcile/controller.ts";
import type { Indexer } from "../reconcile/indexes.ts";

/** A namespaced kind and its cluster-wide twin. Keys tell them apart: only the first has a namespace in its keys. */
export type Twins<T> = readonly [namespaced: ResourceType<T>, clusterWide: ResourceType<T>];

export const BINDINGS: Twins<Binding> = [ResourceBindings, ClusterResourceBindings];
export const POLICIES: Twins<PropagationPolicy> = [PropagationPolicies, ClusterPropagationPolicies];
export const OVERRIDES: Twins<OverridePolicy> = [OverridePolicies, ClusterOverridePolicies];

export type BothScopes<T> = {
  get(key: string): T | undefined;
  list(): T[];
  indexed(indexer: Indexer<T>, value: string): T[];
  /** The cluster-wide objects, and those of this namespace if there is one. */
  seenFrom(namespace: string | undefined): T[];
};

export type Wake<T> = (current: T | undefined, previous: T | undefined) => Iterable<string>;

export function ownKey(current: KubeObject | undefined, previous: KubeObject | undefined): string[] {
  const object = current ?? previous;
  return object ? [keyOf(object)] : [];
}

export function watchBoth<T extends KubeObject>(on: Triggers, twins: Twins<T>, wake: Wake<T>): BothScopes<T> {
  const namespaced = on.related(twins[0], wake);
  const clusterWide = on.related(twins[1], wake);
  return {
    get: (key) => namespaced.get(key) ?? clusterWide.get(key),
    list: () => [...namespaced.list(), ...clusterWide.list()],
    indexed: (indexer, value) => [...namespaced.index(indexer).get(value), ...clusterWide.index(indexer).get(value)],
    seenFrom: (namespace) => [...clusterWide.list(), ...namespaced.inNamespace(namespace)],
  };
}
