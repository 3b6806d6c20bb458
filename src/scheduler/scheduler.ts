import { keyOf } from "../api/object.ts";
import { Namespaces, Nodes, PersistentVolumeClaims, PersistentVolumes, type Pod, Pods } from "../api/types/core-v1.ts";
import { CSIDrivers, CSINodes, CSIStorageCapacities, StorageClasses } from "../api/types/storage-v1.ts";
import { deepEqual } from "../api/values.ts";
import type { Component, ComponentContext } from "../reconcile/component.ts";
import { isPodActive, isPodFinished } from "../rules/pod-status.ts";
import { isForThisScheduler, SCHEDULER_NAME } from "./explain.ts";
import { claimKeyOn } from "./filters/claims.ts";
import { SchedulingLoop } from "./loop.ts";
import type { WaitingRoom } from "./queue/waiting-room.ts";
import { catalogOf } from "./state/catalog.ts";
import { ClusterState } from "./state/cluster-state.ts";

/** Gives each pending pod a node, or says why there is none. */
export const scheduler: Component = {
  name: SCHEDULER_NAME,
  user: "system:kube-scheduler",
  fieldManager: "kube-scheduler",
  async run(context) {
    const { informers, signal } = context;
    const state = new ClusterState(catalogOf((type) => informers.of(type)));
    const nodes = informers.of(Nodes);
    const pods = informers.of(Pods);
    await informers.synced();

    const loop = new SchedulingLoop(state, context);
    nodes.onChange((node, previous) => {
      if (node === undefined && previous) state.removeNode(previous.metadata.name);
      if (node === undefined || state.setNode(node)) loop.waiting.wakeAll();
    }, signal);
    pods.onChange((pod, previous) => {
      if (previous && previous.metadata.uid !== pod?.metadata.uid) forgetPod(previous, loop);
      if (pod) followPod(pod, state, loop);
    }, signal);
    followNamespaces(state, loop.waiting, context);
    followStorage(loop.waiting, context);
    await loop.run();
  },
};

function followPod(pod: Pod, state: ClusterState, loop: SchedulingLoop): void {
  const { nodeName, schedulingGates = [] } = pod.spec;
  if (nodeName && !isPodFinished(pod)) followBoundPod(pod, nodeName, state, loop);
  else if (!isPodActive(pod)) forgetPod(pod, loop);
  else if (isForThisScheduler(pod) && schedulingGates.length === 0) loop.offer(pod);
}

/** Usually this only confirms a reservation or brings a new status, and nothing has to be counted again. */
function followBoundPod(pod: Pod, nodeName: string, state: ClusterState, loop: SchedulingLoop): void {
  const { uid } = pod.metadata;
  const before = state.resident(uid);
  const hasChanged = state.placePod(pod, nodeName);
  loop.withdraw(uid);
  if (!hasChanged) return;
  if (before) loop.waiting.podLeft(before.pod, before.nodeName);
  loop.waiting.podArrived(pod);
}

function forgetPod({ metadata: { uid } }: Pod, loop: SchedulingLoop): void {
  loop.withdraw(uid);
  loop.vacate(uid);
}

function followNamespaces(state: ClusterState, waiting: WaitingRoom, { informers, signal }: ComponentContext): void {
  informers.of(Namespaces).onChange((namespace, previous) => {
    if (deepEqual(namespace?.metadata.labels, previous?.metadata.labels)) return;
    state.census.forgetNamespaceSelections();
    waiting.namespacesChanged();
  }, signal);
}

function followStorage(waiting: WaitingRoom, { informers, signal }: ComponentContext): void {
  informers.of(PersistentVolumeClaims).onChange((claim) => waiting.storageChanged(claim && keyOf(claim)), signal);
  informers.of(PersistentVolumes).onChange((volume) => waiting.storageChanged(volume && claimKeyOn(volume)), signal);
  const wakeAny = (): void => waiting.storageChanged();
  informers.of(StorageClasses).onChange(wakeAny, signal);
  informers.of(CSINodes).onChange(wakeAny, signal);
  informers.of(CSIDrivers).onChange(wakeAny, signal);
  informers.of(CSIStorageCapacities).onChange(wakeAny, signal);
}
