import { controllerOf, type KubeObject, keyOfRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { type Deployment, Deployments, type ReplicaSet, ReplicaSets } from "../../api/types/apps-v1.ts";
import {
  type Namespace,
  Namespaces,
  type Node,
  Nodes,
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Pod,
  Pods,
  type ReplicationController,
  ReplicationControllers,
  type ResourceQuota,
  ResourceQuotas,
} from "../../api/types/core-v1.ts";
import { type DeploymentConfig, DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import type { Client } from "../../client/client.ts";
import { byController, type Indexer } from "../../reconcile/indexes.ts";
import { isPodActive, isPodAvailable } from "../../rules/pod-status.ts";
import { listIfAllowed } from "../listing.ts";
import type { Operation } from "../operation.ts";

/** The kinds whose pods are interchangeable, so that one more replica is a replacement for any of them. */
export type Scalable = Deployment | DeploymentConfig | ReplicaSet | ReplicationController;
export type Owner = { readonly type: ResourceType<Scalable>; readonly object: Scalable };

/** What bears only on the estimate of room. It is read once, and done without if it may not be. */
type Background = {
  readonly namespaces: readonly Namespace[];
  readonly quotas: readonly ResourceQuota[];
  readonly volumes: readonly PersistentVolume[] | undefined;
};

/** The cluster as a drain sees it, kept current by watches. */
export type View = {
  readonly background: Background;
  nodes(): Node[];
  pods(): Pod[];
  claims(): PersistentVolumeClaim[];
  podsOn(nodeName: string): Pod[];
  /** The pod as it is now, or undefined once it has gone. */
  currentPod(pod: Pod): Pod | undefined;
  currentWorkload(owner: Owner): Scalable | undefined;
  claim(namespace: string | undefined, name: string): PersistentVolumeClaim | undefined;
  /** The workload whose replica count decides how many such pods there are, if a drain can change that. */
  ownerOf(pod: Pod): Owner | undefined;
  /** From the server, since a cache may not show the drain's last writes. */
  listOwners(): Promise<Owner[]>;
  activePodsOf(workload: Scalable): Pod[];
};

const byNode: Indexer<Pod> = ({ spec }) => [spec.nodeName ?? ""];

/** Whether it keeps its pods through one set for each version of its template. */
export function isVersioned(workload: Scalable): workload is Deployment | DeploymentConfig {
  return Deployments.is(workload) || DeploymentConfigs.is(workload);
}

async function readBackground(client: Client): Promise<Background> {
  const [namespaces = [], quotas = [], volumes] = await Promise.all([
    listIfAllowed(client, Namespaces),
    listIfAllowed(client, ResourceQuotas),
    listIfAllowed(client, PersistentVolumes),
  ]);
  return { namespaces, quotas, volumes };
}

export async function watchCluster(operation: Operation): Promise<View> {
  const [nodes, pods, claims, deployments, sets, controllers] = await Promise.all([
    operation.watch(Nodes),
    operation.watch(Pods),
    operation.watch(PersistentVolumeClaims),
    operation.watch(Deployments),
    operation.watch(ReplicaSets),
    operation.watch(ReplicationControllers),
  ]);
  // Most clusters do not serve this kind.
  const someConfigs = await listIfAllowed(operation.client, DeploymentConfigs, { limit: 1 });
  const configs = someConfigs?.length ? [await operation.watch(DeploymentConfigs)] : [];
  const scalables = [deployments, ...configs, sets, controllers];

  function ownerOf(dependant: KubeObject): Owner | undefined {
    const reference = controllerOf(dependant);
    const informer = scalables.find(({ type }) => type.kind === reference?.kind);
    const object = informer?.get(keyOfRef({ namespace: dependant.metadata.namespace, name: reference?.name ?? "" }));
    if (informer === undefined || object === undefined || object.metadata.uid !== reference?.uid) return undefined;
    // Whatever controls this one would undo a change to its count.
    return controllerOf(object) ? ownerOf(object) : { type: informer.type, object };
  }

  return {
    background: await readBackground(operation.client),
    nodes: () => nodes.list(),
    pods: () => pods.list(),
    claims: () => claims.list(),
    podsOn: (nodeName) => pods.index(byNode).get(nodeName),
    currentWorkload({ type, object: { metadata } }) {
      const workload = scalables.find((informer) => informer.type === type)?.get(keyOfRef(metadata));
      return workload?.metadata.uid === metadata.uid ? workload : undefined;
    },
    currentPod({ metadata }) {
      const pod = pods.get(keyOfRef(metadata));
      return pod?.metadata.uid === metadata.uid ? pod : undefined;
    },
    claim: (namespace, name) => claims.get(keyOfRef({ namespace, name })),
    ownerOf,
    async listOwners() {
      const lists = scalables.map(async ({ type }) => {
        const { items } = await operation.client.list<Scalable>(type);
        return items.map((object) => ({ type, object }));
      });
      return (await Promise.all(lists)).flat();
    },
    activePodsOf(workload) {
      const versions = Deployments.is(workload) ? sets : controllers;
      const parents = isVersioned(workload) ? versions.index(byController).get(workload.metadata.uid) : [workload];
      return parents.flatMap(({ metadata }) => pods.index(byController).get(metadata.uid)).filter(isPodActive);
    },
  };
}

export function availablePodsOf(view: View, workload: Scalable, nowMs: number): Pod[] {
  return view.activePodsOf(workload).filter((pod) => isPodAvailable(pod, workload.spec.minReadySeconds ?? 0, nowMs));
}
